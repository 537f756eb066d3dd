// Package node is the component that shows the lifecycle in the tree.
package node

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/messages"
)

// Kind is that of the component.
var Kind = &component.Kind{Noun: "component", Section: rules.SectionNode, Reports: messages.KindNode}

// Source is where the rest of what judges the node is published. Neither method takes a lock.
type Source interface {
	FatalIn(rules.Life) *messages.Fatal
	NodeFacts(rules.Life) rules.NodeFacts
}

// Node is the component. Its verdict rests on no state of its own, so that every reader sees a change at once.
type Node struct {
	node   component.Node
	source Source
	cell   component.Cell
	drain  drain
}

// New returns the component.
func New(cell component.Cell, board *stall.Board, source Source) *Node {
	n := &Node{node: cell.Node(), source: source, cell: cell, drain: drain{board: board}}
	board.WatchLapses(cell, n.lapse, n.describe)
	return n
}

// Read implements [component.Direct].
func (n *Node) Read() (messages.Verdict, messages.Details) {
	life := n.node.Life()
	facts, fatal := n.source.NodeFacts(life), n.source.FatalIn(life)
	return facts.Verdict(fatal), &messages.NodeDetails{State: life.State(), Standby: life.Has(rules.Standby), Fatal: fatal, Maintenance: facts.Maintenance}
}

// Tune implements [component.Component].
func (n *Node) Tune(_ time.Duration, o rules.Options) { n.drain.stallTimeout = o.StallTimeout }

// Moved implements [component.Component].
func (*Node) Moved() bool { return false }

// Advance implements [component.Component].
func (*Node) Advance(rules.Stamp) {}

// Judge implements [component.Component].
func (n *Node) Judge(time.Duration) (messages.Verdict, time.Duration) {
	verdict, _ := n.Read()
	return verdict, rules.Never
}

// Details implements [component.Component].
func (n *Node) Details(time.Duration) messages.Details {
	_, details := n.Read()
	return details
}

// IsSymptom implements [component.Component]. A fatal error or a stall is listed as that of liveness.
func (*Node) IsSymptom(_ time.Duration, verdict messages.Verdict) bool {
	return verdict.Reason == messages.ReasonFatal || verdict.Reason == messages.ReasonStuck
}
