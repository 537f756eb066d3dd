package tree

import (
	"container/list"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// node is one component in the tree. Only the aggregator uses it. A parent keeps its children that are not UP in lists
// by status, so that a change costs the same however many siblings there are.
type node struct {
	name, path string
	parent     *node // nil for a section
	verdict    messages.Verdict
	since      rules.Stamp   // when it entered its status
	began      time.Time     // when it came to have its reason
	place      *list.Element // in one of its parent's lists
	*children                // nil for a leaf

	// Only a leaf has these fields.
	entry    *Entry
	blocking *list.Element // among its section's blockers
	account  Account
	asked    bool // the cell has been asked, and has not answered
	awaited  bool // the poll under way waits for that answer
}

type children struct {
	byName         map[string]*node
	sorted         []*node   // nil when stale
	degraded, down list.List // oldest first
}

func newParent(name, path string, parent *node, now rules.Stamp) *node {
	return &node{name: name, path: path, parent: parent, verdict: rules.Up, since: now, children: &children{byName: map[string]*node{}}}
}

func (c *children) add(child *node) { c.byName[child.name], c.sorted = child, nil }

func (c *children) remove(child *node) {
	delete(c.byName, child.name)
	c.sorted = nil
}

func (c *children) inOrder() []*node {
	if c.sorted == nil {
		c.sorted = slices.SortedFunc(maps.Values(c.byName), func(x, y *node) int { return strings.Compare(x.name, y.name) })
	}
	return c.sorted
}

// worst returns the verdict of the child with the worst status. In a tie, it takes the child that has had the status longest.
func (c *children) worst() messages.Verdict {
	for _, troubled := range [...]*list.List{&c.down, &c.degraded} {
		if first := troubled.Front(); first != nil {
			child := first.Value.(*node)
			return rules.Inherited(child.name, child.verdict)
		}
	}
	return rules.Up
}

// set gives the node a verdict. A verdict with no status takes the node out of its parent's lists.
func (n *node) set(verdict messages.Verdict, now rules.Stamp) {
	moved := verdict.Status != n.verdict.Status
	if !rules.SameReason(n.verdict, verdict) {
		n.began = now.Wall
	}
	n.verdict = verdict
	if !moved {
		return
	}
	n.since = now
	if n.parent == nil {
		return
	}
	if n.place != nil {
		n.parent.down.Remove(n.place) // a list ignores an element of another list
		n.parent.degraded.Remove(n.place)
	}
	switch verdict.Status {
	case messages.Down:
		n.place = n.parent.down.PushBack(n)
	case messages.Degraded:
		n.place = n.parent.degraded.PushBack(n)
	default:
		n.place = nil
	}
}

// eachLeaf visits the leaves at and below the nodes, in order. It skips a nil node.
func eachLeaf(nodes []*node, visit func(*node)) {
	for _, n := range nodes {
		if n != nil && n.children != nil {
			eachLeaf(n.inOrder(), visit)
		} else if n != nil {
			visit(n)
		}
	}
}
