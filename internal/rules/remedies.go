package rules

import "github.com/nodehealth/nodehealth/messages"

// Remedy is one entry of the catalogue from which a diagnosis and the runbook are both made. Its texts have
// placeholders in braces, which a diagnosis fills in. They are for a reader who has never seen the manual, so they
// name no option and no field of the report.
type Remedy struct {
	Reason messages.Reason // empty for the reasons that hosts give their conditions
	Kind   messages.Kind   // empty if the remedy is the same for every kind that gives the reason
	Helps  messages.RestartHelps
	Step   string // what can be done now; whether to restart is said before it

	fix         string // what to change in the code afterwards
	rank        rank   // while the component is DEGRADED
	says        string // what is wrong, and since when
	impact      string // on a node that is still ready
	ofStillWork bool   // the trouble began when some work stopped
}

const (
	yes     = messages.RestartHelpsYes
	no      = messages.RestartHelpsNo
	unknown = messages.RestartHelpsUnknown

	detailSince = "{detail} {began}."

	callsFail       = "work that needs {store} fails or waits"
	outOfDate       = "what the subscription feeds is out of date"
	notSupervised   = "the supervisor's work is not getting done"
	notDone         = "that work is not getting done"
	unowned         = "some partitions may have nobody to serve them"
	noNewClient     = "no new client can connect to that listener"
	mutexHangs      = "whatever needs that mutex hangs"
	allSlow         = "all of its work may be slow"
	conditionImpact = "whatever depends on that condition may not work"

	conditionSays = "{it}, which the service sets itself, has not been met since {time}. {detail}"
	conditionStep = "Look in the service's log for what the condition waits for."
	outageStep    = "If other nodes have this too, bring {store} back. If not, check this node's network."
	stuckStep     = "Find out what {code} is waiting for. If that is a deadlock, a restart ends it."
	rollBack      = "If this began with a release, roll that back."
	breakTheCycle = "In the code, one actor of the cycle must ask without blocking, as with `ReenterAfter` or `PipeTo`."
)

// Remedies returns the catalogue of reasons. The caller must not change it.
func Remedies() []Remedy { return remedies }

