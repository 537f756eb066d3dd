package messages

import "time"

// PutOff says why a stall that holds does not fail liveness.
type PutOff struct {
	By PutOffBy `json:"by"`
	// Since is when that began to put the restart off. For [ByObserveOnly] it is when the node would have been restarted.
	Since time.Time `json:"since"`
	Until time.Time `json:"until,omitzero"` // zero for ByObserveOnly; for ByPeers the latest that it can be
}

// PutOffBy is what puts a restart off. The set is open.
type PutOffBy string

// What can put a restart off.
const (
	ByObserveOnly PutOffBy = "observeOnly" // the option
	ByMemory      PutOffBy = "memory"      // the last restart for the same stall did not help
	ByMaintenance PutOffBy = "maintenance" // an operator
	ByPeers       PutOffBy = "peers"       // others have the same stall, and it is not this node's turn
)

// RememberedStall is one that an earlier run was restarted for.
type RememberedStall struct {
	Kind     StallKind `json:"kind"`
	Source   string    `json:"source,omitempty"` // as in [StallClock]
	Place    string    `json:"place,omitempty"`  // where it waited, such as "account.go:88", if that was known
	Restarts int       `json:"restarts"`         // for it, with no good stretch of work between
}

// Maintenance is what an operator has asked of the node, for a time.
type Maintenance struct {
	Reason    string    `json:"reason"`
	Unready   bool      `json:"unready"`   // it is out of the balancer
	NoRestart bool      `json:"noRestart"` // no stall fails liveness
	Since     time.Time `json:"since"`
	Until     time.Time `json:"until"`
}
