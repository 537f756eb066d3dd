package messages

import "time"

// ErrorHistory is what one component remembers of its errors.
type ErrorHistory struct {
	// Path is the component's. A lease store, a dispatcher and a pool are not in the tree, and go by
	// "leaseStores/NAME", "dispatchers/NAME" and "pools/NAME".
	Path   string       `json:"path"`
	Errors []ErrorEntry `json:"errors"` // the last errorsStored, oldest first
	Kinds  []ErrorKind  `json:"kinds"`  // the most recently seen last
}

// ErrorEntry is one stored error.
type ErrorEntry struct {
	At      time.Time `json:"at"`
	Message string    `json:"message"` // masked, and cut at 4 KiB
	Type    string    `json:"type"`    // the innermost that is no mere wrapper
	// State is a supervisor's or a topic's state at the time, or else the component's status.
	State string `json:"state"`
	// Operation is a store's operation or a supervisor's phase, or else what the runtime was doing,
	// such as "probe".
	Operation         string    `json:"operation"`
	InitialConnection bool      `json:"initialConnection"` // the component had never connected
	NeedsOperator     bool      `json:"needsOperator"`     // no retry will mend it
	Ongoing           bool      `json:"ongoing"`           // the operation has not succeeded since
	ClearedAt         time.Time `json:"clearedAt,omitzero"`
	// Dropped marks a watched actor's panic. The message that it was in is lost, and not retried.
	Dropped bool `json:"dropped,omitempty"`
	// EarlierRun marks a supervisor's error from before a restart, read from the post-mortem folder.
	EarlierRun bool `json:"earlierRun,omitempty"`
}

// ErrorKind sums up the errors of one type in one operation. Errors whose type says little, as those of
// errors.New, must also agree in their text, less its numbers and ids. A flood of one kind pushes no other out.
type ErrorKind struct {
	Type          string      `json:"type"`
	Operation     string      `json:"operation"`
	Count         int64       `json:"count"`
	Times         []time.Time `json:"times"`   // the last few, oldest first
	Message       string      `json:"message"` // the start of a recent one's text
	NeedsOperator bool        `json:"needsOperator"`
	Ongoing       bool        `json:"ongoing"`
	ClearedAt     time.Time   `json:"clearedAt,omitzero"`
	Dropped       bool        `json:"dropped,omitempty"` // as in [ErrorEntry]
}
