package messages

import "slices"

// Reason is a stable code for why a component is not Up. Later releases may add reasons, and a host's conditions can
// give their own.
type Reason string

// The reasons that the runtime gives. [Reasons] says what each means and where it appears.
const (
	ReasonFatal             Reason = "fatal"
	ReasonNotRunning        Reason = "not_running"
	ReasonNotWatched        Reason = "not_watched"
	ReasonNeverConnected    Reason = "never_connected"
	ReasonLostContact       Reason = "lost_contact"
	ReasonCallsFailing      Reason = "calls_failing"
	ReasonRecentFailures    Reason = "recent_failures"
	ReasonSlowProbe         Reason = "slow_probe"
	ReasonLeaseStoreDown    Reason = "lease_store_down"
	ReasonOwnsNone          Reason = "owns_none"
	ReasonHandoverOverdue   Reason = "handover_overdue"
	ReasonReconcileOverdue  Reason = "reconcile_overdue"
	ReasonLeaseStoreFailing Reason = "lease_store_failing"
	ReasonRebalancing       Reason = "rebalancing"
	ReasonJoining           Reason = "joining"
	ReasonStopped           Reason = "stopped"
	ReasonPaused            Reason = "paused"
	ReasonUnknown           Reason = "unknown"
	ReasonStuck             Reason = "stuck"
	ReasonLagging           Reason = "lagging"
	ReasonParked            Reason = "parked"
	ReasonSaturated         Reason = "saturated"
	ReasonContextStuck      Reason = "context_stuck"
	ReasonStalled           Reason = "stalled"
	ReasonHeld              Reason = "held"
	ReasonSuspected         Reason = "suspected"
	ReasonPanicked          Reason = "panicked"
	ReasonUnmet             Reason = "unmet"
	ReasonCheckFailed       Reason = "check_failed"
	ReasonStarved           Reason = "starved"
	ReasonMemoryPressure    Reason = "memory_pressure"
	ReasonRunOverdue        Reason = "run_overdue"
	ReasonRunsFailing       Reason = "runs_failing"
	ReasonTasksFailing      Reason = "tasks_failing"
	ReasonNeverRan          Reason = "never_ran"
	ReasonRetrying          Reason = "retrying"
	ReasonUnresponsive      Reason = "unresponsive"
	ReasonOperationFailing  Reason = "operation_failing"
	ReasonOperationErrors   Reason = "operation_errors"
	ReasonCallsWaiting      Reason = "calls_waiting"
	ReasonUnclear           Reason = "unclear"
	ReasonOverloaded        Reason = "overloaded"
	ReasonCrashLoop         Reason = "crash_loop"
	ReasonUnwatched         Reason = "unwatched"
	ReasonUnanswered        Reason = "unanswered"
	ReasonRequestCycle      Reason = "request_cycle"
	ReasonDeadLetters       Reason = "dead_letters"
	ReasonMostlyFailing     Reason = "mostly_failing"
	ReasonJobFailed         Reason = "job_failed"
	ReasonNotAccepting      Reason = "not_accepting"
	ReasonLoopEnded         Reason = "loop_ended"
	ReasonPutOff            Reason = "put_off"
	ReasonMaintenance       Reason = "maintenance"
	ReasonDescriptorsLow    Reason = "descriptors_low"
	ReasonMemoryLow         Reason = "memory_low"
	ReasonGoroutinesGrowing Reason = "goroutines_growing"
	ReasonTaskOverdue       Reason = "task_overdue"
	ReasonIsolated          Reason = "isolated"
	ReasonPeerUnreachable   Reason = "peer_unreachable"
	ReasonFailsHere         Reason = "fails_here"
	ReasonDuplicateID       Reason = "duplicate_id"
)

// ReasonInfo is one entry of the catalogue of reasons.
type ReasonInfo struct {
	Reason  Reason
	Kinds   []Kind // the kinds of component that give the reason; empty means any kind
	Meaning string
}

