package plan

import (
	"regexp"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// News is one line of the shop's output. One of its fields is set.
type News struct {
	Serving  string   `json:",omitempty"` // the address to which callers should now send requests
	FaultMet bool     `json:",omitempty"` // the chain has reached the fault
	Outcome  *Outcome `json:",omitempty"`
}

// Outcome is what the shop saw, until liveness failed or the time was up.
type Outcome struct {
	Restarted bool // liveness failed
	// StoodFor is the age of the oldest piece of work that was then under way.
	StoodFor time.Duration
	// Paused is how much time since the fault the runtime did not count, because the process did not run.
	Paused time.Duration
	// Overslept is the most by which the shop woke late from a sleep. It shows how loaded the machine was.
	Overslept time.Duration

	// Entered and Returned count the calls of the ending since the fault. Moves counts the items that those calls
	// got through. The three show whether the incident went as it was planned.
	Entered, Returned, Moves int64

	Liveness  messages.LivenessDetails // when liveness failed, or at the end
	Diagnosis messages.Diagnosis       // at the end
	Glimpses  []Glimpse                // since the fault, oldest first
	Reasons   []messages.Reason        // of every change in the node's history, since a starved process gives few reports
}

// Glimpse is the gist of one health report.
type Glimpse struct {
	Live     bool
	Cause    string // the path of the first one other than the process, which a loaded machine degrades
	Liveness messages.Reason
	Process  messages.Reason
	Finding  messages.Finding // of the clock of the plan's work
	Fact     string           // behind that finding
	Summary  string           // of the diagnosis
	Helps    messages.RestartHelps
}

// Line matches a line of code in a sentence, such as "stock_links.go:88".
var Line = regexp.MustCompile(`\w+\.go:\d+`)
