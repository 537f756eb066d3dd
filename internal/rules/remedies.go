package rules

import "github.com/nodehealth/nodehealth/messages"

// Remedy is one entry of the catalogue from which a diagnosis and the runbook are both made. Its texts have
// words in braces, which a diagnosis fills in.
type Remedy struct {
	Reason messages.Reason // none for the reasons that hosts give their conditions
	Kind   messages.Kind   // none if it is the same for all that give the reason
	Helps  messages.RestartHelps
	Step   string

	rank   rank   // while the component is DEGRADED
	says   string // what is wrong, and since when
	impact string // on a node that is still ready
}

const (
	yes     = messages.RestartHelpsYes
	no      = messages.RestartHelpsNo
	unknown = messages.RestartHelpsUnknown

	readErrors = "`nodehealth errors URL {path}`"

	callsFail    = "work that needs {name} fails or waits"
	outOfDate    = "what {name} feeds is out of date"
	notIngested  = "what {name} supervises is not getting done"
	unowned      = "some partitions of {name} may have nobody to serve them"
	nothingIsDue = "that may harm nobody"
)

// Remedies returns the catalogue, but for the stalls. The caller must not change it.
func Remedies() []Remedy { return remedies }

var remedies = []Remedy{
	// The node
	{
		Reason: messages.ReasonFatal, Helps: yes, says: "{detail} That was at {since}.",
		Step: "Restart the node, since nothing else clears it. `nodehealth postmortem` has the error and the stack. If it follows a partition from node to node, look at that partition's data.",
	},
	{
		Reason: messages.ReasonNotRunning, Kind: messages.KindNode, Helps: unknown, says: "The node has been {state} since {since}.",
		Step: "Nothing, while it starts or drains. If it stays {state}, see in the host's log what it waits for, and that the host calls `SetState`.",
	},
	{
		Reason: messages.ReasonNotWatched, Helps: unknown, says: "The health runtime has not been running since {since}.",
		Step: "Fix the host: it has not called `Start`, or has called `Close` and runs on.",
	},
	{
		Reason: messages.ReasonMaintenance, Helps: no, rank: rankMinor, says: "{detail} That began at {since}.", impact: nothingIsDue,
		Step: "Nothing: it ends by itself. `nodehealth maintenance URL --end` ends it early.",
	},
	{
		Reason: messages.ReasonStuck, Kind: messages.KindNode, Helps: unknown, says: "A stall has kept the node out of the balancer since {since}.",
		Step: "See the stall, under `liveness`.",
	},
	{
		Reason: messages.ReasonUnresponsive, Helps: unknown, rank: rankMinor, says: "The health runtime's actor for {path} did not answer at {since}.",
		impact: "what is shown of {path} may be old",
		Step:   "Check the CPU: the process is overloaded, or the runtime has a bug. If it lasts, the stall `runtime` follows.",
	},

	// Stores
	{
		Reason: messages.ReasonNeverConnected, Helps: no, says: "The store {name} has never answered, since {since}.", impact: callsFail,
		Step: "Check the address of {name}, the credentials, TLS and the network policy. " + readErrors + " says how it fails.",
	},
	{
		Reason: messages.ReasonLostContact, Helps: no, says: "The store {name} has not answered since {since}.", impact: callsFail,
		Step: "If `nodehealth fleet` shows it on every node, bring {name} back; if on one, check that node's network. Each node recovers by itself once {name} answers.",
	},
	{
		Reason: messages.ReasonCallsFailing, Helps: no, says: "Every call to the store {name} has failed since {since}.", impact: callsFail,
		Step: "Find out why {name} refuses {operations}: " + readErrors + ". Of a service, look for an outage or a quota. Of a database, look for a full disk, a read-only server, a revoked grant or a leaked pool, though its probe passes.",
	},
	{
		Reason: messages.ReasonOperationFailing, Helps: no, says: "The store {name} has been refusing {operations} since {since}.", impact: callsFail,
		Step: "Find out why {name} refuses {operations}: " + readErrors + ". Look for a full or read-only store, or a revoked grant. Other operations may still work.",
	},
	{
		Reason: messages.ReasonCallsWaiting, Helps: no, rank: rankStore, says: "Calls to {name} have been waiting since {since}. {detail}", impact: callsFail,
		Step: "End what the calls wait for, on the side of {name}. If its client has no timeout, give it one.",
	},
	{
		Reason: messages.ReasonOperationErrors, Helps: no, rank: rankStore, says: "The store {name} has returned only errors for {operations} since {since}.", impact: callsFail,
		Step: "Read them with " + readErrors + ". Look for a bad migration, a revoked grant, or a release that sends a bad query.",
	},
	{
		Reason: messages.ReasonRecentFailures, Helps: no, rank: rankStore, says: "Calls or probes of the store {name} have been failing since {since}.", impact: callsFail,
		Step: "Nothing, if it clears after `failureWindow`. If it lasts, " + readErrors + " says what fails while the rest works, such as appends to a database that turned read-only.",
	},
	{
		Reason: messages.ReasonMostlyFailing, Kind: messages.KindStore, Helps: no, rank: rankStore, says: "Most calls of the client {name} have been failing since {since}. {detail}", impact: callsFail,
		Step: "See `failingHosts` in the details of {name}. If the hosts have nothing in common, check this node's network, its DNS and its proxy.",
	},
	{
		Reason: messages.ReasonSlowProbe, Helps: unknown, rank: rankStore, says: "The store {name} has been slow to answer its probe since {since}.", impact: "work that needs {name} may be slow",
		Step: "Check the load and the locks of {name}, and the way to it. `lost_contact` may follow.",
	},

	// Lease groups and topics
	{
		Reason: messages.ReasonNotRunning, Kind: messages.KindLeaseGroup, Helps: unknown, says: "The node has not been running the lease group {name} since {since}.",
		Step: "Find out from the host's log why it has not started {name}.",
	},
	{
		Reason: messages.ReasonLeaseStoreDown, Helps: no, says: "The lease store {leaseStore}, of the group {name}, has been DOWN since {since}.",
		Step: "If `nodehealth fleet` shows it on every node, bring {leaseStore} back; if on one, check that node's network. Leases lapse meanwhile, so expect a handover.",
	},
	{
		Reason: messages.ReasonLeaseStoreFailing, Helps: no, rank: rankWork, says: "The lease store {leaseStore}, of the group {name}, has been failing or slow since {since}.",
		impact: "a renewal that fails can cost it a lease",
		Step:   "Nothing, if it clears after `failureWindow`. If it lasts, check the load of {leaseStore}, and the way to it.",
	},
	{
		Reason: messages.ReasonUnknown, Kind: messages.KindLeaseGroup, Helps: unknown, says: "The lease group {name} has had no lease store since {since}.",
		Step: "Fix the host: it has removed the store, and kept the group.",
	},
	{
		Reason: messages.ReasonOwnsNone, Helps: unknown, says: "The node has been unable to take its share of {name} since before {since}.",
		Step: "Another node holds on to these partitions of {name}, or this one cannot take them. `nodehealth fleet` names those with no owner; compare `members` across nodes.",
	},
	{
		Reason: messages.ReasonHandoverOverdue, Helps: unknown, rank: rankFront, says: "A handover in {name} has been overdue since {since}.", impact: unowned,
		Step: "Compare `owned` of {name} with `share`, and `members` across nodes. If it never clears and the host has its own assignor, the host must call `SetShare`.",
	},
	{
		Reason: messages.ReasonReconcileOverdue, Helps: unknown, rank: rankWork, says: "A reconcile of {name} has been overdue since {since}.", impact: unowned,
		Step: "Check the stores first, since a reconcile waits on them. If they answer, look at {line}. The stall `reconcile` follows.",
	},
	{
		Reason: messages.ReasonRebalancing, Helps: no, rank: rankMinor, says: "The consumer group of the topic {name} has been rebalancing since {since}.", impact: "{name} is not read meanwhile",
		Step: "Nothing, when nodes come and go. If it keeps returning, look for a reader of {name} that restarts or polls too slowly.",
	},
	{
		Reason: messages.ReasonJoining, Helps: unknown, says: "The node has been trying to join the topic {name} since {since}.", impact: "it does not read {name}",
		Step: "Check the brokers, that {name} exists, and the node's right to read it. " + readErrors + " says how joining fails.",
	},
	{
		Reason: messages.ReasonStopped, Helps: unknown, says: "The node has not been reading the topic {name} since {since}.", impact: "it does not read {name}",
		Step: "Nothing, in a drain. Otherwise the host's consumer of {name} has ended, and its log says why.",
	},

	// Subscriptions
	{
		Reason: messages.ReasonStuck, Kind: messages.KindSubscription, Helps: unknown, rank: rankWork, says: "The subscription {name} has been stuck on {partitions} since {since}.", impact: outOfDate,
		Step: "Look at the next entry of {partitions} of {name}, and at the store that its handler writes to.",
	},
	{
		Reason: messages.ReasonLagging, Helps: no, rank: rankMinor, says: "The subscription {name} has been lagging since {since}.", impact: outOfDate,
		Step: "Read the `trend` of {name}. With `catching_up`, wait for `catchUpSeconds`. With `falling_behind`, speed its handler up or add nodes.",
	},
	{
		Reason: messages.ReasonParked, Helps: no, rank: rankMinor, says: "The subscription {name} has been parking entries since {since}.", impact: "what {name} feeds is incomplete",
		Step: "Find out why the handler of {name} refused them, fix that, and replay them.",
	},
	{
		Reason: messages.ReasonPaused, Kind: messages.KindSubscription, Helps: no, rank: rankMinor, says: "The host has had {partitions} of the subscription {name} paused since {since}.", impact: outOfDate,
		Step: "The detail `paused` of {name} has the host's reason. Deal with that, and resume {partitions}.",
	},
	{
		Reason: messages.ReasonUnknown, Kind: messages.KindSubscription, Helps: unknown, rank: rankMinor, says: "The position of the subscription {name} has not been known since {since}.",
		impact: "nothing would tell if {name} fell behind",
		Step:   "Nothing, until the first sample. After that, " + readErrors + " says why the read fails; the subscription itself may be fine.",
	},

	// Commands, actors, routes, jobs and listeners
	{
		Reason: messages.ReasonSaturated, Helps: unknown, rank: rankFront, says: "Commands in flight have been near their limit since {since}.", impact: "commands may be slow or refused",
		Step: "If a store is slow, start there. Otherwise add nodes or shed load. The detail `contexts` shows where the commands are.",
	},
	{
		Reason: messages.ReasonContextStuck, Helps: unknown, rank: rankFront, says: "The context {context} has been stuck since {since}.", impact: "the commands of {context} hang",
		Step: "Check the stores of {context}, and then {line}. Unless it is critical, liveness passes while other contexts finish commands, so restart the node yourself if it is deadlocked.",
	},
	{
		Reason: messages.ReasonMostlyFailing, Helps: unknown, rank: rankFront, says: "{detail} That has been so in {path} since {since}.", impact: "those callers get errors",
		Step: "Read the failures with " + readErrors + ", or in the host's log. If they began with a release, roll that back.",
	},
	{
		Reason: messages.ReasonStuck, Kind: messages.KindActors, Helps: unknown, rank: rankWork, says: "The actor {actor}, of {name}, has been stuck since {since}.", impact: "whoever needs {actor} waits",
		Step: "Look at {line}. Unless {name} is critical, liveness does not fail for it, so restart the node yourself if it is deadlocked.",
	},
	{
		Reason: messages.ReasonCrashLoop, Helps: no, rank: rankWork, says: "{detail} That has been so in {name} since {since}.", impact: "that actor does no work",
		Step: "Read the panic with " + readErrors + ". The actor would start into the same panic, so mend its state or roll back. One in `givenUp` shows until it is spawned again or the host calls `Dismiss`.",
	},
	{
		Reason: messages.ReasonPanicked, Helps: no, rank: rankMinor, says: "{detail} Actors of {name} have been panicking since {since}.", impact: "what that actor was doing is lost",
		Step: "Read the panic with " + readErrors + ". If `restarts` keeps rising, one message is being sent again and again: set it aside.",
	},
	{
		Reason: messages.ReasonUnwatched, Helps: no, rank: rankMinor, says: "{detail} That has been so in {name} since {since}.", impact: "a stall of that actor would be missed",
		Step: "Fix the host. Call `WatchSystem` before any actor is spawned, and spawn from `system.Root`. With `Watch`, pass a mailbox as `Watch(actors.WrapMailbox(...))`.",
	},
	{
		Reason: messages.ReasonRequestCycle, Helps: no, rank: rankCycle, says: "{detail} That has been so since {since}.", impact: "those requests fail",
		Step: "Fix the host: one actor of the cycle must not block on its request. Use `ReenterAfter` or `PipeTo` there. If it began with a release, roll that back.",
	},
	{
		Reason: messages.ReasonUnanswered, Helps: unknown, rank: rankFront, says: "{detail} That has been so since {since}.", impact: "whoever asks {actor} times out",
		Step: "Look for a path through the handler of that message which does not call `Respond`, and for a timeout that is shorter than the work. If {actor} is on another node, ask that node.",
	},
	{
		Reason: messages.ReasonDeadLetters, Helps: unknown, rank: rankFront, says: "{detail} That has been so since {since}.", impact: "those messages are lost",
		Step: "Find out why {actor} stopped. Spawn it again, or have its senders `Watch` it and drop its PID when it stops.",
	},
	{
		Reason: messages.ReasonOverloaded, Kind: messages.KindActors, Helps: no, rank: rankWork, says: "{detail} That has been so in {name} since {since}.", impact: "the work of {name} is slow",
		Step: "Spread the work of {name} over more actors or workers, make its handler faster, or shed load. A restart would only lose the queue.",
	},
	{
		Reason: messages.ReasonOverloaded, Kind: messages.KindLiveness, Helps: no, rank: rankWork, says: "The queue of {queue} has been long since {since}, and still gives out work.", impact: "work is slow",
		Step: "Add nodes, give {queue} more workers, or shed load. A restart would only lose the queue.",
	},
	{
		Reason: messages.ReasonStuck, Kind: messages.KindRoutes, Helps: unknown, rank: rankFront, says: "{detail} That has been so in {name} since {since}.", impact: "such requests hang",
		Step: "Look at {line}, for a lock that is never released or a wait that ignores the request's context.",
	},
	{
		Reason: messages.ReasonStuck, Kind: messages.KindJob, Helps: unknown, rank: rankWork, says: "A run of the job {name} has been stuck since {since}.", impact: "the work of {name} is not getting done",
		Step: "Look at {line}. If such runs are normal, have {name} report its progress.",
	},
	{
		Reason: messages.ReasonRunOverdue, Kind: messages.KindJob, Helps: unknown, rank: rankWork, says: "The job {name} has been overdue since {since}.", impact: "the work of {name} is not getting done",
		Step: "Look at what schedules {name}. If {name} has run before and is critical, the stall `schedule` follows.",
	},
	{
		Reason: messages.ReasonJobFailed, Helps: unknown, rank: rankMinor, says: "The job {name} has been failing since {since}.", impact: "the work of {name} is not getting done",
		Step: "Read the error with " + readErrors + ". It clears at the next run that succeeds.",
	},
	{
		Reason: messages.ReasonNotAccepting, Helps: unknown, rank: rankWork, says: "The listener {name} has not been accepting connections since {since}.", impact: "no new client can reach {name}",
		Step: "The loop of the server on {name} has ended or is stuck: its log, or " + readErrors + ", says why. The stall `listener` follows.",
	},
	{
		Reason: messages.ReasonLoopEnded, Helps: unknown, rank: rankWork, says: "The loop {name} has not been running since {since}.", impact: "the work of {name} is not getting done",
		Step: "Read why {name} ended with " + readErrors + ". Unless the host runs the loop again, the stall `loop` follows.",
	},

	// Supervisors
	{
		Reason: messages.ReasonRunOverdue, Kind: messages.KindSupervisor, Helps: unknown, says: "The supervisor {name} has been overdue since {since}. {detail}", impact: notIngested,
		Step: "If a run hangs, look at {line}, and give its calls deadlines. If none is under way, the loop has stopped. Unless {name} is critical, liveness does not fail for it, so restart the node yourself.",
	},
	{
		Reason: messages.ReasonTaskOverdue, Helps: unknown, says: "The supervisor {name} has had no progress from {tasks} since before {since}.", impact: notIngested,
		Step: "Look at {line}. Give the calls of {tasks} deadlines, and have it report the polls that find nothing.",
	},
	{
		Reason: messages.ReasonRunsFailing, Helps: unknown, says: "The supervisor {name} has been failing since {since}. {detail}", impact: notIngested,
		Step: readErrors + " says why. If the stream was never reached, check the configuration; if it was lost, the brokers. With `needsOperator`, retries will not help either.",
	},
	{
		Reason: messages.ReasonTasksFailing, Helps: unknown, says: "The tasks of the supervisor {name} have been failing since {since}.", impact: notIngested,
		Step: "`nodehealth errors URL {name}` groups the failures by kind. Look at the input, and at the store that the tasks write to.",
	},
	{
		Reason: messages.ReasonNeverRan, Helps: no, says: "The supervisor {name} has had no clean run, since {since}.",
		Step: "Nothing, just after a start. If it lasts, " + readErrors + " says why no run succeeds.",
	},
	{
		Reason: messages.ReasonRetrying, Helps: unknown, rank: rankMinor, says: "The supervisor {name} has been retrying since {since}.", impact: "what {name} supervises is late",
		Step: "Nothing yet. If the runs of {name} go on failing, `runs_failing` follows.",
	},

	// Conditions
	{
		Reason: messages.ReasonUnmet, Helps: unknown, rank: rankWork, says: conditionSays, impact: conditionImpact, Step: conditionStep,
	},
	{
		Reason: messages.ReasonUnknown, Kind: messages.KindCondition, Helps: unknown, says: conditionSays, impact: conditionImpact,
		Step: "The host has to set {name}. If that takes long, its log says what it waits for.",
	},
	{
		Reason: messages.ReasonCheckFailed, Helps: unknown, says: "The check of the condition {name} has been failing since {since}.", impact: conditionImpact,
		Step: "Read the error with " + readErrors + ". What the check looks at may be fine; the check could not tell.",
	},

	// The process
	{
		Reason: messages.ReasonPaused, Kind: messages.KindProcess, Helps: no, rank: rankPast, says: "The whole process was paused until {since}, and runs again.", impact: "what it was asked meanwhile was late",
		Step: "If it happens again, look for a frozen container, a moved virtual machine, swapping or a debugger.",
	},
	{
		Reason: messages.ReasonStarved, Helps: unknown, rank: rankMinor, says: "The process has been short of CPU since {since}.", impact: "all that it does may be slow",
		Step: "Check CPU throttling and limits, and take a CPU profile to find a busy loop.",
	},
	{
		Reason: messages.ReasonMemoryPressure, Helps: unknown, rank: rankWork, says: "The heap has been near `GOMEMLIMIT` since {since}.", impact: "all that it does may be slow",
		Step: "Take a heap profile before the process is killed, or raise the limit.",
	},
	{
		Reason: messages.ReasonDescriptorsLow, Helps: unknown, rank: rankWork, says: "The process has been short of file descriptors since {since}.", impact: "it may soon be unable to open a connection",
		Step: "Compare `descriptors` with `descriptorLimit`, and list `/proc/PID/fd`. If it only rises, look for bodies, rows or files that are never closed. If it follows the load, raise the limit.",
	},
	{
		Reason: messages.ReasonMemoryLow, Helps: unknown, rank: rankWork, says: "The process's cgroup has been near its memory limit since {since}.", impact: "the kernel may soon kill it",
		Step: "Take a heap profile now. Set `GOMEMLIMIT` below nine tenths of `memoryLimitBytes`, and remember that a tmpfs and other processes in the cgroup count too.",
	},
	{
		Reason: messages.ReasonStuck, Kind: messages.KindProcess, Helps: unknown, rank: rankFront, says: "The process has had stuck goroutines since before {since}. {detail}",
		impact: "whatever needs that mutex hangs",
		Step:   "Look at {line} for a mutex that is never released. Unless the process is critical, liveness does not fail for it, so restart the node yourself if it is deadlocked.",
	},
	{
		Reason: messages.ReasonGoroutinesGrowing, Helps: unknown, rank: rankMinor, says: "The process has seemed to leak since {since}. {detail}", impact: "its memory grows with them",
		Step: "Give the wait at `pileUp` a way to end. If it is where connections are served, and those have risen as steadily, nothing leaks.",
	},

	// Peers
	{
		Reason: messages.ReasonDuplicateID, Helps: no, rank: rankWork, says: "{detail} That has been so since {since}.",
		impact: "nodes with one id cannot take turns, and may all restart together",
		Step:   "Give each node an id of its own in `actors.New`, such as the name of its pod or its host.",
	},
	{
		Reason: messages.ReasonIsolated, Helps: unknown, rank: rankWork, says: "The node has been cut off from its peers since {since}. {detail}",
		impact: "requests that pass between nodes may fail, and it decides on restarts alone",
		Step:   "Check this node's network, any policy on the gossip's port for both UDP and TCP, and that all have one key. " + readErrors + " says why joining fails.",
	},
	{
		Reason: messages.ReasonFailsHere, Helps: unknown, rank: rankSymptom, says: "{detail} That has been so since {since}.", impact: "work that needs that store fails or waits",
		Step: "Leave the store alone. Check this node's route to it, its DNS, its credentials and its connections, or move it to another machine.",
	},
	{
		Reason: messages.ReasonPeerUnreachable, Helps: no, rank: rankMinor, says: "{detail} That has been so since {since}.", impact: "requests that are passed there may fail",
		Step: "Ask that peer with `nodehealth status`. If it says `isolated`, mend the network between them. If it was killed for good, this clears when another node joins, or after an hour.",
	},

	// Liveness. The step of the stall's kind comes before each of these.
	{
		Reason: messages.ReasonStalled, Helps: yes,
		Step: "Let the node be restarted. `nodehealth postmortem` keeps the stacks.",
	},
	{
		Reason: messages.ReasonPutOff, Helps: yes,
		Step: "If a restart has been tried and did not help, roll back, or set the bad message aside. Otherwise restart the node yourself, or wait for its turn.",
	},
	{
		Reason: messages.ReasonSuspected, Helps: unknown,
		Step: "Liveness fails if the work stays still for the rest of `stallTimeout`. If such work is normal, raise that.",
	},
	{
		Reason: messages.ReasonUnclear, Helps: unknown,
		Step: "Find out what is on the other end of the wait at {line}. Give the call a deadline, and declare that dependency as a store.",
	},
	{
		Reason: messages.ReasonHeld, Helps: no,
		Step: "Mend {stores}. The node stays live on purpose; if the work is still stuck after that, its clock goes on.",
	},
}

