package swarm

import (
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// fault is a kind of incident.
type fault struct {
	name    string
	targets func(plan) []string // nil for the whole node
	aspect  string              // two incidents with one target and one aspect never overlap
	repeats int                 // how many such incidents come in a row; zero means one
	rarity  int                 // how many times rarer than usual the fault is; zero means as usual
	draw    func(*drawing, *incident)
}

// Some of the aspects.
const (
	ofWork    = "work"
	ofLoad    = "load"
	ofRuntime = "wedge" // only one of the runtime's actors is wedged at a time, whatever the target
)

var faults = []fault{
	{name: "store outage", targets: probed, draw: between(storeFails, step{Do: scenario.StoreFail}, step{Do: scenario.StoreHeal})},
	{name: "store hang", targets: probed, draw: between(storeHangs, step{Do: scenario.StoreHang}, step{Do: scenario.StoreHeal})},
	{name: "store leak", targets: probed, rarity: 2, draw: between(storeHangs, step{Do: scenario.StoreHang, Leak: true}, step{Do: scenario.StoreHeal})},
	{name: "deadlocked store", targets: probed, rarity: 2, draw: between(storeHangs, step{Do: scenario.StoreHang, Wait: wait{Place: scenario.OnLock}}, step{Do: scenario.StoreHeal})},
	{name: "store flap", targets: probed, repeats: 5, draw: (*drawing).flap},
	{name: "slow store", targets: probed, draw: (*drawing).slowStore},
	{name: "read-only store", targets: stores, aspect: "calls", draw: having(readOnly)},
	{name: "stray call", targets: stores, aspect: "call", draw: (*drawing).strayCall},
	{name: "impatient callers", targets: stores, aspect: "callers", draw: (*drawing).impatientCallers},
	{name: "long call", targets: stores, aspect: "long call", draw: (*drawing).longCall},
	{name: "closed client", targets: stores, aspect: "client", rarity: 2, draw: between(none, reconnect(scenario.ResultNeedsRestart), reconnect(scenario.ResultOK))},
	{name: "lock in a store", targets: explainers, aspect: "account", draw: explained(storeLocked, messages.FindingOutside)},
	{name: "unread answers", targets: explainers, aspect: "account", draw: explained(storeIgnored, messages.FindingInside)},
	{name: "lease outage", targets: leaseholders, aspect: "leases", draw: between(leasesAway, step{Do: scenario.LeasesFail}, step{Do: scenario.LeasesHeal})},
	{name: "lease hang", targets: leaseholders, aspect: "leases", draw: between(leasesAway, step{Do: scenario.LeasesHang}, step{Do: scenario.LeasesHeal})},
	{name: "handover", targets: leaseGroups, draw: (*drawing).handover},
	{name: "lost leases", targets: leaseGroups, draw: between(none, step{Do: scenario.GroupOwn}, ownShare)},
	{name: "stopped group", targets: leaseGroups, draw: between(none, step{Do: scenario.GroupStop}, ownShare, step{Do: scenario.GroupStart})},
	{name: "stuck reconcile", targets: leaseGroups, aspect: ofWork, draw: (*drawing).stuck},
	{name: "stuck dispatcher", targets: only(dispatcher), aspect: ofWork, draw: (*drawing).stuck},
	{name: "stuck pool", targets: only(drivers), aspect: ofWork, draw: (*drawing).stuck},
	{name: "stuck commands", targets: plan.commandGroups, aspect: ofWork, draw: (*drawing).stuck},
	{name: "slow commands", targets: only(kernel), aspect: ofWork, draw: (*drawing).slowCommands},
	{name: "stuck actor", targets: plan.actors, aspect: ofWork, draw: (*drawing).stuck},
	{name: "stuck request", targets: plan.requests, aspect: ofWork, draw: (*drawing).stuckRequest},
	{name: "stuck job", targets: jobs, aspect: ofWork, draw: (*drawing).stuck},
	{name: "stuck listener", targets: listeners, aspect: ofWork, draw: (*drawing).stuck},
	{name: "hung server", targets: plan.works, aspect: ofWork, draw: (*drawing).hungServer},
	{name: "hung holder", targets: holders, aspect: ofWork, draw: (*drawing).hungHolder},
	{name: "late deadlock", targets: plan.works, aspect: ofWork, draw: (*drawing).lateDeadlock},
	{name: "calls into an outage", targets: probed, draw: (*drawing).callsIntoAnOutage},
	{name: "hung call", targets: callers, aspect: ofWork, draw: (*drawing).hungCall},
	{name: "endless retries", targets: callers, aspect: ofWork, draw: (*drawing).endlessRetries},
	{name: "reported progress", targets: reporters, aspect: ofWork, draw: (*drawing).reportedProgress},
	{name: "long export", targets: callers, aspect: ofWork, draw: (*drawing).longExport},
	{name: "paced work", targets: longOnPurpose, aspect: ofWork, draw: (*drawing).pacedWork},
	{name: "long computation", targets: jobs, aspect: ofWork, draw: (*drawing).longComputation},
	{name: "long poll", targets: plan.requests, aspect: ofWork, draw: (*drawing).longPoll},
	{name: "overload", targets: smallQueues, aspect: ofLoad, draw: (*drawing).overload},
	{name: "flood of mail", targets: dispatchedKinds, draw: (*drawing).flood},
	{name: "actor panic", targets: freeKinds, aspect: "panic", draw: once(step{Do: scenario.ActorPanic})},
	{name: "crash loop", targets: freeKinds, aspect: "panic", draw: (*drawing).crashLoop},
	{name: "miswired actor", targets: freeKinds, aspect: "presence", rarity: 2,
		draw: between(none, step{Do: scenario.ActorMiswire}, step{Do: scenario.ComponentRemove}, step{Do: scenario.ComponentAdd})},
	{name: "stuck component", targets: process, aspect: ofRuntime, rarity: 2, draw: between(none, step{Do: scenario.RuntimeWedge}, step{Do: scenario.RuntimeHeal})},
	{name: "stuck runtime", aspect: ofRuntime, rarity: 2, draw: between(none, step{Do: scenario.RuntimeWedge}, step{Do: scenario.RuntimeHeal})},
	{name: "runtime panic", aspect: "panic", draw: once(step{Do: scenario.RuntimePanic})},
	{name: "failing route", targets: plan.requests, aspect: "requests", draw: between(none, requests(scenario.ResultFail), requests(scenario.ResultNone))},
	{name: "failed job", targets: jobs, aspect: "presence", draw: between(none, step{Do: scenario.JobEnd, Result: scenario.ResultFail}, step{Do: scenario.JobEnd})},
	{name: "closed listener", targets: listeners, aspect: "presence", rarity: 2,
		draw: between(closed, step{Do: scenario.ListenerClose}, step{Do: scenario.ComponentRemove}, step{Do: scenario.ComponentAdd})},
	{name: "unread topic", targets: every(scenario.Topics), draw: (*drawing).unreadTopic},
	{name: "stuck consumer", targets: subscriptions, draw: having(stuck)},
	{name: "paused partition", targets: subscriptions, aspect: "pause", draw: between(none, step{Do: scenario.SubscriptionPause}, step{Do: scenario.SubscriptionResume})},
	{name: "moved partition", targets: subscriptions, aspect: "assignment", repeats: 4,
		draw: between(none, step{Do: scenario.SubscriptionRevoke}, step{Do: scenario.SubscriptionAssign})},
	{name: "failed reads", targets: subscriptions, aspect: "reads", draw: between(none, step{Do: scenario.SubscriptionFail}, step{Do: scenario.SubscriptionHeal})},
	{name: "parked entries", targets: subscriptions, aspect: "parked", draw: (*drawing).parkedEntries},
	{name: "unmet condition", targets: every(scenario.Conditions), draw: (*drawing).unmetCondition},
	{name: "failing check", targets: checkedConditions, aspect: "check", draw: between(none, step{Do: scenario.ConditionFail}, step{Do: scenario.ConditionHeal})},
	{name: "passing error", targets: supervisors, draw: (*drawing).passingError},
	{name: "failing runs", targets: supervisors, draw: (*drawing).failingRuns},
	{name: "blocked run", targets: supervisors, draw: (*drawing).blockedRun},
	{name: "failing tasks", targets: supervisors, aspect: "tasks", draw: (*drawing).failingTasks},
	{name: "silent task", targets: supervisors, aspect: "named task", draw: (*drawing).silentTask},
	{name: "suspension", targets: supervisors, aspect: "suspend", draw: between(none, step{Do: scenario.SupervisorSuspend}, step{Do: scenario.SupervisorResume})},
	{name: "replaced supervisor", targets: supervisors, aspect: "presence", rarity: 2,
		draw: between(none, step{Do: scenario.SupervisorStop}, step{Do: scenario.ComponentRemove}, step{Do: scenario.ComponentAdd})},
	{name: "removed component", targets: removable, aspect: "presence", draw: between(absent, step{Do: scenario.ComponentRemove}, step{Do: scenario.ComponentAdd})},
	{name: "slow start", aspect: "start", draw: fromTheStart(starting, step{Do: scenario.NodeState, State: messages.Running})},
	{name: "standby", aspect: "standby", rarity: 2, draw: fromTheStart(onStandby, step{Do: scenario.NodeActivate})},
	{name: "closed runtime", aspect: "close", rarity: 2, draw: (*drawing).closedRuntime},
	{name: "drain", aspect: "drain", rarity: 4, draw: (*drawing).drain},
	{name: "fatal", aspect: "fatal", rarity: 4, draw: (*drawing).fatal},
	{name: "clock step", aspect: "clock", draw: (*drawing).clockStep},
	{name: "pause storm", aspect: "pause", repeats: 12, rarity: 2, draw: (*drawing).shortPause},
	{name: "pause", aspect: "pause", draw: (*drawing).pause}, // last, since it needs no component
}

var ownShare = step{Do: scenario.GroupOwn, Partitions: scenario.Partitions{Share: true}}

// Faults names every kind of fault that a seed can draw.
func Faults() (names []string) {
	for _, f := range faults {
		names = append(names, f.name)
	}
	for _, c := range conversations {
		names = append(names, c.name)
	}
	return append(names, convoy)
}

// having draws a fault that has an effect, and no steps of its own.
func having(e effect) func(*drawing, *incident) {
	return func(_ *drawing, i *incident) { i.effect = e }
}

// between draws a fault that one step begins, and other steps end.
func between(e effect, begin step, end ...step) func(*drawing, *incident) {
	return func(_ *drawing, i *incident) { i.effect, i.begin, i.end = e, []step{begin}, end }
}

// once draws a fault that is a single step, and takes no time.
func once(s step) func(*drawing, *incident) {
	return func(_ *drawing, i *incident) { i.begin, i.length = []step{s}, 0 }
}

// fromTheStart draws a fault that the node is born with.
func fromTheStart(e effect, end step) func(*drawing, *incident) {
	return func(_ *drawing, i *incident) { i.effect, i.at, i.end = e, 0, []step{end} }
}
