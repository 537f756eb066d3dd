package node

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// maxDrain is how long a drain may take before evidence of it is captured. A kubelet kills after 30s by default.
const maxDrain = 10 * time.Second

// drain is what is known of the host's shutdown. The cell's mutex guards it.
type drain struct {
	stallTimeout time.Duration

	starts  []evidence.Start // where the host last began or continued the shutdown
	since   time.Duration
	waiting int // calls that wait for the load balancers, which is no hang
}

// Stopping notes that the caller's goroutine is shutting the host down.
func (n *Node) Stopping() { n.noteDrain(0) }

// Draining is [Node.Stopping] for a caller that first waits on purpose. The caller calls waited when its wait is over.
func (n *Node) Draining() (waited func()) {
	n.noteDrain(1)
	return func() { n.noteDrain(-1) }
}

func (n *Node) noteDrain(waiting int) {
	if n.Node.Simulated() {
		return
	}
	var starts []evidence.Start
	if n.Node.ReadsStacks() && waiting >= 0 {
		starts = append(starts, evidence.StartHere())
	}
	n.Cell.Update(func(now rules.Stamp) {
		n.drain.since, n.drain.waiting = now.At, n.drain.waiting+waiting
		if starts != nil {
			n.drain.starts = starts
		}
	})
}

func (n *Node) lapse(time.Duration) stall.Lapse {
	if n.Node.Life().State() != messages.Stopping || n.drain.waiting > 0 {
		return stall.Lapse{}
	}
	return stall.Lapse{Reason: messages.ReasonNotRunning, Since: n.drain.since, After: min(n.drain.stallTimeout/3, maxDrain)}
}

func (n *Node) describe(age string) (string, *evidence.Suspects) {
	d, starts := &n.drain, n.drain.starts
	work := waitgraph.Work{Title: "the shutdown", Sort: waitgraph.Commands, Began: d.since, Since: d.since}
	work.Find = func(goroutines []waitgraph.Goroutine) []waitgraph.Match { return evidence.Begun(goroutines, starts, 1) }
	suspects := &evidence.Suspects{Work: []waitgraph.Work{work}, Question: n.Board.Question(n.Node.Watched(), d.stallTimeout), OrOthers: true}
	if len(starts) > 0 {
		suspects.Origin = starts[0].Trace
	}
	return "the node's shutdown has not ended for " + age, suspects
}
