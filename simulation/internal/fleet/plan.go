// Package fleet simulates nodes that share a stall: each under a kubelet, with restarts, memory, and gossip that is
// late, lost or cut. The gossip is a model, and what the nodes make of it is the production code.
package fleet

import (
	"cmp"
	"fmt"
	"time"

	"github.com/nodehealth/nodehealth/actors"
)

// Plan is a fleet and all that befalls it. One plan gives one run.
type Plan struct {
	Seed    uint64
	Length  time.Duration
	Options actors.Options
	Nodes   []Node
	Kubelet Kubelet

	// Network is nil for nodes that have no peers.
	Network  *Network
	MaxDelay time.Duration

	// ComesBack says that no restart cures the stall, which begins again BackAfter into a run.
	ComesBack bool
	BackAfter time.Duration
	// Lost counts the first nodes to be restarted that never start again.
	Lost int
	// Renames gives each new process another name, as some schedulers do.
	Renames bool
	// RulesOnly runs the rules that decide on a restart with no runtime around them, which a thousand nodes need.
	RulesOnly bool
}

// Node is one of a fleet. A time of zero is never.
type Node struct {
	StallsAt    time.Duration
	FatalAt     time.Duration
	Forgets     bool // it has no post-mortem folder
	ObserveOnly bool
	NoRestart   Span // a maintenance
	StoreOutage Span
}

// Span is a stretch of a run. The zero value is none.
type Span struct{ From, To time.Duration }

// Has reports whether a time is in it.
func (s Span) Has(at time.Duration) bool { return s.From <= at && at < s.To }

// Kubelet restarts each node that fails its liveness probe.
type Kubelet struct {
	Period           time.Duration
	FailureThreshold int
	// Drain is from SIGTERM to the end of the process. With zero it is killed, and says no more.
	Drain time.Duration
	// Down is from then until a new process gossips, and StartUp from then until that is ready.
	Down, StartUp time.Duration
}

// Restart is the longest from a node's failing liveness to its being ready again.
func (k Kubelet) Restart() time.Duration {
	return time.Duration(k.FailureThreshold)*k.Period + k.Drain + k.Down + k.StartUp
}

// Network carries the digests.
type Network struct {
	// Delay is the longest that a digest takes. One that is lost is made good, by then, with the sender's latest.
	Delay time.Duration
	Loss  float64
	// Detect is how long a node is silent before the others give it up, and Find how long it takes to meet it again.
	Detect, Find time.Duration
	Partition    Partition
}

// Partition keeps the first nodes from the rest.
type Partition struct {
	Span
	First int
}

// Event is one thing that happened to a node.
type Event struct {
	At     time.Duration
	Node   int
	What   What
	Detail string // the reason, for Reports
}

// What is a kind of event.
type What string

// The events.
const (
	Starts     What = "starts"
	Serves     What = "is ready"
	Stalls     What = "stalls"
	MeetsFatal What = "has a fatal error"
	Fails      What = "fails liveness"
	LivesAgain What = "is live again"
	Stops      What = "is stopped by its kubelet"
	Ends       What = "has ended"
	Reports    What = "reports"
)

func (e Event) String() string {
	if e.What == Reports {
		return fmt.Sprintf("%s %s %s", Name(e.Node), e.What, cmp.Or(e.Detail, "its peers well"))
	}
	return fmt.Sprintf("%s %s", Name(e.Node), e.What)
}

// Name is that of the node at an index.
func Name(node int) string { return fmt.Sprint("node-", node+1) }
