package messages

import "time"

// PostMortem says whether this run of the process is being recorded, and how the previous run ended.
type PostMortem struct {
	Folder    string       `json:"folder,omitempty"` // its absolute path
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

// PreviousRun is what the post-mortem folder says about the previous run of the process.
type PreviousRun struct {
	Ending    Ending    `json:"ending"`
	Cause     string    `json:"cause,omitempty"` // one sentence
	StartedAt time.Time `json:"startedAt"`
	LastSeen  time.Time `json:"lastSeen"`
	// Restarts counts the runs in a row, ending with this one, that did not end cleanly.
	Restarts int `json:"restarts"`
	// Diagnosis explains the stall or the fatal error that ended the run. It is zero if the run ended in another way.
	Diagnosis Diagnosis `json:"diagnosis,omitzero"`
}
