//go:build !race

package planted_test

// bug replaces some source, which must occur exactly once in its file. In the replacement, BUG is true
// only while this bug is the one that is switched on.
type bug struct {
	name         string
	file         string
	source, with string
	seed         int    // of the swarm, which is known to catch the bug. If it no longer does, the test searches for a later seed.
	inFull       bool   // the search and the shrinking are tested with this bug always, and with the others only in scripts/soak
	suiteOnly    bool   // the swarm may need more seeds than the test gives it, so liveness.yaml must find it
	inFleet      string // the promise that it breaks there, where no scenario file can show it
}

var bugs = []bug{
	{
		name: "a skipped checkpoint", file: "internal/rules/stall.go", seed: 32,
		source: "s.round.begin(now, stores)",
		with:   "if BUG && s.Reading(now).Checkpoints == checkpoints-1 { stores = nil }; s.round.begin(now, stores)",
	},
	{
		name: "work that stops coming, and is restarted with no trial", file: "internal/waitgraph/follow.go", seed: 19,
		source: `case w.work.Doubt != "":`, with: `case !BUG && w.work.Doubt != "":`,
	},
	{
		name: "a loop whose end is missed", file: "internal/kinds/loop/loop.go", seed: 9,
		source: "l.absence.Track(now.At, l.rule.AbsentSince())", with: "if !BUG { l.absence.Track(now.At, l.rule.AbsentSince()) }",
	},
	{
		name: "a failed round that passes", file: "internal/rules/round.go", seed: 4,
		source: "succeeded := len(r.failed) == 0", with: "if BUG { r.failed = nil }; succeeded := len(r.failed) == 0",
	},
	{
		name: "a failed round that is never repeated", file: "internal/rules/round.go", seed: 4,
		source: "samples > r.failedAt", with: "!BUG && samples > r.failedAt",
	},
	{
		name: "a slow round that decides", file: "internal/rules/round.go", suiteOnly: true,
		source: "succeeded && !r.confirming &&", with: "!BUG && succeeded && !r.confirming &&",
	},
	{
		name: "a pause that is charged", file: "internal/rules/timeline.go", seed: 53,
		source: "t.Paused += lost", with: "if BUG { t.watched += lost }; t.Paused += lost",
	},
	{
		name: "a failure just after a pause that is recorded", file: "internal/rules/timeline.go", seed: 42,
		source: "t.pauseEnd = at(t.watched)", with: "if !BUG { t.pauseEnd = at(t.watched) }",
	},
	{
		name: "ticks that follow the wall clock", file: "internal/runtime/ticker.go", seed: 4,
		source: "monotonic := r.Monotonic()",
		with:   "monotonic := r.Monotonic(); if BUG { monotonic = r.Wall().Sub(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)) }",
	},
	{
		name: "a fatal that an actor forgets", file: "internal/runtime/cell.go", seed: 9,
		source: "func (c *Cell) Woken() {", with: "func (c *Cell) Woken() { if BUG && c.path == messages.PathLiveness { c.runtime.life.And(^uint64(rules.Failed)) }",
	},
	{
		name: "a stale published verdict", file: "internal/tree/tree.go", seed: 12,
		source: "t.publish(e)", with: "if !BUG || !e.removed.Load() { t.publish(e) }",
	},
	{
		name: "a wedged runtime that stays live", file: "internal/kinds/liveness/decide.go", seed: 3,
		source: "next.failing |= stall.Bit(s.Kind)", with: "if !BUG || s.Kind != messages.StallRuntime { next.failing |= stall.Bit(s.Kind) }",
	},
	{
		name: "a late RUNNING that undoes a drain", file: "internal/rules/life.go", seed: 5,
		source: "index <= int(l&stateMask)", with: "!BUG && index <= int(l&stateMask)",
	},
	{
		name: "a health request that probes", file: "actors/verdicts.go", seed: 1,
		source: "poll, err := h.tree.Fresh(ctx)",
		with:   "if BUG { over, end := context.WithCancel(ctx); end(); _ = h.Sample(over) }; poll, err := h.tree.Fresh(ctx)",
	},
	{
		name: "a store that is UP before it has answered", file: "internal/rules/store.go", seed: 233,
		source: "case !s.answered &&", with: "case !BUG && !s.answered &&",
	},
	{
		name: "a condition that is UP before it is set", file: "internal/rules/condition.go", seed: 3, inFull: true,
		source: "func ConditionUnknown() messages.Verdict {", with: "func ConditionUnknown() messages.Verdict { if BUG { return up }",
	},
	{
		name: "ticks that pile up in a pool", file: "internal/rules/queue.go", seed: 1,
		source: "if n := len(q.waiting); n > 0 {", with: "if n := len(q.waiting); !BUG && n > 0 {",
	},
	{
		name: "work that moves and keeps its clock", file: "internal/rules/executor.go", seed: 3, inFull: true,
		source: "e.Kernel.Observe(", with: "moved = moved && !BUG; e.Kernel.Observe(",
	},
	{
		name: "outside: retries of a refused write taken for a stall", file: "internal/waitgraph/stores.go", seed: 4,
		source: "if e.Doubtful {", with: "if BUG || e.Doubtful {",
	},
	{
		name: "moving: a long queue that gets one tick at a time", file: "internal/rules/queue.go", seed: 54,
		source: "n >= MaxWaitingTicks ||", with: "BUG || n >= MaxWaitingTicks ||",
	},
	{
		name: "moving: a job that computes taken for stuck", file: "internal/waitgraph/follow.go", seed: 49,
		source: "wait == Running && s.sort == Job", with: "!BUG && wait == Running && s.sort == Job",
	},
	{
		name: "moving: paced work taken for stuck", file: "internal/waitgraph/follow.go", seed: 1,
		source: "s.sort.mayBeLong()", with: "!BUG && s.sort.mayBeLong()",
	},
	{
		name: "moving: a report of progress that counts for nothing", file: "internal/rules/executor.go", seed: 25,
		source: "|| reports != c.reports", with: "|| !BUG && reports != c.reports",
	},
	{
		name: "outside: a store's account that is ignored", file: "internal/waitgraph/stores.go", seed: 112,
		source: "case store.Server.Kind == messages.FindingOutside,", with: "case !BUG && store.Server.Kind == messages.FindingOutside,",
	},
	{
		name: "outside: a refusal that excuses a lock", file: "internal/waitgraph/links.go", seed: 43,
		source: "if wait != OnLock && wait != Running {", with: "if (BUG || wait != OnLock) && wait != Running {",
	},
	{
		name: "unclear: the network taken for inside", file: "internal/waitgraph/follow.go", seed: 6,
		source: ", wait.outward(),", with: ", !BUG && wait.outward(),",
	},
	{
		name: "unclear: a back-off taken for inside", file: "internal/waitgraph/follow.go", seed: 37,
		source: "case wait == Sleeping:", with: "case !BUG && wait == Sleeping:",
	},
	{
		name: "unclear: a waiter that is never behind other work", file: "internal/waitgraph/links.go", seed: 9,
		source: "w.linkPackages(s)", with: "if !BUG { w.linkPackages(s) }",
	},
	{
		name: "unclear: a waiter that is never behind a queue", file: "internal/waitgraph/links.go", seed: 6,
		source: "bool { return other.Sort == Queue }", with: "bool { return !BUG && other.Sort == Queue }",
	},
	{
		name: "unclear: a trial that never comes", file: "internal/rules/stall.go", seed: 4,
		source: "return withShare(node, trialBase(base, timeout))", with: "if BUG { return Never }; return withShare(node, trialBase(base, timeout))",
	},
	{
		name: "unclear: a trial that counts the time of an outage", file: "internal/rules/stall_clock.go", seed: 12,
		source: "waited > 2*limits.Tick {", with: "!BUG && waited > 2*limits.Tick {",
	},
	{
		name: "inside: a lock taken for unclear", file: "internal/waitgraph/follow.go", seed: 5, inFull: true,
		source: " wait == OnSupervisor,", with: " BUG && wait == OnLock, wait == OnSupervisor,",
	},
	{
		name: "inside: a lock that any stuck work excuses", file: "internal/waitgraph/links.go", seed: 6,
		source: "case wait == OnLock, wait == Running:", with: "case BUG && wait == OnLock: w.linkWork(s, sort, func(*Work) bool { return true }); case wait == OnLock, wait == Running:",
	},
	{
		name: "inside: a request on a lock that has no clock", file: "internal/rules/request.go", seed: 43,
		source: "{ return min(r.locked.since(), r.left.since()) }", with: "{ if BUG { return r.left.since() }; return min(r.locked.since(), r.left.since()) }",
	},
	{
		name: "unknown: work that is not seen taken for unclear", file: "internal/waitgraph/follow.go", seed: 6,
		source: "case root.Stack.Wait == Unseen &&", with: "case BUG && root.Stack.Wait == Unseen: w.best = end{step: root, kind: messages.FindingUnclear}; case root.Stack.Wait == Unseen &&",
	},
	{
		name: "a round that forgets a jammed pool's stores", file: "internal/stall/stores.go", seed: 18,
		source: "pool.work.Jammed(now)", with: "!BUG && pool.work.Jammed(now)",
	},
	{
		name: "a round that forgets the lease stores", file: "internal/stall/stores.go", seed: 2,
		source: "if matches(store) {", with: "if (!BUG || store.Class() != component.LeaseStores) && matches(store) {",
	},
	{
		name: "passing errors that add up in a supervisor", file: "internal/rules/supervisor_streak.go", seed: 1,
		source: "s.failures = 0", with: "if BUG && !s.tripped { return }; s.failures = 0",
	},
	{
		name: "a hung run that is never overdue", file: "internal/rules/supervisor.go", seed: 18,
		source: "case s.silence(now) >= s.limits.RunTimeout:", with: "case !(BUG && s.underWay > 0) && s.silence(now) >= s.limits.RunTimeout:",
	},
	{
		name: "a third of the fleet at a time", file: "internal/rules/peering/turn.go", seed: 2, inFleet: "promise 9",
		source: "q.turns = max(size/4, 1)", with: "if q.turns = max(size/4, 1); BUG { q.turns = max(size/3, 1) }",
	},
	{
		name: "a turn that is taken with no notice", file: "internal/rules/peering/turn.go", seed: 52, inFleet: "promise 9",
		source: "f.lasted(now, f.self.asked, notice)", with: "(BUG || f.lasted(now, f.self.asked, notice))",
	},
	{
		name: "a peer that is awaited for ever", file: "internal/rules/peering/restart.go", seed: 4, inFleet: "promise 10",
		source: "case !r.overdue &&", with: "case !BUG && !r.overdue &&",
	},
	{
		name: "a cure that nobody follows", file: "internal/rules/peering/restart.go", seed: 1, inFull: true, inFleet: "promise 10",
		source: "f.conclude(now, r, cured)", with: "if !BUG { f.conclude(now, r, cured) }",
	},
}
