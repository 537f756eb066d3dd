// Package fleet simulates nodes that share a stall. A kubelet restarts each node, and the gossip between them may be
// late, lost or cut. The gossip is a model, but the production code decides what each node does with it.
package fleet

import (
	"cmp"
	"fmt"
	"time"

	"github.com/nodehealth/nodehealth/actors"
)

// Plan is a fleet and all that happens to it. One plan gives one run.
type Plan struct {
	Seed    uint64
	Length  time.Duration
	Options actors.Options
	Nodes   []Node
	Kubelet Kubelet

	// Network is nil for nodes that have no peers.
	Network  *Network
	MaxDelay time.Duration // the longest that peers may put a restart off; zero means no limit

	// ComesBack says that no restart cures the stall. The stall begins again when a new process has served for BackAfter.
	ComesBack bool
	BackAfter time.Duration
	// Lost is how many of the first nodes to be restarted never start again.
	Lost int
	// Renames gives each new process another name, as some schedulers do.
	Renames bool
	// RulesOnly runs the rules that decide on a restart with no runtime around them. A thousand runtimes would be too slow.
	RulesOnly bool
}

// Node is what happens to one node of a fleet. A time of zero means never.
type Node struct {
	StallsAt    time.Duration
	FatalAt     time.Duration
	Forgets     bool // the node has no post-mortem folder, and so no memory of its restarts
	ObserveOnly bool
	NoRestart   Span // a maintenance
	StoreOutage Span
}

// Span is a stretch of a run. The zero Span is empty.
type Span struct{ From, To time.Duration }

// Has reports whether a time is in the span.
func (s Span) Has(at time.Duration) bool { return s.From <= at && at < s.To }

// Kubelet restarts each node that fails its liveness probe.
type Kubelet struct {
	Period           time.Duration
	FailureThreshold int
	// Drain is the time from SIGTERM to the end of the process. With zero, the process is killed and sends nothing more.
	Drain time.Duration
	// Down is the time from that end until a new process gossips. StartUp is the time from then until the process is ready.
	Down, StartUp time.Duration
}

// Restart returns the longest time from when a node fails liveness until it is ready again.
func (k Kubelet) Restart() time.Duration {
	return time.Duration(k.FailureThreshold)*k.Period + k.Drain + k.Down + k.StartUp
}

// Network carries the digests, in which nodes tell each other their state.
type Network struct {
	// Delay is the longest that a digest takes. In place of a lost digest, the sender's latest arrives after Delay.
	Delay time.Duration
	Loss  float64 // the share of digests that are lost
	// Detect is how long a node is silent before the others give it up, and Find how long it takes to meet it again.
	Detect, Find time.Duration
	Partition    Partition
}

// Partition cuts the fleet in two for a span of time.
type Partition struct {
	Span
	First int // how many nodes, from the first on, are cut off from the rest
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

// Name returns the name of the node at an index.
func Name(node int) string { return fmt.Sprint("node-", node+1) }
