// Package scenario is the format of scenario files, which docs/simulation.md describes. It reads them
// into plain values, and writes those back.
package scenario

import (
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
)

// Scenario is a node, what happens to it, and what its health must be meanwhile.
type Scenario struct {
	File string // where it was read, if it was
	Line int

	Name    string
	Seed    uint64 // picks the order of the actors' messages
	Options actors.Options
	Node    Node
	Steps   []Step
}

// Step does something, expects something, or does one and then the other.
type Step struct {
	Line   int
	At     time.Duration
	Do     Action
	Expect *Expect
	Until  time.Duration // if later than At, Expect must hold at every tick until then

	// The action's arguments. It ignores those that it does not take.
	Target     string
	State      messages.State
	TopicState messages.TopicState
	Status     messages.Status
	Leak       bool
	Latency    time.Duration
	Operation  string
	Route      string
	Result     Result
	Members    []string
	Partitions Partitions
	Partition  *int // nil means 0, except for a fatal
	Produce    float64
	Consume    float64
	Count      int    // of commands or messages, where zero means one; of jobs; or of parked entries
	Context    string // empty means DefaultContext
	Part       string
	Task       string
	For        time.Duration
	By         time.Duration
	Phase      messages.Phase // empty means connect
	Times      int            // zero means once
	Wait       Wait
	Index      *int          // of an actor in its kind; nil means each
	Every      time.Duration // between calls; zero means a second
	WhileReady bool
	Finding    messages.Finding
	Rate       float64       // of jobs, a second
	Takes      time.Duration // each job or message
	BackOff    time.Duration // before an actor is restarted
	Via        []string      // the kinds of actor through which a request goes, after the target
	Timeout    time.Duration // of each request

	Options     Overrides          // laid over those in force
	Maintenance actors.Maintenance // with no reason
}

// DefaultContext is the context of commands that name none.
const DefaultContext = "default"

// Partitions are those that a group owns: its share, or else a list.
type Partitions struct {
	Share bool
	List  []int
}

// Result is how a call, a run or a task ends.
type Result string

// The results. Each action takes some of them.
const (
	ResultOK             Result = "ok"
	ResultFail           Result = "fail"
	ResultConflict       Result = "conflict"
	ResultCancelled      Result = "cancelled"
	ResultTimeout        Result = "timeout"
	ResultDeadConnection Result = "deadConnection"
	ResultDoubtful       Result = "doubtful"
	ResultNeedsRestart   Result = "needsRestart"
	ResultNone           Result = "none"
	ResultStreamError    Result = "streamError"
	ResultError          Result = "error"
	ResultOperatorError  Result = "operatorError"
	ResultHang           Result = "hang"
	ResultFailed         Result = "failed"
)
