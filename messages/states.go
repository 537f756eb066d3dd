package messages

// State is a stage of the node's lifecycle. It only moves forward.
type State string

// The lifecycle, in order.
const (
	New      State = "NEW"
	Starting State = "STARTING"
	Running  State = "RUNNING"
	Stopping State = "STOPPING"
	Stopped  State = "STOPPED"
)

// TopicState is where the node stands in a topic's consumer group.
type TopicState string

// The states of a topic. It starts as TopicJoining.
const (
	TopicJoining     TopicState = "JOINING"
	TopicReading     TopicState = "READING"
	TopicRebalancing TopicState = "REBALANCING"
	TopicStopped     TopicState = "STOPPED"
)

// StallKind names a way in which a process can be stuck. Later releases may add kinds.
type StallKind string

// The kinds of stall, in the order in which reports list them.
const (
	StallDispatcher StallKind = "dispatcher" // the host's dispatcher runs nothing
	StallDrivers    StallKind = "drivers"    // a pool for blocking driver calls runs nothing
	StallReconcile  StallKind = "reconcile"  // a lease group's reconcile does not end
	StallKernel     StallKind = "kernel"     // commands are in flight and none finishes
	StallActor      StallKind = "actor"      // a critical actor does not move
	StallRuntime    StallKind = "runtime"    // one of the health runtime's own actors does not move

	// The remaining kinds are among a node's liveness checks only once the node has such work.
	StallSupervisor StallKind = "supervisor" // a critical supervisor's loop, or a task of it, is silent
	StallCondition  StallKind = "condition"  // a critical condition is DOWN
	StallRestart    StallKind = "restart"    // the host has marked an error as one that only a restart cures
	StallRoute      StallKind = "route"      // a request waits on a lock, or goes on after its caller has left
	StallJob        StallKind = "job"        // a run of a job does not move
	StallListener   StallKind = "listener"   // nothing accepts a listener's connections
	StallStore      StallKind = "store"      // a store's probe, or each call to it, waits for something in this process

	StallLoop         StallKind = "loop"         // a loop that must last as long as the node has ended
	StallSchedule     StallKind = "schedule"     // a job that has run before is no longer started
	StallSubscription StallKind = "subscription" // a partition of a critical subscription does not move
	StallMutex        StallKind = "mutex"        // a goroutine that nothing else watches waits on a mutex, in a critical process
)

// StallKinds returns every kind of stall, in the order in which reports list them.
func StallKinds() []StallKind {
	return []StallKind{
		StallDispatcher, StallDrivers, StallReconcile, StallKernel, StallActor, StallRuntime,
		StallSupervisor, StallCondition, StallRestart, StallRoute, StallJob, StallListener, StallStore,
		StallLoop, StallSchedule, StallSubscription, StallMutex,
	}
}

// Trend is the direction in which a subscription, or the backlog of an actor, has lately moved.
type Trend string

// The trends. A subscription with fewer than two samples to compare has none.
const (
	TrendRewound       Trend = "rewound"
	TrendStuck         Trend = "stuck"
	TrendIdle          Trend = "idle"
	TrendFallingBehind Trend = "falling_behind"
	TrendCatchingUp    Trend = "catching_up"
	TrendKeepingUp     Trend = "keeping_up"
)