const (
	conditionSays   = "The condition {name} has been {status} since {since}. {detail}"
	conditionImpact = "what depends on {name} may not work"
	conditionStep   = "{name} is the host's own condition: its message, and the host's log, say what it waits for."
)

// hostsOwn is for a reason that a host has given its condition.
var hostsOwn = Remedy{Helps: unknown, rank: rankWork, says: conditionSays, impact: conditionImpact, Step: conditionStep}

// answersAgain is for a store whose failures have ended.
var answersAgain = Remedy{
	Helps: no, rank: rankPast, says: "The store {store} answers, and still shows as DEGRADED for failures that it has had since {since}.",
	Step: "Nothing: it clears after `failureWindow`. If it does not, " + readErrors + " says what fails now and then.",
}

func remedyFor(kind messages.Kind, reason messages.Reason) Remedy {
	for _, r := range remedies {
		if r.Reason == reason && (r.Kind == kind || r.Kind == "" && gives(kind, reason)) {
			return r
		}
	}
	return hostsOwn
}

// gives tells the runtime's reasons from a host's that happen to be spelled alike.
func gives(kind messages.Kind, reason messages.Reason) bool {
	return kind != messages.KindCondition || reason == messages.ReasonUnmet || reason == messages.ReasonCheckFailed || reason == messages.ReasonUnresponsive
}

