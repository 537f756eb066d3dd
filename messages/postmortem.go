package messages

import "time"

// PostMortem says whether this run is being recorded, and how the one before it ended.
type PostMortem struct {
	Recording bool         `json:"recording"`
	Problem   string       `json:"problem,omitempty"` // why recording has stopped
	Previous  *PreviousRun `json:"previous,omitempty"`
}

// Ending is how a run of the process ended.
type Ending string

// The endings.
const (
	EndedCleanly Ending = "clean"
	EndedStalled Ending = "stalled"
	EndedFatal   Ending = "fatal"
	EndedCrashed Ending = "crashed"
	EndedKilled  Ending = "killed" // with no warning
)

// PreviousRun is what the post-mortem folder says of the run before this one.
type PreviousRun struct {
	Ending    Ending    `json:"ending"`
	Cause     string    `json:"cause,omitempty"` // one sentence
	StartedAt time.Time `json:"startedAt"`
	LastSeen  time.Time `json:"lastSeen"`
	// Restarts counts the runs in a row, ending with this one, that did not end cleanly.
	Restarts int `json:"restarts"`
	// Diagnosis is that of the stall or the fatal error with which it ended. Otherwise it is zero.
	Diagnosis Diagnosis `json:"diagnosis,omitzero"`
}
