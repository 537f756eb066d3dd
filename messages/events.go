package messages

import "time"

// Event is what a subscriber is told. One of Change and Sample is set; later releases may add others.
type Event struct {
	Change *Change `json:"change,omitempty"`
	Sample *Sample `json:"sample,omitempty"`
	Lost   int     `json:"lost,omitempty"` // events just before this one that a slow subscriber missed
}

// Change is a component's move to another status or reason.
type Change struct {
	At   time.Time `json:"at"`
	Path string    `json:"path"`           // empty for the root, which also changes when Ready or Live does
	From Status    `json:"from,omitempty"` // empty when it was added, in a status other than Up
	// Verdict is the new one. Its status is empty when the component was removed.
	Verdict
	Derived bool `json:"derived,omitempty"` // the root or a parent, which only follows its children
	Ready   bool `json:"ready"`             // the node's verdicts after the change
	Live    bool `json:"live"`
}

// Sample is one finished pass over the stores, subscriptions and checked conditions.
type Sample struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// Move is a change in the partitions of a lease group that the node owns, or in the group's members. A handover
// that goes well changes no status, so this is its only trace.
type Move struct {
	At      time.Time `json:"at"`
	Path    string    `json:"path"`
	Gained  int       `json:"gained"`
	Lost    int       `json:"lost"`
	Owned   int       `json:"owned"`   // after it
	Message string    `json:"message"` // names the partitions and the members; its wording may change
}
