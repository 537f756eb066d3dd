package messages

import "time"

// Origin says where in the node a fatal error came from. Every field is optional.
type Origin struct {
	Part      string `json:"part,omitempty"` // such as "executor"
	Task      string `json:"task,omitempty"` // what that part was running
	Partition *int   `json:"partition,omitempty"`
}

// Fatal is an error after which the node must be restarted.
type Fatal struct {
	Origin
	Error string    `json:"error"` // its type; the text is in the error history of "liveness"
	At    time.Time `json:"at"`
}

// LivenessDetails say whether the process is stuck, and on what.
type LivenessDetails struct {
	Fatal        *Fatal       `json:"fatal,omitempty"` // the first one
	FatalErrors  int64        `json:"fatalErrors"`
	Stalls       []StallKind  `json:"stalls"`            // every kind that holds
	Stalled      StallKind    `json:"stalled,omitempty"` // the first of them
	Suspected    []StallKind  `json:"suspected"`         // at a third of stallTimeout, and not holding
	HeldBy       []string     `json:"heldBy"`            // the stores that a standing clock waits for
	Clocks       []StallClock `json:"clocks"`            // the furthest of each kind, for the first six and any other that runs
	StallTimeout Seconds      `json:"stallTimeoutSeconds"`

	Trial      bool     `json:"trial,omitempty"`      // every stall that holds is only a trial
	Overloaded []string `json:"overloaded,omitempty"` // the pools, dispatchers and kinds of actor with a long queue
	// StacksError says why the latest attempt to read the goroutines' stacks failed. Until one works, stuck work
	// fails liveness only as a trial.
	StacksError string `json:"stacksError,omitempty"`

	PutOff *PutOff `json:"putOff,omitempty"` // while stalls hold and the node is live all the same
	// RestartsPutOff counts the times in this run that each reason has begun to put one off.
	RestartsPutOff map[PutOffBy]int64 `json:"restartsPutOff,omitempty"`
	// WouldHaveRestarted is the latest time that only the option observeOnly kept the node live.
	WouldHaveRestarted time.Time         `json:"wouldHaveRestarted,omitzero"`
	Remembered         []RememberedStall `json:"remembered,omitempty"`
	Shared             *SharedStall      `json:"shared,omitempty"` // while a stall holds that peers have too
}

// StallClock measures for how long some work has not moved while its stores answered.
type StallClock struct {
	Kind StallKind `json:"kind"`
	// Source is the name of the work: a dispatcher, pool, lease group, kind of actor and so on. For
	// StallRuntime and StallRestart it is a path. It is empty when the clock is not running, and for the
	// contexts of commands that share a clock.
	Source      string   `json:"source,omitempty"`
	Age         Seconds  `json:"ageSeconds"`
	Checkpoints int      `json:"checkpoints"` // how many of the three it has passed; at three the stall holds
	HeldBy      []string `json:"heldBy,omitempty"`

	Finding Finding `json:"finding,omitempty"`        // from the first checkpoint on
	Fact    string  `json:"fact,omitempty"`           // behind the finding; its wording may change
	Trial   bool    `json:"trial,omitempty"`          // the stall holds because the work stayed unclear
	TrialIn Seconds `json:"trialInSeconds,omitempty"` // while it is unclear, unless trials are off

	Since time.Time `json:"since,omitzero"`  // when the work stopped, once it is suspected
	Place string    `json:"place,omitempty"` // where it waits, such as "account.go:88", if that is sure

	// Chain leads from the work to what it waits for. It is empty if nothing is known of where the work waits.
	Chain []Link `json:"chain,omitempty"`
}

// Link is one step of the chain from stuck work to its cause. Each link waits for the next one.
type Link struct {
	Who   string `json:"who"`             // such as "an actor of accounts" or "a goroutine"
	Doing string `json:"doing"`           // such as "waits on a mutex"; its wording may change
	Line  *Frame `json:"line,omitempty"`  // nil if the link has no stack
	Store string `json:"store,omitempty"` // the store or dependency that the link waits for, if any
	// Sure is false for a link that is inferred. Go does not say who holds a lock or who will read a channel.
	Sure bool `json:"sure,omitempty"`
}

// Finding says what work that has stopped waits for.
type Finding string

// The findings.
const (
	FindingMoving  Finding = "moving"  // something that moves, so a restart is not needed
	FindingOutside Finding = "outside" // a store, so a restart would not help
	FindingUnclear Finding = "unclear" // perhaps something beyond the process
	FindingInside  Finding = "inside"  // the process itself, so a restart would help
	FindingUnknown Finding = "unknown" // nothing was seen, which counts as inside
)
