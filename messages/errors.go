package messages

import "time"

// ErrorHistory is what one component remembers of its errors.
type ErrorHistory struct {
	// Path is the component's path. Lease stores, dispatchers and pools are not in the report's tree. Their paths are
	// "leaseStores/NAME", "dispatchers/NAME" and "pools/NAME".
	Path   string       `json:"path"`
	Errors []ErrorEntry `json:"errors"` // the latest errors, oldest first; errorsStored bounds them
	Kinds  []ErrorKind  `json:"kinds"`  // the errors grouped by kind; the most recently seen kind is last
}

// ErrorEntry is one stored error.
type ErrorEntry struct {
	At      time.Time `json:"at"`
	Message string    `json:"message"` // the error's text, with credentials masked, cut at 4 KiB
	Type    string    `json:"type"`    // the Go type of the innermost error that is more than a wrapper
	// State is the state of a supervisor or a topic at the time of the error. For any other component it is the status.
	State string `json:"state"`
	// Operation is a store's operation or a supervisor's phase, or else what the runtime was doing,
	// such as "probe".
	Operation         string    `json:"operation"`
	InitialConnection bool      `json:"initialConnection"` // the component had never connected
	NeedsOperator     bool      `json:"needsOperator"`     // no retry will fix the error
	Ongoing           bool      `json:"ongoing"`           // the operation has not succeeded since, nor has a retry got another error
	ClearedAt         time.Time `json:"clearedAt,omitzero"`
	// Dropped marks the panic of a watched actor. The message that the actor was handling is lost, and not retried.
	Dropped bool `json:"dropped,omitempty"`
	// EarlierRun marks a supervisor's error from before a restart, read from the post-mortem folder.
	EarlierRun bool `json:"earlierRun,omitempty"`
}

// ErrorKind sums up the errors of one Go type in one operation, so that a flood of one kind hides no other. Some types
// say little, such as the type that errors.New returns. Errors of such a type are one kind only if their texts also
// match, apart from numbers and ids.
type ErrorKind struct {
	Type          string      `json:"type"`
	Operation     string      `json:"operation"`
	Count         int64       `json:"count"`
	Times         []time.Time `json:"times"`   // when the last few errors happened, oldest first
	Message       string      `json:"message"` // the start of a recent error's text
	NeedsOperator bool        `json:"needsOperator"`
	Ongoing       bool        `json:"ongoing"`
	ClearedAt     time.Time   `json:"clearedAt,omitzero"`
	Dropped       bool        `json:"dropped,omitempty"` // as in [ErrorEntry]
}