var remedies = []Remedy{
	// The node
	{
		Reason: messages.ReasonFatal, Helps: yes, says: "{detail} That was at {time}.",
		Step: "Read the error {errors}.", fix: "If it follows one partition from node to node, check that partition's data. {stacks}",
	},
	{
		Reason: messages.ReasonNotRunning, Kind: messages.KindNode, Helps: unknown, says: "The node has been {state} since {time}.",
		Step: "If this lasts, see in the service's log what it waits for.",
	},
	{
		Reason: messages.ReasonNotWatched, Helps: unknown, says: "The health runtime has not been running since {time}, so nothing is known of the node.",
		Step: "Unless it is starting or shutting down, have the service call `Start`.",
	},
	{
		Reason: messages.ReasonMaintenance, Helps: no, rank: rankMinor, says: "{detail} That began at {time}.",
		Step: "Wait, or end the maintenance " + maintenancePhrase + ".",
	},
	{
		Reason: messages.ReasonStuck, Kind: messages.KindNode, Helps: unknown, says: "Stuck work has kept the node out of the load balancer since {time}.",
		Step: "See what liveness says.",
	},
	{
		Reason: messages.ReasonUnresponsive, Helps: unknown, rank: rankMinor, says: "The health runtime could not refresh {it} at {time}.",
		impact: "what its report shows of that may be old", Step: "Check whether the process is short of CPU.",
	},

	// Stores
	{
		Reason: messages.ReasonNeverConnected, Helps: no, says: "{store} has never answered. The node has been trying since {time}.", impact: callsFail,
		Step: "Read the error {errors}. Check the address, the credentials and the network.",
	},
	{
		Reason: messages.ReasonLostContact, Helps: no, says: "{store} has not answered since {time}.", impact: callsFail,
		Step: outageStep, fix: "The node recovers by itself afterwards.",
	},
	{
		Reason: messages.ReasonCallsFailing, Helps: no, says: "Calls to {store} have been failing since {time}, and now all of them fail.", impact: callsFail,
		Step: "Read the errors {errors}. Look for an outage, a quota, a full disk or a revoked grant.",
	},
	{
		Reason: messages.ReasonOperationFailing, Helps: no, says: "Calls to {store} have been failing since {time}, and it refuses {operations}.", impact: callsFail,
		Step: "Read the errors {errors}. Look for a full or read-only server, or a revoked grant.",
	},
	{
		Reason: messages.ReasonCallsWaiting, Helps: no, rank: rankStore, says: "Calls to {store} have been waiting {since}. {detail}", impact: callsFail,
		Step: "Check the load and the locks of {store}.",
	},
	{
		Reason: messages.ReasonOperationErrors, Helps: no, rank: rankStore, says: "{store} has returned only errors for {operations} {since}.", impact: callsFail,
		Step: "Read the errors {errors}. Look for a bad migration or release.",
	},
	{
		Reason: messages.ReasonRecentFailures, Helps: no, rank: rankStore, says: "{store} has been failing since {time}.", impact: callsFail,
		Step: "If this lasts, read the errors {errors}.",
	},
	{
		Reason: messages.ReasonMostlyFailing, Kind: messages.KindStore, Helps: no, rank: rankStore, says: "Calls to {store} have been failing since {time}. {detail}", impact: callsFail,
		Step: "If the failing hosts are unrelated, check this node's network, DNS and proxy.",
	},
	{
		Reason: messages.ReasonSlowProbe, Helps: unknown, rank: rankStore, says: "{store} has been slow to answer {since}.", impact: "work that needs {store} may be slow",
		Step: "Check the load of {store}, and the network.",
	},

	// Lease groups and topics
	{
		Reason: messages.ReasonNotRunning, Kind: messages.KindLeaseGroup, Helps: unknown, says: "The node has not been running {it} since {time}.",
		Step: "See in the service's log why the group is not started.",
	},
	{
		Reason: messages.ReasonLeaseStoreDown, Helps: no, says: "{store} has been down since {time}, so the node cannot keep its partitions of {it}.",
		Step: outageStep, fix: "Expect partitions to move afterwards.",
	},
	{
		Reason: messages.ReasonLeaseStoreFailing, Helps: no, rank: rankWork, says: "{store} has been failing or slow since {time}.",
		impact: "it may lose partitions of {it}", Step: "If this lasts, check the load of {store}, and the network.",
	},
	{
		Reason: messages.ReasonUnknown, Kind: messages.KindLeaseGroup, Helps: unknown, says: "{it} has had no lease store since {time}.",
		Step: "Have the service remove the group together with its store.",
	},
	{
		Reason: messages.ReasonOwnsNone, Helps: unknown, says: "The node has owned none of its partitions of {it} {since}.",
		Step: "Check whether another node keeps those partitions, and whether all nodes see the same members.",
	},
	{
		Reason: messages.ReasonHandoverOverdue, Helps: unknown, rank: rankFront, says: "Partitions of {it} have been waiting to change owner {since}.", impact: unowned,
		Step: "Check whether all nodes see the same members.", fix: "If the service assigns partitions itself, it must call `SetShare`.",
	},
	{
		Reason: messages.ReasonReconcileOverdue, Helps: unknown, rank: rankWork, says: "A reconcile of {it} has been running {since}.", impact: unowned,
		Step: "Check the lease store, and then what {code} is waiting for.",
	},
	{
		Reason: messages.ReasonRebalancing, Helps: no, rank: rankMinor, says: "The consumer group of {it} has been rebalancing since {time}.", impact: "it does not read that topic meanwhile",
		Step: "Wait. If this keeps returning, look for a consumer that restarts or polls too slowly.",
	},
	{
		Reason: messages.ReasonJoining, Helps: unknown, says: "The node has been trying to join {it} since {time}.", impact: "it does not read that topic",
		Step: "Read the errors {errors}. Check the brokers and the node's permissions.",
	},
	{
		Reason: messages.ReasonStopped, Helps: unknown, says: "The node has not been reading {it} since {time}.", impact: "the topic's messages wait",
		Step: "See in the service's log why the consumer ended.",
	},

	// Subscriptions
	{
		Reason: messages.ReasonStuck, Kind: messages.KindSubscription, Helps: unknown, rank: rankWork, says: "{it} has been stuck on {partitions} {since}.", impact: outOfDate,
		Step: "Look at the next entry of {partitions}, and at what its handler writes to.",
	},
	{
		Reason: messages.ReasonLagging, Helps: no, rank: rankMinor, says: "{it} has been lagging since {time}: {backlog}.", impact: outOfDate,
		Step: "Wait if it is catching up. Otherwise add nodes.", fix: "A faster handler helps too.",
	},
	{
		Reason: messages.ReasonParked, Helps: no, rank: rankMinor, says: "{it} has been setting aside entries that failed since {time}.", impact: "what the subscription feeds is incomplete",
		Step: "Find out why the handler refused those entries, and then replay them.",
	},
	{
		Reason: messages.ReasonPaused, Kind: messages.KindSubscription, Helps: no, rank: rankMinor, says: "The service has had {partitions} of {it} paused since {time}.", impact: outOfDate,
		Step: "Deal with the reason that the status page gives, and then resume.",
	},
	{
		Reason: messages.ReasonUnknown, Kind: messages.KindSubscription, Helps: unknown, rank: rankMinor, says: "The position of {it} has not been known since {time}.",
		impact: "nothing would tell if the subscription fell behind", Step: "If this lasts, read the errors {errors}.",
	},

	// Commands, actors, routes, jobs, listeners and loops
	{
		Reason: messages.ReasonSaturated, Helps: unknown, rank: rankFront, says: "The number of commands in flight has been near its limit since {time}.", impact: "commands may be slow or refused",
		Step: "Check for a slow database. Otherwise add nodes or shed load.",
	},
	{
		Reason: messages.ReasonContextStuck, Helps: unknown, rank: rankFront, ofStillWork: true, says: "No command of {context} has finished {since}.", impact: "those commands hang",
		Step: stuckStep,
	},
	{
		Reason: messages.ReasonMostlyFailing, Helps: unknown, rank: rankFront, says: detailSince, impact: "those callers get errors",
		Step: "Read the errors in the service's log. " + rollBack,
	},
	{
		Reason: messages.ReasonStuck, Kind: messages.KindActors, Helps: unknown, rank: rankWork, ofStillWork: true, says: "{actor} has been stuck {since}.", impact: "whoever needs that actor waits",
		Step: stuckStep,
	},
	{
		Reason: messages.ReasonCrashLoop, Helps: no, rank: rankWork, says: detailSince, impact: "that actor does no work",
		Step: "Read the panic {errors}. Repair the actor's data, or roll back.",
	},
	{
		Reason: messages.ReasonPanicked, Helps: no, rank: rankMinor, says: "{detail} The panics began at {time}.", impact: "what that actor was doing is lost",
		Step: "Read the panic {errors}. If one message keeps causing it, set that message aside.",
	},
	{
		Reason: messages.ReasonUnwatched, Helps: no, rank: rankMinor, says: detailSince, impact: "nothing would tell if that actor got stuck",
		Step: "Nothing is urgent. Have the service call `WatchSystem` before it spawns any actor.",
	},
	{
		Reason: messages.ReasonRequestCycle, Helps: no, rank: rankCycle, says: detailSince, impact: "those requests fail",
		Step: "Stop the requests that start the cycle, or roll back.", fix: breakTheCycle,
	},
	{
		Reason: messages.ReasonUnanswered, Helps: unknown, rank: rankFront, says: detailSince, impact: "whoever sends those requests times out",
		Step: "Check whether that actor is slow, or its node is down.", fix: "If not, look in its handler for a path that does not call `Respond`.",
	},
	{
		Reason: messages.ReasonDeadLetters, Helps: unknown, rank: rankFront, says: detailSince, impact: "those messages are lost",
		Step: "See in the service's log why {actor} stopped.", fix: "In the code, spawn it again, or have its senders `Watch` it.",
	},
	{
		Reason: messages.ReasonOverloaded, Kind: messages.KindActors, Helps: no, rank: rankWork, says: detailSince, impact: "the work of those actors is slow",
		Step: "Shed load, or add nodes.", fix: "In the code, spread the work over more actors, or make the handler faster.",
	},
	{
		Reason: messages.ReasonOverloaded, Kind: messages.KindLiveness, Helps: no, rank: rankWork, impact: "that work is slow",
		says: "The node is overloaded: work has been queueing for {queues} {since}, but is getting done.", Step: "Shed load, or add nodes.",
	},
	{Reason: messages.ReasonStuck, Kind: messages.KindRoutes, Helps: unknown, rank: rankFront, ofStillWork: true, says: detailSince, impact: "such requests hang", Step: stuckStep},
	{
		Reason: messages.ReasonStuck, Kind: messages.KindJob, Helps: unknown, rank: rankWork, ofStillWork: true, says: "A run of {it} has been stuck {since}.", impact: notDone,
		Step: stuckStep, fix: "If such runs are normal, have the job call `Progress`.",
	},
	{
		Reason: messages.ReasonRunOverdue, Kind: messages.KindJob, Helps: unknown, rank: rankWork, says: "{it} has been overdue since {time}. {detail}", impact: notDone,
		Step: "Check the job's scheduler, and its latest run.",
	},
	{Reason: messages.ReasonJobFailed, Helps: unknown, rank: rankMinor, says: "{it} has been failing since {time}.", impact: notDone, Step: "Read the error {errors}."},
	{
		Reason: messages.ReasonNotAccepting, Helps: unknown, rank: rankWork, ofStillWork: true, says: "{it} has accepted no connection {since}.", impact: noNewClient,
		Step: "See in the service's log why its server has ended or is stuck.",
	},
	{
		Reason: messages.ReasonLoopEnded, Helps: unknown, rank: rankWork, says: "{it} ended at {time}, and has not been started again.", impact: notDone,
		Step: "Read the loop's last error {errors}.", fix: "In the code, have the loop reconnect by itself.",
	},

	// Supervisors
	{
		Reason: messages.ReasonRunOverdue, Kind: messages.KindSupervisor, Helps: unknown, ofStillWork: true, says: "{it} has been silent {since}. {detail}", impact: notSupervised,
		Step: "See in the service's log whether a run hangs or the loop has ended.",
	},
	{Reason: messages.ReasonTaskOverdue, Helps: unknown, ofStillWork: true, says: "{it} has had no progress from {tasks} {since}.", impact: notSupervised, Step: stuckStep},
	{
		Reason: messages.ReasonRunsFailing, Helps: unknown, says: "{it} has been failing {since}. {detail}", impact: notSupervised,
		Step: "Read the errors {errors}. Check the brokers and the configuration.",
	},
	{
		Reason: messages.ReasonTasksFailing, Helps: unknown, says: "The tasks of {it} have been failing {since}.", impact: notSupervised,
		Step: "Read the errors {errors}. Check the input, and what the tasks write to.",
	},
	{Reason: messages.ReasonNeverRan, Helps: no, says: "The node has been waiting since {time} for a run of {it} to succeed.", Step: "If this lasts, read the errors {errors}."},
	{
		Reason: messages.ReasonRetrying, Helps: unknown, rank: rankMinor, says: "{it} has been retrying a failed run since {time}.", impact: "the supervisor's work is late",
		Step: "If this lasts, read the errors {errors}.",
	},

	// Conditions
	{Reason: messages.ReasonUnmet, Helps: unknown, rank: rankWork, says: conditionSays, impact: conditionImpact, Step: conditionStep},
	{
		Reason: messages.ReasonUnknown, Kind: messages.KindCondition, Helps: unknown, says: "The service added {it} at {time}, and has not said yet whether it is met.",
		impact: conditionImpact, Step: "If this lasts, see in the service's log what it waits for.",
	},
	{Reason: messages.ReasonCheckFailed, Helps: unknown, says: "The check of {it} has been failing since {time}.", impact: conditionImpact, Step: "Read the error {errors}."},

	// The process
	{
		Reason: messages.ReasonPaused, Kind: messages.KindProcess, Helps: no, rank: rankPast, says: "The whole process was paused for {pause}, until {time}. It runs again.",
		Step: "If it happens again, look for a frozen container, a moved virtual machine or swapping.",
	},
	{
		Reason: messages.ReasonStarved, Helps: unknown, rank: rankMinor, says: "The process has been short of CPU since {time}.", impact: allSlow,
		Step: "Check the CPU limit, and take a CPU profile.",
	},
	{
		Reason: messages.ReasonMemoryPressure, Helps: unknown, rank: rankWork, says: "The heap has been near Go's memory limit since {time}.", impact: allSlow,
		Step: "Take a heap profile, and then raise `GOMEMLIMIT`.",
	},
	{
		Reason: messages.ReasonDescriptorsLow, Helps: unknown, rank: rankWork, says: "The process has been short of file descriptors since {time}.", impact: "it may soon be unable to open a connection",
		Step: "See which files and sockets are open, and raise the limit.", fix: "If their number only rises, look for bodies, rows or files that are never closed.",
	},
	{
		Reason: messages.ReasonMemoryLow, Helps: unknown, rank: rankWork, says: "The process has been near its container's memory limit since {time}.", impact: "it may soon be killed for lack of memory",
		Step: "Take a heap profile. Raise the limit, or set `GOMEMLIMIT` below it.",
	},
	{Reason: messages.ReasonStuck, Kind: messages.KindProcess, Helps: unknown, rank: rankFront, ofStillWork: true, says: detailSince, impact: mutexHangs, Step: stuckStep},
	{
		Reason: messages.ReasonGoroutinesGrowing, Helps: unknown, rank: rankMinor, says: detailSince, impact: "its memory grows with them",
		Step: "Check whether connections have risen as steadily. If not, goroutines leak.", fix: "Give their wait a way to end.",
	},

	// Peers
	{
		Reason: messages.ReasonDuplicateID, Helps: no, rank: rankWork, says: detailSince, impact: "nodes with one id cannot take turns, and may all restart together",
		Step: "Give each node its own id, such as its pod's name.",
	},
	{
		Reason: messages.ReasonIsolated, Helps: unknown, rank: rankWork, says: "The node has been cut off from its peers since {time}. {detail}",
		impact: "requests that pass between nodes may fail",
		Step:   "Check that the peers run, share one key, and can use the gossip port over UDP and TCP.",
	},
	{
		Reason: messages.ReasonFailsHere, Helps: unknown, rank: rankSymptom, says: detailSince, impact: "some of its work fails or waits",
		Step: "Check this node's network, DNS and credentials, or move the node to another machine.",
	},
	{
		Reason: messages.ReasonPeerUnreachable, Helps: no, rank: rankMinor, says: detailSince, impact: "requests that are passed there may fail",
		Step: "Check whether that peer runs, and the network between.",
	},

	// Liveness. A diagnosis of these goes by what the work waits for, so only the runbook has most of their steps.
	{Reason: messages.ReasonStalled, Helps: yes, Step: "Let the node be restarted, and then read the post-mortem."},
	{Reason: messages.ReasonPutOff, Helps: unknown, Step: "The diagnosis says why. If a restart did not help, roll back."},
	{Reason: messages.ReasonSuspected, Helps: unknown, Step: "The diagnosis gives the line, and when liveness fails."},
	{Reason: messages.ReasonUnclear, Helps: unknown, Step: "Check the server or disk at the end of the wait chain."},
	{Reason: messages.ReasonHeld, Helps: no, Step: "Check {heldBy}: the work cannot go on without it."},
}

// hostsOwn is for a reason that a host has given its condition.
var hostsOwn = Remedy{Helps: unknown, rank: rankWork, says: conditionSays, impact: conditionImpact, Step: conditionStep}

// answersAgain is for a store whose trouble has ended.
var answersAgain = Remedy{
	Helps: no, says: "{store} answers again. It had failures from {time} until {recovered}, and its errors have cleared.",
	Step: "Nothing needs doing: this warning clears by itself.",
}

func remedyFor(kind messages.Kind, reason messages.Reason) Remedy {
	// A host may give its condition a reason that is spelled like one of the runtime's own.
	isRuntimes := kind != messages.KindCondition || reason == messages.ReasonUnmet || reason == messages.ReasonCheckFailed || reason == messages.ReasonUnresponsive
	for _, r := range remedies {
		if r.Reason == reason && (r.Kind == kind || r.Kind == "" && isRuntimes) {
			return r
		}
	}
	return hostsOwn
}
