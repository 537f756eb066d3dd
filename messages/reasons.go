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
		entry(ReasonFatal, "The service reported a fatal error, or a guarded loop panicked.", KindNode, KindLiveness),
		entry(ReasonNotRunning, "The node, or a lease group, is not running.", KindNode, KindLeaseGroup),
		entry(ReasonNotWatched, "The health runtime is not started.", KindNode),
		entry(ReasonMaintenance, "An operator has begun a maintenance.", KindNode),
		entry(ReasonNeverConnected, "The store has never answered.", KindStore),
		entry(ReasonLostContact, "The store has stopped answering.", KindStore),
		entry(ReasonCallsFailing, "Every call fails.", KindStore),
		entry(ReasonOperationFailing, "Every call of a required operation fails.", KindStore),
		entry(ReasonCallsWaiting, "Calls do not return.", KindStore),
		entry(ReasonOperationErrors, "An operation returns only errors.", KindStore),
		entry(ReasonRecentFailures, "A call or a probe failed lately.", KindStore),
		entry(ReasonSlowProbe, "A probe is slow.", KindStore),
		entry(ReasonLeaseStoreDown, "The lease store is down.", KindLeaseGroup),
		entry(ReasonOwnsNone, "The node owns none of its partitions.", KindLeaseGroup),
		entry(ReasonHandoverOverdue, "Partitions are slow to change owner.", KindLeaseGroup),
		entry(ReasonReconcileOverdue, "A reconcile takes too long.", KindLeaseGroup),
		entry(ReasonLeaseStoreFailing, "The lease store is failing or slow.", KindLeaseGroup),
		entry(ReasonRebalancing, "The consumer group is rebalancing.", KindTopic),
		entry(ReasonJoining, "The node has not joined the consumer group.", KindTopic),
		entry(ReasonStopped, "The node has stopped reading the topic.", KindTopic),
		entry(ReasonPaused, "A partition is paused, or the whole process was.", KindSubscription, KindProcess),
		entry(ReasonUnknown, "The component's state is not known.", KindSubscription, KindCondition),
		entry(ReasonStuck, "The component has work that does not move.", KindNode, KindSubscription, KindActors, KindRoutes, KindJob, KindProcess),
		entry(ReasonLagging, "The subscription is far behind.", KindSubscription),
		entry(ReasonParked, "Entries failed, and were set aside.", KindSubscription),
		entry(ReasonSaturated, "Commands in flight are near their limit.", KindExecutor),
		entry(ReasonContextStuck, "One group of commands finishes none.", KindExecutor),
		entry(ReasonStalled, "Work has stood still for too long, so liveness fails.", KindLiveness),
		entry(ReasonPutOff, "Work is stuck, and the restart waits.", KindLiveness),
		entry(ReasonHeld, "Work waits for a store or dependency that is in trouble.", KindLiveness),
		entry(ReasonUnclear, "Work may be waiting for something beyond the process.", KindLiveness),
		entry(ReasonOverloaded, "Work is queueing, but is getting done.", KindLiveness, KindActors),
		entry(ReasonCrashLoop, "An actor panics as it starts, or its supervisor stopped it.", KindActors),
		entry(ReasonUnwatched, "An actor is not watched.", KindActors),
		entry(ReasonUnanswered, "Most requests to an actor time out.", KindActors),
		entry(ReasonRequestCycle, "Actors await each other's replies.", KindActors),
		entry(ReasonDeadLetters, "Messages keep arriving for a stopped actor.", KindActors),
		entry(ReasonSuspected, "Work stands still, and liveness may soon fail.", KindLiveness),
		entry(ReasonPanicked, "An actor panicked lately.", KindActors),
		entry(ReasonUnmet, "The service says that its condition is not met.", KindCondition),
		entry(ReasonCheckFailed, "The condition's check failed.", KindCondition),
		entry(ReasonStarved, "Goroutines wait long for a core.", KindProcess),
		entry(ReasonMemoryPressure, "The garbage collector reached its CPU limit.", KindProcess),
		entry(ReasonDescriptorsLow, "80% of the file descriptors are open.", KindProcess),
		entry(ReasonMemoryLow, "90% of the container's memory is in use.", KindProcess),
		entry(ReasonGoroutinesGrowing, "The number of goroutines keeps growing.", KindProcess),
		entry(ReasonRunOverdue, "A run is late, or does not end.", KindSupervisor, KindJob),
		entry(ReasonTaskOverdue, "A task has stopped reporting progress.", KindSupervisor),
		entry(ReasonRunsFailing, "The supervisor's runs keep failing.", KindSupervisor),
		entry(ReasonTasksFailing, "The supervisor's tasks keep failing.", KindSupervisor),
		entry(ReasonNeverRan, "No run has succeeded yet.", KindSupervisor),
		entry(ReasonRetrying, "The latest run failed, and is retried.", KindSupervisor),
		entry(ReasonMostlyFailing, "Most recent requests, commands or calls failed.", KindRoutes, KindExecutor, KindStore),
		entry(ReasonJobFailed, "The latest run failed.", KindJob),
		entry(ReasonNotAccepting, "Nothing accepts connections.", KindListener),
		entry(ReasonLoopEnded, "A loop that must keep running has returned.", KindLoop),
		entry(ReasonIsolated, "The node is cut off from its peers.", KindPeers),
		entry(ReasonDuplicateID, "Another node has the same id.", KindPeers),
		entry(ReasonFailsHere, "A store fails for this node alone.", KindPeers),
		entry(ReasonPeerUnreachable, "A peer has fallen silent.", KindPeers),
		entry(ReasonUnresponsive, "The component could not be refreshed in time."),
	}
}
