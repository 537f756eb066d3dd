package swarm

import (
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// storeFaults befall a store or a lease group.
var storeFaults = []fault{
	{name: "store outage", targets: probed, draw: between(storeFails, step{Do: scenario.StoreFail}, step{Do: scenario.StoreHeal})},
	{name: "store hang", targets: probed, draw: between(storeHangs, step{Do: scenario.StoreHang}, step{Do: scenario.StoreHeal})},
	{name: "store leak", targets: probed, rarity: 2, draw: between(storeHangs, step{Do: scenario.StoreHang, Leak: true}, step{Do: scenario.StoreHeal})},
	{name: "deadlocked store", targets: probed, rarity: 2, draw: between(storeHangs, step{Do: scenario.StoreHang, Wait: wait{Place: scenario.OnLock}}, step{Do: scenario.StoreHeal})},
	{name: "store flap", targets: probed, repeats: 5, draw: func(d *drawing, i *incident) {
		i.length = milli + d.upTo(i.length/2)
		if d.oneIn(2) {
			between(storeFails, step{Do: scenario.StoreFail}, step{Do: scenario.StoreHeal})(d, i)
		} else {
			between(storeHangs, step{Do: scenario.StoreHang}, step{Do: scenario.StoreHeal})(d, i)
		}
	}},
	{name: "slow store", targets: probed, draw: func(d *drawing, i *incident) {
		timeout := max(d.options.StoreDownAfter, second)
		latency := pick(d.dice, d.upTo(2*d.options.Tick()), d.upTo(timeout), d.upTo(timeout), timeout, 2*timeout)
		between(none, step{Do: scenario.StoreSlow, Latency: max(latency, milli)}, step{Do: scenario.StoreHeal})(d, i)
	}},
	{name: "read-only store", targets: stores, aspect: "calls", draw: having(readOnly)},
	{name: "stray call", targets: stores, aspect: "call", draw: func(d *drawing, i *incident) {
		result := pick(d.dice, scenario.ResultFail, scenario.ResultFail, scenario.ResultConflict, scenario.ResultCancelled)
		once(step{Do: scenario.StoreCall, Operation: "snapshot", Result: result})(d, i)
	}},
	{name: "impatient callers", targets: stores, aspect: "callers", draw: func(d *drawing, i *incident) {
		calls := step{Do: scenario.StoreCalls, Operation: pick(d.dice, "query", polls), Result: scenario.ResultNone}
		i.end = []step{calls}
		calls.Result, calls.Latency = pick(d.dice, scenario.ResultCancelled, scenario.ResultTimeout), pick(d.dice, 500*milli, second, 3300*milli)
		calls.Every = pick(d.dice, 0, 5*second)
		i.begin = []step{calls}
	}},
	{name: "long call", targets: stores, aspect: "long call", draw: func(d *drawing, i *incident) {
		i.begin = []step{{Do: scenario.StoreCall, Operation: pick(d.dice, "export", polls), Result: scenario.ResultOK, Latency: i.length}}
	}},
	{name: "closed client", targets: stores, aspect: "client", rarity: 2, draw: between(none, reconnect(scenario.ResultNeedsRestart), reconnect(scenario.ResultOK))},
	{name: "lock in a store", targets: explainers, aspect: "account", draw: explained(storeLocked, messages.FindingOutside)},
	{name: "unread answers", targets: explainers, aspect: "account", draw: explained(storeIgnored, messages.FindingInside)},
	{name: "lease outage", targets: leaseholders, aspect: "leases", draw: between(leasesAway, step{Do: scenario.LeasesFail}, step{Do: scenario.LeasesHeal})},
	{name: "lease hang", targets: leaseholders, aspect: "leases", draw: between(leasesAway, step{Do: scenario.LeasesHang}, step{Do: scenario.LeasesHeal})},
	{name: "handover", targets: leaseGroups, draw: func(d *drawing, i *incident) {
		between(none, step{Do: scenario.GroupMembers, Members: append(d.members(), d.node.Name())}, ownShare)(d, i)
	}},
	{name: "lost leases", targets: leaseGroups, draw: between(none, step{Do: scenario.GroupOwn}, ownShare)},
	{name: "stopped group", targets: leaseGroups, draw: between(none, step{Do: scenario.GroupStop}, ownShare, step{Do: scenario.GroupStart})},
}

// componentFaults befall the other components, and the actors of the runtime itself.
var componentFaults = []fault{
	{name: "actor panic", targets: freeKinds, aspect: "panic", draw: once(step{Do: scenario.ActorPanic})},
	// The mail is sent only half way through, when the actors panic at their start.
	{name: "crash loop", targets: freeKinds, aspect: "panic", draw: func(d *drawing, i *incident) {
		backOff := pick(d.dice, 0, max(d.options.Tick(), d.upTo(d.timeoutOf(i.target)/6)).Truncate(milli))
		between(crashing, step{Do: scenario.ActorCrash, BackOff: backOff}, step{Do: scenario.ActorMend})(d, i)
		if i.length > 2*backOff {
			i.midway = []step{{Do: scenario.ActorSend}}
		}
	}},
	{name: "miswired actor", targets: freeKinds, aspect: "presence", rarity: 2,
		draw: between(none, step{Do: scenario.ActorMiswire}, step{Do: scenario.ComponentRemove}, step{Do: scenario.ComponentAdd})},
	{name: "stuck component", targets: process, aspect: ofRuntime, rarity: 2, draw: between(none, step{Do: scenario.RuntimeWedge}, step{Do: scenario.RuntimeHeal})},
	{name: "stuck runtime", aspect: ofRuntime, rarity: 2, draw: between(none, step{Do: scenario.RuntimeWedge}, step{Do: scenario.RuntimeHeal})},
	{name: "runtime panic", aspect: "panic", draw: once(step{Do: scenario.RuntimePanic})},
	{name: "failing route", targets: plan.requests, aspect: "requests", draw: between(none, requests(scenario.ResultFail), requests(scenario.ResultNone))},
	{name: "failed job", targets: jobs, aspect: "presence", draw: between(none, step{Do: scenario.JobEnd, Result: scenario.ResultFail}, step{Do: scenario.JobEnd})},
	{name: "closed listener", targets: listeners, aspect: "presence", rarity: 2,
		draw: between(closed, step{Do: scenario.ListenerClose}, step{Do: scenario.ComponentRemove}, step{Do: scenario.ComponentAdd})},
	{name: "unread topic", targets: every(scenario.Topics), draw: func(d *drawing, i *incident) {
		state := pick(d.dice, messages.TopicRebalancing, messages.TopicRebalancing, messages.TopicJoining, messages.TopicStopped)
		between(none, step{Do: scenario.TopicState, TopicState: state}, step{Do: scenario.TopicState, TopicState: messages.TopicReading})(d, i)
	}},
	{name: "stuck consumer", targets: subscriptions, draw: having(stuck)},
	{name: "paused partition", targets: subscriptions, aspect: "pause", draw: between(none, step{Do: scenario.SubscriptionPause}, step{Do: scenario.SubscriptionResume})},
	{name: "moved partition", targets: subscriptions, aspect: "assignment", repeats: 4,
		draw: between(none, step{Do: scenario.SubscriptionRevoke}, step{Do: scenario.SubscriptionAssign})},
	{name: "failed reads", targets: subscriptions, aspect: "reads", draw: between(none, step{Do: scenario.SubscriptionFail}, step{Do: scenario.SubscriptionHeal})},
	{name: "parked entries", targets: subscriptions, aspect: "parked", draw: func(d *drawing, i *incident) {
		count := pick(d.dice, 1, int(d.options.ParkedDegradedAt))
		between(none, step{Do: scenario.SubscriptionParked, Count: count}, step{Do: scenario.SubscriptionParked})(d, i)
	}},
	{name: "unmet condition", targets: every(scenario.Conditions), draw: func(d *drawing, i *incident) {
		status := pick(d.dice, messages.Degraded, messages.Down)
		between(none, step{Do: scenario.ConditionSet, Status: status}, step{Do: scenario.ConditionSet, Status: messages.Up})(d, i)
	}},
	{name: "failing check", targets: checkedConditions, aspect: "check", draw: between(none, step{Do: scenario.ConditionFail}, step{Do: scenario.ConditionHeal})},
	// As many runs fail as can without making the supervisor unhealthy.
	{name: "passing error", targets: supervisors, draw: func(d *drawing, i *incident) {
		failed := d.run(scenario.ResultError, scenario.ResultStreamError)
		failed.Times = max(d.options.UnhealthyAfter-1, 1)
		between(loopBlocked, failed, d.run(scenario.ResultOK))(d, i)
		i.length = min(i.length, d.habits.runEvery)
	}},
	{name: "failing runs", targets: supervisors, draw: func(d *drawing, i *incident) {
		between(runsFail, d.run(scenario.ResultError, scenario.ResultStreamError, scenario.ResultOperatorError))(d, i)
	}},
	{name: "blocked run", targets: supervisors, draw: func(d *drawing, i *incident) {
		hang := d.run(scenario.ResultHang)
		if d.oneIn(3) {
			hang = step{Do: scenario.SupervisorProgress}
		} else {
			hang.Wait = d.silence(i, i.target)
		}
		between(loopBlocked, hang)(d, i)
		i.length = min(i.length+d.upTo(4*d.habits.runEvery), maxLength)
	}},
	{name: "failing tasks", targets: supervisors, aspect: "tasks", draw: func(d *drawing, i *incident) {
		failed := step{Do: scenario.SupervisorTask, Result: scenario.ResultFailed, Times: 1 + d.IntN(d.options.TaskUnhealthyAfter+1)}
		mended := pick(d.dice, step{Do: scenario.SupervisorProgress}, step{Do: scenario.SupervisorTask, Result: scenario.ResultOK})
		mended.Times = d.options.TaskHealthyAfter
		between(none, failed, mended)(d, i)
		i.begin = append(i.begin, step{Do: scenario.SupervisorTask, Result: scenario.ResultCancelled})
	}},
	{name: "silent task", targets: supervisors, aspect: "named task", draw: func(d *drawing, i *incident) {
		hang := step{Do: scenario.TaskHang, Task: task, Wait: d.silence(i, i.target+"/"+task)}
		i.begin = []step{{Do: scenario.TaskBegin, Task: task}, hang}
		i.end = []step{{Do: scenario.TaskEnd, Task: task, Result: scenario.ResultCancelled}}
		d.untilTheTrial(i)
	}},
	{name: "suspension", targets: supervisors, aspect: "suspend", draw: between(none, step{Do: scenario.SupervisorSuspend}, step{Do: scenario.SupervisorResume})},
	{name: "replaced supervisor", targets: supervisors, aspect: "presence", rarity: 2,
		draw: between(none, step{Do: scenario.SupervisorStop}, step{Do: scenario.ComponentRemove}, step{Do: scenario.ComponentAdd})},
	{name: "removed component", targets: removable, aspect: "presence", draw: between(absent, step{Do: scenario.ComponentRemove}, step{Do: scenario.ComponentAdd})},
}

var ownShare = step{Do: scenario.GroupOwn, Partitions: scenario.Partitions{Share: true}}

func reconnect(result scenario.Result) step {
	return step{Do: scenario.StoreCall, Operation: "reconnect", Result: result}
}

func requests(result scenario.Result) step { return step{Do: scenario.RouteRequests, Result: result} }

func (d *drawing) run(results ...scenario.Result) step {
	phase := pick(d.dice, messages.PhaseConnect, messages.PhaseDiscover, messages.PhaseCreate)
	return step{Do: scenario.SupervisorRun, Result: pick(d.dice, results...), Phase: phase}
}
