package messages

import "time"

// Origin says where in the node a fatal error came from. Every field is optional.
type Origin struct {
	Part      string `json:"part,omitempty"` // such as "executor"
	Task      string `json:"task,omitempty"` // what that part was running
	Partition *int   `json:"partition,omitempty"`
}

// Fatal describes an error after which the node must be restarted.
type Fatal struct {
	Origin
	Error string    `json:"error"` // the error's Go type; the text is in the error history of "liveness"
	At    time.Time `json:"at"`
}

// LivenessDetails say whether the process is stuck, and on what. A stall is suspected once its work has stood still for
// a third of stallTimeout. A stall holds once a restart is due.
type LivenessDetails struct {
	Fatal       *Fatal      `json:"fatal,omitempty"` // the first fatal error
	FatalErrors int64       `json:"fatalErrors"`
	Stalls      []StallKind `json:"stalls"`            // every kind of stall that holds
	Stalled     StallKind   `json:"stalled,omitempty"` // the first entry of Stalls
	Suspected   []StallKind `json:"suspected"`         // the kinds of stall that are suspected, and do not hold yet
	HeldBy      []string    `json:"heldBy"`            // the stores whose trouble has stopped a stall's clock
	// Clocks has the furthest clock of each kind of stall. The first six of [StallKinds] are always listed, and any
	// other kind is listed while its clock runs.
	Clocks       []StallClock `json:"clocks"`
	StallTimeout Seconds      `json:"stallTimeoutSeconds"`

	Trial      bool     `json:"trial,omitempty"`      // every stall that holds is a trial: the restart may not help
	Overloaded []string `json:"overloaded,omitempty"` // the pools, dispatchers and kinds of actor with a long queue
	// StacksError says why the latest attempt to read the goroutines' stacks failed. Until one works, stuck work
	// fails liveness only as a trial.
	StacksError string `json:"stacksError,omitempty"`
	// ObserveOnly says that no stall fails liveness, because the option observeOnly is set.
	ObserveOnly bool `json:"observeOnly,omitempty"`

	PutOff *PutOff `json:"putOff,omitempty"` // set while a stall holds and its restart is put off
	// RestartsPutOff counts how often each cause has begun to put off a restart, since the process started.
	RestartsPutOff map[PutOffBy]int64 `json:"restartsPutOff,omitempty"`
	// WouldHaveRestarted is the latest time at which only the option observeOnly prevented a restart.
	WouldHaveRestarted time.Time         `json:"wouldHaveRestarted,omitzero"`
	Remembered         []RememberedStall `json:"remembered,omitempty"`
	Shared             *SharedStall      `json:"shared,omitempty"` // set while a stall holds that peers have too
}

// StallClock measures for how long some work has not moved while its stores answered.
type StallClock struct {
	Kind StallKind `json:"kind"`
	// Source is the name of the work, such as a dispatcher, a pool, a lease group or a kind of actor. For StallRuntime
	// and StallRestart it is a component's path. Source is empty if the clock is not running, and for the clock that
	// groups of commands share.
	Source      string   `json:"source,omitempty"`
	Age         Seconds  `json:"ageSeconds"`
	Checkpoints int      `json:"checkpoints"` // the checkpoints passed, one in each third of stallTimeout; at 3 the stall holds
	HeldBy      []string `json:"heldBy,omitempty"`

	Finding Finding `json:"finding,omitempty"`        // what the work waits for; set from the first checkpoint on
	Fact    string  `json:"fact,omitempty"`           // the reason for the finding; its wording may change
	Trial   bool    `json:"trial,omitempty"`          // the stall holds because the work stayed unclear
	TrialIn Seconds `json:"trialInSeconds,omitempty"` // the time until a trial restart, while the work is unclear

	// FailsAt is the earliest time at which the stall holds, if the work stays still. It is zero while a store is
	// to blame, and if the stall holds already or never will.
	FailsAt time.Time `json:"failsAt,omitzero"`

	Since time.Time `json:"since,omitzero"`  // when the work stopped; set once that is long enough ago to mention
	Place string    `json:"place,omitempty"` // where the work waits, such as "account.go:88", if that is certain

	// Chain leads from the work to what it waits for. It is empty if nothing is known of where the work waits.
	Chain []Link `json:"chain,omitempty"`
}

// Link is one step of the chain from stuck work to its cause. Each link waits for the next one.
type Link struct {
	Who   string `json:"who"`             // such as `an actor of "accounts"` or "a goroutine"
	Doing string `json:"doing"`           // such as "waits on a mutex"; its wording may change
	Wait  Wait   `json:"wait,omitempty"`  // empty if it is not known
	Line  *Frame `json:"line,omitempty"`  // nil if the link has no stack
	Store string `json:"store,omitempty"` // the store or dependency that the link waits for, if any
	// Sure is false for a link that is inferred. Go does not say who holds a lock or who will read a channel.
	Sure bool `json:"sure,omitempty"`
	// Cycle marks the links of a cycle. They end the chain, whose last link waits for the first one that is marked.
	Cycle bool `json:"cycle,omitempty"`
}

// Wait is the sort of thing that a [Link] waits for. Later releases may add waits.
type Wait string

// The waits.
const (
	WaitLock       Wait = "lock"
	WaitChannel    Wait = "channel"    // or a wait group, or a condition variable
	WaitConnection Wait = "connection" // from a driver's pool
	WaitActor      Wait = "actor"      // its reply, or room in its mailbox
	WaitDispatcher Wait = "dispatcher"
	WaitSupervisor Wait = "supervisor" // to run an actor again that has panicked or been stopped
	WaitNetwork    Wait = "network"
	WaitDisk       Wait = "disk" // or any other system call
	WaitSleep      Wait = "sleep"
	WaitRunning    Wait = "running" // nothing: the goroutine computes
)

// Finding says where the chain of waits from some stuck work ends. The finding decides whether the node is restarted.
type Finding string

// The findings.
const (
	FindingMoving  Finding = "moving"  // something that moves, so no restart is needed
	FindingOutside Finding = "outside" // a store, so a restart would not help
	FindingUnclear Finding = "unclear" // perhaps something outside the process, so a restart is only tried, and later
	FindingInside  Finding = "inside"  // the process itself, so a restart would help
	FindingUnknown Finding = "unknown" // no stack is read, as with noStacks; this counts as inside
)
