package messages

import "time"

// Event is what a subscriber receives. Either Change or Sample is set. Later releases may add other kinds of event.
type Event struct {
	Change *Change `json:"change,omitempty"`
	Sample *Sample `json:"sample,omitempty"`
	Lost   int     `json:"lost,omitempty"` // how many events a slow subscriber missed just before this one
}

// Change says that a component has a new status or a new reason.
type Change struct {
	At   time.Time `json:"at"`
	Path string    `json:"path"`           // empty for the root, which also changes when Ready or Live does
	From Status    `json:"from,omitempty"` // empty if the component has just been added, and is not Up
	// Verdict is the component's new verdict. Its status is empty if the component was removed.
	Verdict
	Derived bool `json:"derived,omitempty"` // the component is the root or a parent, and only follows its children
	Ready   bool `json:"ready"`             // whether the node is ready after the change
	Live    bool `json:"live"`

	// Began and Ended date the component's latest failure, where At cannot: a pause is noticed only once it is over,
	// work stands still before it is suspected, and a store stays DEGRADED after it answers again. Either may be zero.
	Began time.Time `json:"began,omitzero"`
	Ended time.Time `json:"ended,omitzero"`
}

// Sample is one finished pass over the stores, subscriptions and checked conditions.
type Sample struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// Move is a change in which partitions of a lease group the node owns, or in the group's members. A handover that goes
// well changes no status, so a Move is the only record of it.
type Move struct {
	At      time.Time `json:"at"`
	Path    string    `json:"path"`
	Gained  int       `json:"gained"`
	Lost    int       `json:"lost"`
	Owned   int       `json:"owned"`   // how many partitions the node owns after the move
	Message string    `json:"message"` // names the partitions and the members; its wording may change
}
