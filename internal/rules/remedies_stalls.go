package rules

import (
	"slices"
	"strconv"
	"strings"

	"github.com/nodehealth/nodehealth/messages"
)

// stallWords is what a diagnosis knows of one kind of stall.
type stallWords struct {
	kind      messages.StallKind
	component messages.Kind // whose work it measures, if that is in the report
	folder    string        // turns the stall's source into the path of its errors
	still     string        // says that the work stands still; {source} is its name
	impact    string
	step      string // for when nothing shows what the work waits for

	shownByComponent bool // the component says more of the stall than its clock does
}

// stallCatalogue has each kind before the kinds that it tends to bring about. A pool that is stuck, for example,
// stops the actors that use it, and those stop the commands.
var stallCatalogue = []stallWords{
	{
		kind: messages.StallRestart, still: "{source} has had an error that is marked as needing a restart", impact: "work that needs that component fails",
		step: "Read the error {errors}.",
	},
	{
		kind: messages.StallDrivers, still: "the pool {source} has run nothing", impact: "all work that is given to that pool hangs",
		step: "Find out what the pool is busy with: a goroutine dump shows it.",
	},
	{
		kind: messages.StallStore, still: "this node has had no answer from {source}", impact: "work that needs those answers fails or waits",
		step: "Check whether other nodes get answers. If they do, this node's client has lost its connections or is deadlocked.",
	},
	{
		kind: messages.StallDispatcher, still: "the dispatcher {source} has run nothing", impact: "no actor on that dispatcher handles a message",
		step: "Look for a blocking call on the dispatcher's workers: a goroutine dump shows it.",
	},
	{
		kind: messages.StallActor, component: messages.KindActors, folder: "actors/", still: "an actor of {source} has not moved", impact: "whoever needs that actor waits",
		step: dumpStep,
	},
	{
		kind: messages.StallReconcile, component: messages.KindLeaseGroup, still: "a reconcile of {source} has not moved", impact: unowned,
		step: "Look in the service's log for a partition that does not stop or start.",
	},
	{
		kind: messages.StallSupervisor, component: messages.KindSupervisor, still: "the supervisor {source} has been silent", impact: notSupervised,
		step: "Look in the service's log for a run that hangs, or a loop that has ended.",
	},
	{kind: messages.StallJob, component: messages.KindJob, still: "a run of the job {source} has not moved", impact: notDone, step: dumpStep},
	{kind: messages.StallRoute, component: messages.KindRoutes, still: "a request to {source} has not moved", impact: "such requests hang", step: dumpStep},
	{
		kind: messages.StallListener, component: messages.KindListener, still: "the listener {source} has accepted no connection", impact: noNewClient,
		step: "Look in the service's log for a server that has ended, or has run out of file descriptors.", shownByComponent: true,
	},
	{kind: messages.StallKernel, component: messages.KindExecutor, still: "no command of {source} has finished", impact: "those commands hang", step: dumpStep},
	{kind: messages.StallMutex, component: messages.KindProcess, still: "a goroutine has been waiting on a mutex", impact: mutexHangs, step: waitSteps[messages.WaitLock]},
	{
		kind: messages.StallLoop, component: messages.KindLoop, folder: "loops/", still: "the loop {source} has not been running", impact: notDone,
		step: "Read the loop's last error {errors}.", shownByComponent: true,
	},
	{
		kind: messages.StallSchedule, component: messages.KindJob, still: "the job {source} has been overdue", impact: notDone,
		step: "Check that the job's scheduler still runs, and that no other node has taken the job over.", shownByComponent: true,
	},
	{
		kind: messages.StallSubscription, component: messages.KindSubscription, still: "a partition of the subscription {source} has not moved", impact: outOfDate,
		step: "Look in the service's log for a consumer that has stopped, or an entry that is retried without end.", shownByComponent: true,
	},
	{
		kind: messages.StallCondition, component: messages.KindCondition, still: "the condition {source} has been failing", impact: conditionImpact,
		step: conditionStep, shownByComponent: true,
	},
	{
		kind: messages.StallRuntime, still: "the health runtime's own actor {source} has not answered", impact: "its health report may be out of date",
		step: "Report this as a bug in nodehealth.",
	},
}

const dumpStep = "Find out what the work is waiting for: a goroutine dump shows it."

// waitSteps has the step for each end of a wait chain. None advises a deadline, since no stack shows whether a call has one.
var waitSteps = map[messages.Wait]string{
	messages.WaitLock:       "Find the goroutine that keeps the lock which {code} waits for.",
	messages.WaitChannel:    "Find out what {code} is waiting for, and why that does not come.",
	messages.WaitConnection: "Look for connections that are never given back, such as those of rows or transactions that were left open.",
	messages.WaitActor:      "Find out why the actor that {code} waits for does not answer.",
	messages.WaitDispatcher: "Look for a blocking call on the workers of the actor's dispatcher.",
	messages.WaitSupervisor: "Read the actor's panic {errors}.",
	messages.WaitNetwork:    "Check the server that {code} calls, and the network between.",
	messages.WaitDisk:       "Check the disk, the mount or the child process that {code} waits for.",
	messages.WaitSleep:      "Look in the service's log for what {code} keeps waiting or retrying for.",
	messages.WaitRunning:    "Look for an endless loop in {code}: a CPU profile shows it.",
}

// Blame is lower for the kind of stall that is the likelier cause of the other.
func Blame(kind messages.StallKind) int {
	return slices.IndexFunc(stallCatalogue, func(s stallWords) bool { return s.kind == kind })
}

func stallOfKind(kind messages.StallKind) stallWords {
	if i := Blame(kind); i >= 0 {
		return stallCatalogue[i]
	}
	return stallWords{still: "some work has not moved", step: dumpStep}
}

// StallStep says what to do first about a kind of stall. Like a [Remedy], it has placeholders.
func StallStep(kind messages.StallKind) string { return stallOfKind(kind).step }

// StillWork says that some work stands still, as a clause that "since" can follow.
func StillWork(kind messages.StallKind, source string) string {
	name := strconv.Quote(source)
	switch at := strings.LastIndex(source, " of "); {
	case kind == messages.StallKernel && source == "":
		return "no command in flight has finished"
	case kind == messages.StallRoute && at >= 0: // the route, and then its server
		name = strconv.Quote(source[:at]) + " of " + strconv.Quote(source[at+len(" of "):])
	}
	return strings.Replace(stallOfKind(kind).still, "{source}", name, 1)
}
