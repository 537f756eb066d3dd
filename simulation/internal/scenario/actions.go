package scenario

import (
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/nodehealth/nodehealth/internal/yamlfile"
)

// Action is what a step makes the model host do, such as "store.fail".
type Action string

// The actions, each with the kinds of component that it can target and the arguments that it takes.
var (
	NodeState        = onNode.define("node.state", nodeState)
	NodeActivate     = onNode.define("node.activate")
	HealthClose      = onNode.define("health.close")
	HealthStart      = onNode.define("health.start")
	OptionsSet       = onNode.define("options.set", newOptions)
	MaintenanceBegin = onNode.define("maintenance.begin", maintenanceLength, unready, noRestart)
	MaintenanceEnd   = onNode.define("maintenance.end")
	Fatal            = onNode.define("fatal", part, fatalTask, partition(math.MaxInt))
	LoopPanic        = onNode.define("loop.panic")
	RuntimeWedge     = onNode.define("runtime.wedge", target.optional())
	RuntimeHeal      = onNode.define("runtime.heal", target.optional())
	RuntimePanic     = onNode.define("runtime.panic")
	ProcessPause     = onNode.define("process.pause", pauseLength)
	ClockStep        = onNode.define("clock.step", stepLength)
	ComponentRemove  = onNode.define("component.remove", target)
	ComponentAdd     = onNode.define("component.add", target)
	GoroutineBlock   = onNode.define("goroutine.block")
	GoroutineUnblock = onNode.define("goroutine.unblock")

	CommandsBegin   = onNode.define("commands.begin", withWait(count, commandGroup)...)
	CommandsFinish  = onNode.define("commands.finish", count, commandGroup, ending)
	CommandsFlow    = onNode.define("commands.flow", commandGroup)
	DispatcherWedge = onNode.define("dispatcher.wedge", withWait()...)
	DispatcherHeal  = onNode.define("dispatcher.heal")
	DispatcherLoad  = onNode.define("dispatcher.load", rate, jobCount, takes)
	DriversWedge    = onNode.define("drivers.wedge", withWait()...)
	DriversHeal     = onNode.define("drivers.heal")
	DriversLoad     = onNode.define("drivers.load", rate, jobCount, takes)

	StoreFail    = onStore.define("store.fail")
	StoreHang    = onStore.define("store.hang", leak, storeWaits)
	StoreSlow    = onStore.define("store.slow", latency)
	StoreHeal    = onStore.define("store.heal")
	StoreCall    = onStore.define("store.call", operation, result(callResults...), latency.optional())
	StoreCalls   = onStore.define("store.calls", operation, result(append(callResults, ResultNone)...), latency.optional(), every, whileReady, storeWaits)
	StoreExplain = onStore.define("store.explain", finding)

	LeasesFail     = onLeaseGroup.define("leases.fail")
	LeasesHang     = onLeaseGroup.define("leases.hang", leak)
	LeasesHeal     = onLeaseGroup.define("leases.heal")
	GroupMembers   = onLeaseGroup.define("group.members", newMembers)
	GroupOwn       = onLeaseGroup.define("group.own", owned)
	GroupStop      = onLeaseGroup.define("group.stop")
	GroupStart     = onLeaseGroup.define("group.start")
	ReconcileBegin = onLeaseGroup.define("reconcile.begin", withWait()...)
	ReconcileEnd   = onLeaseGroup.define("reconcile.end")

	TopicState         = targets{Topics}.define("topic.state", topicState)
	SubscriptionRates  = onSubscription.define("subscription.rates", logPartition, produce, consume)
	SubscriptionParked = onSubscription.define("subscription.parked", parkedCount)
	SubscriptionPause  = onSubscription.define("subscription.pause", logPartition)
	SubscriptionResume = onSubscription.define("subscription.resume", logPartition)
	SubscriptionFail   = onSubscription.define("subscription.fail")
	SubscriptionHeal   = onSubscription.define("subscription.heal")
	SubscriptionRevoke = onSubscription.define("subscription.revoke", logPartition)
	SubscriptionAssign = onSubscription.define("subscription.assign", logPartition)

	ActorBlock    = onActor.define("actor.block", withWait(index)...)
	ActorUnblock  = onActor.define("actor.unblock", index)
	ActorPanic    = onActor.define("actor.panic", index, backOff)
	ActorSend     = onActor.define("actor.send", index, count, takes)
	ActorCrash    = onActor.define("actor.crash", index, backOff)
	ActorMend     = onActor.define("actor.mend", index)
	ActorDismiss  = onActor.define("actor.dismiss", index)
	ActorRequests = onActor.define("actor.requests", index, result(ResultOK, ResultLost, ResultNone), via, count, every, takes, timeout)
	ActorStop     = onActor.define("actor.stop", index)
	ActorGiveUp   = onActor.define("actor.giveUp", index)
	ActorMiswire  = onActor.define("actor.miswire")

	SupervisorRun      = onSupervisor.define("supervisor.run", withWait(runResult, phase, times)...)
	SupervisorTask     = onSupervisor.define("supervisor.task", taskResult, times)
	SupervisorProgress = onSupervisor.define("supervisor.progress", times)
	SupervisorSuspend  = onSupervisor.define("supervisor.suspend")
	SupervisorResume   = onSupervisor.define("supervisor.resume")
	SupervisorStop     = onSupervisor.define("supervisor.stop")
	TaskBegin          = onSupervisor.define("task.begin", task, reports)
	TaskHang           = onSupervisor.define("task.hang", withWait(task)...)
	TaskEnd            = onSupervisor.define("task.end", task, taskResult)

	ConditionSet    = targets{Conditions}.define("condition.set", status)
	ConditionFail   = targets{Conditions}.define("condition.fail")
	ConditionHeal   = targets{Conditions}.define("condition.heal")
	RouteRequests   = targets{Servers}.define("route.requests", route, result(ResultOK, ResultFail, ResultNone), every)
	RequestBegin    = targets{Servers}.define("request.begin", withWait(route)...)
	RequestLeave    = targets{Servers}.define("request.leave", route)
	RequestStream   = targets{Servers}.define("request.stream", route)
	RequestEnd      = targets{Servers}.define("request.end", route, ending)
	JobBegin        = targets{Jobs}.define("job.begin", withWait()...)
	JobEnd          = targets{Jobs}.define("job.end", ending)
	ListenerBlock   = targets{Listeners}.define("listener.block", withWait()...)
	ListenerUnblock = targets{Listeners}.define("listener.unblock")
	ListenerClose   = targets{Listeners}.define("listener.close")
	LoopEnd         = targets{Loops}.define("loop.end", result(ResultOK, ResultFail).optional())
	LoopRun         = targets{Loops}.define("loop.run")
)

