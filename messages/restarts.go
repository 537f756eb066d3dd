package messages

import "time"

// PutOff says why a stall that holds does not fail liveness.
type PutOff struct {
	By PutOffBy `json:"by"`
	// Since is when the cause in By began to put the restart off. For [ByObserveOnly] it is when the node would have
	// been restarted.
	Since time.Time `json:"since"`
	Until time.Time `json:"until,omitzero"` // zero for ByObserveOnly; for ByPeers, the latest possible time
}

// PutOffBy names the cause that puts a restart off. Later releases may add causes.
type PutOffBy string

// What can put a restart off.
const (
	ByObserveOnly PutOffBy = "observeOnly" // the option observeOnly
	ByMemory      PutOffBy = "memory"      // the last restart for the same stall did not help
	ByMaintenance PutOffBy = "maintenance" // an operator's maintenance
	ByPeers       PutOffBy = "peers"       // peers have the same stall, and it is not this node's turn
)

// RememberedStall is a stall for which an earlier run of the process was restarted.
type RememberedStall struct {
	Kind     StallKind `json:"kind"`
	Source   string    `json:"source,omitempty"` // the name of the work, as in [StallClock]
	Place    string    `json:"place,omitempty"`  // where the work waited, such as "account.go:88", if that was known
	Restarts int       `json:"restarts"`         // the restarts for this stall, with no long stretch of good work between
}

// Maintenance describes an operator's request to take the node out of the load balancer, to put off its restarts, or
// both.
type Maintenance struct {
	Reason    string    `json:"reason"`
	Unready   bool      `json:"unready"`   // the node is out of the load balancer
	NoRestart bool      `json:"noRestart"` // no stall fails liveness
	Since     time.Time `json:"since"`
	Until     time.Time `json:"until"`
}