// Reasons returns the catalogue of every reason that the runtime itself gives.
func Reasons() []ReasonInfo {
	entry := func(reason Reason, meaning string, kinds ...Kind) ReasonInfo {
		return ReasonInfo{Reason: reason, Kinds: slices.Clip(kinds), Meaning: meaning}
	}
	return []ReasonInfo{
		entry(ReasonFatal, "The host reported a fatal error, or a guarded loop panicked.", KindNode, KindLiveness),
		entry(ReasonNotRunning, "The node is not RUNNING, or a lease group does not run on an active node.", KindNode, KindLeaseGroup),
		entry(ReasonNotWatched, "The health runtime is not started.", KindNode),
		entry(ReasonMaintenance, "An operator has taken the node out of the balancer, or put off its restarts.", KindNode),
		entry(ReasonNeverConnected, "The store has never answered.", KindStore),
		entry(ReasonLostContact, "The store has not answered for storeDownAfter.", KindStore),
		entry(ReasonCallsFailing, "Every call to the store has failed for storeDownAfter.", KindStore),
		entry(ReasonOperationFailing, "Every call of a required operation has failed for storeDownAfter.", KindStore),
		entry(ReasonCallsWaiting, "Calls do not return: to a dependency, or to a store that confirms that they wait within it.", KindStore),
		entry(ReasonOperationErrors, "An operation returns only errors that may be the caller's or the store's.", KindStore),
		entry(ReasonRecentFailures, "A call or a probe failed lately.", KindStore),
		entry(ReasonSlowProbe, "A probe has been running for sampleInterval.", KindStore),
		entry(ReasonLeaseStoreDown, "The group's lease store is DOWN.", KindLeaseGroup),
		entry(ReasonOwnsNone, "The node has owned none of its share for handoverGrace.", KindLeaseGroup),
		entry(ReasonHandoverOverdue, "What the node owns has differed from its share for handoverGrace.", KindLeaseGroup),
		entry(ReasonReconcileOverdue, "A reconcile has been running for reconcileTimeout.", KindLeaseGroup),
		entry(ReasonLeaseStoreFailing, "The group's lease store is DEGRADED.", KindLeaseGroup),
		entry(ReasonRebalancing, "The topic's consumer group is rebalancing, within handoverGrace.", KindTopic),
		entry(ReasonJoining, "The node has not joined the topic, or a rebalance has outlasted handoverGrace.", KindTopic),
		entry(ReasonStopped, "The node has stopped reading the topic.", KindTopic),
		entry(ReasonPaused, "The host paused a partition, or the whole process was paused.", KindSubscription, KindProcess),
		entry(ReasonUnknown, "Nothing is known: the subscription cannot be read, or the condition was never set.", KindSubscription, KindCondition),
		entry(ReasonStuck, "A partition with lag, an actor with work, a request, a job or a goroutine on a mutex does not move; or a stall holds, and unreadyWhenStuck is set.", KindNode, KindSubscription, KindActors, KindRoutes, KindJob, KindProcess),
		entry(ReasonLagging, "The subscription's lag is at lagDegradedAt.", KindSubscription),
		entry(ReasonParked, "Parked entries are at parkedDegradedAt, or grew lately.", KindSubscription),
		entry(ReasonSaturated, "Commands in flight are near maxInFlight.", KindExecutor),
		entry(ReasonContextStuck, "One context has commands in flight and finishes none.", KindExecutor),
		entry(ReasonStalled, "Work has not moved for stallTimeout although its stores answer.", KindLiveness),
		entry(ReasonPutOff, "A stall holds, and its restart is put off.", KindLiveness),
		entry(ReasonHeld, "Work does not move, and a store that it waits on is the cause.", KindLiveness),
		entry(ReasonUnclear, "Work does not move, and may be waiting for something beyond the process.", KindLiveness),
		entry(ReasonOverloaded, "A queue or a mailbox is long, and still gives out work.", KindLiveness, KindActors),
		entry(ReasonCrashLoop, "A watched actor panics as it starts, or its supervisor has given it up.", KindActors),
		entry(ReasonUnwatched, "An actor was spawned in a way that the watch does not see.", KindActors),
		entry(ReasonUnanswered, "Most requests of one type to an actor have had no reply within failureWindow.", KindActors),
		entry(ReasonRequestCycle, "Actors await each other's replies, so that their requests time out.", KindActors),
		entry(ReasonDeadLetters, "Messages go on arriving for an actor that has stopped.", KindActors),
		entry(ReasonSuspected, "Work has not moved for a third of stallTimeout.", KindLiveness),
		entry(ReasonPanicked, "A watched actor panicked within failureWindow.", KindActors),
		entry(ReasonUnmet, "The host says that the condition is not met, and gave no reason of its own.", KindCondition),
		entry(ReasonCheckFailed, "The condition's check returned an error, panicked or timed out.", KindCondition),
		entry(ReasonStarved, "A goroutine waited a second or more for a core.", KindProcess),
		entry(ReasonMemoryPressure, "The garbage collector's CPU limiter ran.", KindProcess),
		entry(ReasonDescriptorsLow, "The process has had 80% of its file descriptors open.", KindProcess),
		entry(ReasonMemoryLow, "The process's cgroup has used 90% of its memory, not counting what the kernel can reclaim.", KindProcess),
		entry(ReasonGoroutinesGrowing, "The number of goroutines only ever grows.", KindProcess),
		entry(ReasonRunOverdue, "The supervisor has shown no sign of life for runTimeout, or a job has not run in its period.", KindSupervisor, KindJob),
		entry(ReasonTaskOverdue, "A named task has reported no progress for runTimeout.", KindSupervisor),
		entry(ReasonRunsFailing, "The supervisor's runs keep failing, or one needs an operator.", KindSupervisor),
		entry(ReasonTasksFailing, "The supervisor's tasks keep failing, with no progress between.", KindSupervisor),
		entry(ReasonNeverRan, "A required supervisor has not had a clean run yet.", KindSupervisor),
		entry(ReasonRetrying, "The supervisor's latest run failed, and it will try again.", KindSupervisor),
		entry(ReasonMostlyFailing, "Most of a route's requests, a context's commands, or the calls of a client of many hosts have failed within failureWindow.", KindRoutes, KindExecutor, KindStore),
		entry(ReasonJobFailed, "The job's latest run failed.", KindJob),
		entry(ReasonNotAccepting, "Nothing accepts the listener's connections.", KindListener),
		entry(ReasonLoopEnded, "A loop that must last as long as the node has returned.", KindLoop),
		entry(ReasonIsolated, "The node's peers cannot reach it, or it can reach none of them.", KindPeers),
		entry(ReasonDuplicateID, "Another running node has this node's id.", KindPeers),
		entry(ReasonFailsHere, "A store is DOWN on this node alone, and works for its peers.", KindPeers),
		entry(ReasonPeerUnreachable, "A peer has fallen silent, and gave no notice of leaving.", KindPeers),
		entry(ReasonUnresponsive, "The component's actor did not answer in time, so its last answer is shown."),
	}
}