// StallStep says where to look for a kind of stall, and is part of the same catalogue.
func StallStep(kind messages.StallKind) string {
	switch kind {
	case messages.StallDispatcher:
		return "Look at {line} for a blocking call on the workers of {source}."
	case messages.StallDrivers:
		return "Look at {line} for connections of {source} that are never given back, and for calls with no deadline."
	case messages.StallReconcile:
		return "Look at {line} for a partition of {source} that does not stop or start, or a path that never reports the end."
	case messages.StallKernel:
		return "Look at {line} for a lock that all commands take, or a `Begin` with no `End`."
	case messages.StallActor:
		return "Look at {line} for a lock that is never released, or two actors that wait for each other."
	case messages.StallSupervisor:
		return "Look at {line} for a run of {source} that hangs, or a loop that has ended."
	case messages.StallCondition:
		return "Read the message of the condition {source}."
	case messages.StallRestart:
		return "Read the error that was marked `NeedsRestart`: `nodehealth errors URL {source}`."
	case messages.StallStore:
		return "Look at {line} for a lock that is never released, a pool that has lost its connections, or a connection to {source} that has died."
	case messages.StallRoute:
		return "Look at {line} for a lock that is never released, or a wait that ignores the request's context."
	case messages.StallJob:
		return "Look at {line} for a lock or a channel that a run of {source} waits on."
	case messages.StallListener:
		return "Look for a server on {source} that returned an error which nobody read, or for file descriptors that ran out."
	case messages.StallLoop:
		return "Read why the loop ended: `nodehealth errors URL loops/{source}`. Have the loop reconnect by itself."
	case messages.StallSchedule:
		return "Look for a scheduler of {source} that has died, or a schedule that was lost. If another node may take the job over, add it with `NotCritical()`."
	case messages.StallSubscription:
		return "Look for a consumer of {source} that has stopped reading a partition, or for an entry that its handler retries without end."
	case messages.StallMutex:
		return "Look at {line} for a mutex that is never released, or two that are taken in opposite orders."
	default:
		return "This is a bug in nodehealth: report it, with the post-mortem."
	}
}
