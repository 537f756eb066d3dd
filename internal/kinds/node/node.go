// Package node is the component that shows the lifecycle in the tree.
package node

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/messages"
)

// Kind describes this kind of component to the runtime.
var Kind = &component.Kind{Noun: "component", Section: rules.SectionNode, Reports: messages.KindNode}

// Decisions gives the facts besides the lifecycle that judge the node. Neither method takes a lock.
type Decisions interface {
	FatalIn(rules.Life) *messages.Fatal
	NodeFacts(rules.Life) rules.NodeFacts
}

// Node judges the lifecycle. Its verdict rests on no state of its own, so that every reader sees a change at once.
type Node struct {
	stall.Base
	decisions Decisions
	drain     drain
}

// New returns the component "node".
func New(base stall.Base, options rules.Options, decisions Decisions) *Node {
	n := &Node{Base: base, decisions: decisions}
	n.Tune(0, options)
	n.Board.WatchLapses(n.Cell, n.lapse, n.describe)
	return n
}

// Read implements [component.Direct].
func (n *Node) Read() (messages.Verdict, messages.Details) {
	life := n.Node.Life()
	facts, fatal := n.decisions.NodeFacts(life), n.decisions.FatalIn(life)
	return facts.Verdict(fatal), &messages.NodeDetails{State: life.State(), Standby: life.Has(rules.Standby), Fatal: fatal, Maintenance: facts.Maintenance}
}

// Tune implements [component.Component].
func (n *Node) Tune(_ time.Duration, o rules.Options) { n.drain.stallTimeout = o.StallTimeout }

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

// IsSymptom implements [component.Component]. The report lists a fatal error or a stall under liveness, and not again
// under node.
func (*Node) IsSymptom(_ time.Duration, verdict messages.Verdict) bool {
	return verdict.Reason == messages.ReasonFatal || verdict.Reason == messages.ReasonStuck
}