// targets are the kinds of component among which a step's target is looked up by name.
type targets []*Kind

var (
	onNode         targets // such an action has no target, or takes a whole path
	onStore        = targets{Stores, SecondaryStores}
	onLeaseGroup   = targets{LeaseGroups}
	onSubscription = targets{Subscriptions}
	onActor        = targets{Actors, SystemActors}
	onSupervisor   = targets{Supervisors}
)

// syntax is how the steps of one action are written.
type syntax struct {
	targets   targets
	arguments []key[Step]
}

var grammar = map[Action]syntax{}

// define adds an action to the grammar.
func (t targets) define(name Action, arguments ...key[Step]) Action {
	if len(t) > 0 {
		arguments = append([]key[Step]{target}, arguments...)
	}
	grammar[name] = syntax{t, arguments}
	return name
}

// Targets returns the kinds of component that the action's target can name. It is empty for an action on the whole node.
func (a Action) Targets() []*Kind { return grammar[a].targets }

// withWait adds the arguments of a [Wait] to those of an action that blocks work.
func withWait(own ...key[Step]) []key[Step] {
	return append(own, waitPlace, waitStore, waitOperation, waitOutcome, waitLatency, waitEvery, waitUpTo, reports)
}

// keys returns all the keys of a step that takes the action, except "expect".
func (a Action) keys() []key[Step] { return slices.Concat(stepKeys, grammar[a].arguments) }

func readAction(v yamlfile.Value) Action { return yamlfile.Word(v, "action", actions()...) }

var actions = sync.OnceValue(func() []Action { return slices.Sorted(maps.Keys(grammar)) })
