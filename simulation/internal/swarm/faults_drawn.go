package swarm

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

func (d *drawing) flap(i *incident) {
	i.length = milli + d.upTo(i.length/2)
	if d.oneIn(2) {
		between(storeFails, step{Do: scenario.StoreFail}, step{Do: scenario.StoreHeal})(d, i)
	} else {
		between(storeHangs, step{Do: scenario.StoreHang}, step{Do: scenario.StoreHeal})(d, i)
	}
}

func (d *drawing) slowStore(i *incident) {
	timeout := max(d.options.StoreDownAfter, second)
	latency := pick(d.dice, d.upTo(2*d.options.Tick()), d.upTo(timeout), d.upTo(timeout), timeout, 2*timeout)
	between(none, step{Do: scenario.StoreSlow, Latency: max(latency, milli)}, step{Do: scenario.StoreHeal})(d, i)
}

func (d *drawing) strayCall(i *incident) {
	result := pick(d.dice, scenario.ResultFail, scenario.ResultFail, scenario.ResultConflict, scenario.ResultCancelled)
	once(step{Do: scenario.StoreCall, Operation: "snapshot", Result: result})(d, i)
}

func (d *drawing) impatientCallers(i *incident) {
	calls := step{Do: scenario.StoreCalls, Operation: pick(d.dice, "query", polls), Result: scenario.ResultNone}
	i.end = []step{calls}
	calls.Result, calls.Latency = pick(d.dice, scenario.ResultCancelled, scenario.ResultTimeout), pick(d.dice, 500*milli, second, 3300*milli)
	calls.Every = pick(d.dice, 0, 5*second)
	i.begin = []step{calls}
}

func (d *drawing) longCall(i *incident) {
	i.begin = []step{{Do: scenario.StoreCall, Operation: pick(d.dice, "export", polls), Result: scenario.ResultOK, Latency: i.length}}
}

func reconnect(result scenario.Result) step {
	return step{Do: scenario.StoreCall, Operation: "reconnect", Result: result}
}

func requests(result scenario.Result) step { return step{Do: scenario.RouteRequests, Result: result} }

func (d *drawing) handover(i *incident) {
	between(none, step{Do: scenario.GroupMembers, Members: append(d.members(), d.node.Name())}, ownShare)(d, i)
}

// slowCommands keeps some commands in flight for longer than the stall timeout, and finishes one now and then.
func (d *drawing) slowCommands(i *incident) {
	i.effect, i.every = crawling, max(d.upTo(d.options.StallTimeout*9/10), i.length/20, milli).Truncate(milli)
}

func (d *drawing) unreadTopic(i *incident) {
	state := pick(d.dice, messages.TopicRebalancing, messages.TopicRebalancing, messages.TopicJoining, messages.TopicStopped)
	between(none, step{Do: scenario.TopicState, TopicState: state}, step{Do: scenario.TopicState, TopicState: messages.TopicReading})(d, i)
}

func (d *drawing) parkedEntries(i *incident) {
	count := pick(d.dice, 1, int(d.options.ParkedDegradedAt))
	between(none, step{Do: scenario.SubscriptionParked, Count: count}, step{Do: scenario.SubscriptionParked})(d, i)
}

func (d *drawing) unmetCondition(i *incident) {
	status := pick(d.dice, messages.Degraded, messages.Down)
	between(none, step{Do: scenario.ConditionSet, Status: status}, step{Do: scenario.ConditionSet, Status: messages.Up})(d, i)
}

func (d *drawing) run(results ...scenario.Result) step {
	phase := pick(d.dice, messages.PhaseConnect, messages.PhaseDiscover, messages.PhaseCreate)
	return step{Do: scenario.SupervisorRun, Result: pick(d.dice, results...), Phase: phase}
}

// passingError fails as many runs as it can without making the supervisor unhealthy.
func (d *drawing) passingError(i *incident) {
	failed := d.run(scenario.ResultError, scenario.ResultStreamError)
	failed.Times = max(d.options.UnhealthyAfter-1, 1)
	between(loopBlocked, failed, d.run(scenario.ResultOK))(d, i)
	i.length = min(i.length, d.habits.runEvery)
}

func (d *drawing) failingRuns(i *incident) {
	between(runsFail, d.run(scenario.ResultError, scenario.ResultStreamError, scenario.ResultOperatorError))(d, i)
}

func (d *drawing) blockedRun(i *incident) {
	hang := d.run(scenario.ResultHang)
	if d.oneIn(3) {
		hang = step{Do: scenario.SupervisorProgress}
	} else {
		hang.Wait = d.silence(i, i.target)
	}
	between(loopBlocked, hang)(d, i)
	i.length = min(i.length+d.upTo(4*d.habits.runEvery), maxLength)
}

func (d *drawing) failingTasks(i *incident) {
	failed := step{Do: scenario.SupervisorTask, Result: scenario.ResultFailed, Times: 1 + d.IntN(d.options.TaskUnhealthyAfter+1)}
	mended := pick(d.dice, step{Do: scenario.SupervisorProgress}, step{Do: scenario.SupervisorTask, Result: scenario.ResultOK})
	mended.Times = d.options.TaskHealthyAfter
	between(none, failed, mended)(d, i)
	i.begin = append(i.begin, step{Do: scenario.SupervisorTask, Result: scenario.ResultCancelled})
}

func (d *drawing) closedRuntime(i *incident) {
	between(none, step{Do: scenario.HealthClose}, step{Do: scenario.HealthStart})(d, i)
	i.at = max(i.at, milli)
}

// drain ends with a late RUNNING, which must not undo the drain.
func (d *drawing) drain(i *incident) {
	between(none, step{Do: scenario.NodeState, State: messages.Stopping}, step{Do: scenario.NodeState, State: messages.Running})(d, i)
	d.late(i)
}

func (d *drawing) fatal(i *incident) {
	once(step{Do: pick(d.dice, scenario.Fatal, scenario.LoopPanic)})(d, i)
	d.late(i)
}

// late moves an incident to the last third of the run. It is for faults that cannot be undone, and hide all that follows.
func (d *drawing) late(i *incident) { i.at = max(i.at, (d.duration * 2 / 3).Truncate(milli)) }

func (d *drawing) clockStep(i *incident) {
	by := pick(d.dice, second, d.options.StallTimeout, time.Hour, 20*24*time.Hour) * pick[time.Duration](d.dice, -1, 1)
	once(step{Do: scenario.ClockStep, By: by})(d, i)
}

func (d *drawing) pause(i *incident) {
	i.at, i.length = max(i.at, milli), pick(d.dice, i.length, milli+d.upTo(4*d.options.Tick()))
	i.begin = []step{{Do: scenario.ProcessPause, For: i.length}}
}

func (d *drawing) shortPause(i *incident) {
	i.length = 2*d.options.Tick() + d.upTo(d.options.Tick())
	d.pause(i)
}
