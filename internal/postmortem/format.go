// Package postmortem keeps a folder from which a person can learn how a process ended, and reads that folder back.
package postmortem

import (
	"fmt"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// Version is the version of the folder's format. Adding a field or a file does not change it, because readers skip what
// they do not know.
const Version = 1

// Subfolder is where a program that has a data folder keeps its post-mortems.
const Subfolder = "postmortem"

const (
	formatName = "nodehealth-postmortem"
	runPrefix  = "run-"
	headerFile = "run.json"
	lockFile   = "run.lock" // locked for as long as the run is being recorded
	crashFile  = "crash.txt"
	memoryFile = "memory.json"
	tempSuffix = ".tmp"

	folderMode = 0o700
	fileMode   = 0o600

	keptRuns = 5
	maxCrash = 256 << 10
)

func runName(number int) string { return fmt.Sprintf("%s%06d", runPrefix, number) }

// header is a run's first file. Format and Version stay its first fields in every version to come.
type header struct {
	Format    string    `json:"format"`
	Version   int       `json:"version"`
	Node      string    `json:"node"`
	PID       int       `json:"pid"`
	Module    string    `json:"module,omitempty"`
	StartedAt time.Time `json:"startedAt"`
	// RestartsBefore carries the count forward, since a run of restarts can be longer than the runs that are kept.
	RestartsBefore int `json:"restartsBefore"`
}

// Standing is how a run would be judged if it ended now.
type Standing struct {
	State messages.State `json:"state"`
	// Trouble is EndedStalled, EndedFatal or empty. A stall that only a drain or a Close ended still counts.
	Trouble messages.Ending `json:"trouble,omitempty"`
	Cause   string          `json:"cause,omitempty"`
	// Diagnosis explains the trouble. It may be recorded a moment after the trouble is.
	Diagnosis messages.Diagnosis `json:"diagnosis,omitzero"`
	Error     string             `json:"-"` // the text of a fatal error, which Cause ends with
}

// status is a sign of life.
type status struct {
	At time.Time `json:"at"`
	Standing
	Closed bool `json:"closed,omitempty"`
	Lost   int  `json:"lost,omitempty"` // changes and errors so far that came faster than they could be written
}

// Error is a stored error, with its component.
type Error struct {
	Path string `json:"path"`
	messages.ErrorEntry
}

// The journals of a run. Each has a file of its own, so that a flood in one pushes nothing out of another.
var (
	statusJournal   = journalKind{"status.jsonl", 64 << 10, keepLast, true}
	evidenceJournal = journalKind{"evidence.jsonl", 1 << 20, keepEvidence, true}
	changesJournal  = journalKind{"changes.jsonl", 1 << 20, keepNewest, false}
	errorsJournal   = journalKind{"errors.jsonl", 1 << 20, keepErrors, false}
	reportJournal   = journalKind{"report.jsonl", 1 << 20, keepLast, false}
)
