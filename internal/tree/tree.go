// Package tree is the aggregator: the actor that keeps the tree of components, publishes the checks of readiness, and
// makes the reports. It knows no kind of component.
//
// Each component runs in an actor of its own, which is called a cell. A cell tells the aggregator of each new verdict
// through its [Entry]. For a report, the aggregator runs a [Poll], in which it gets the details of each cell.
package tree

import (
	"container/list"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/internal/wakeup"
	"github.com/nodehealth/nodehealth/messages"
)

// Config wires a tree. Its functions run on the aggregator, and must not block.
type Config struct {
	Runtime component.Node
	System  *wakeup.System
	// Ready and Live return what /readyz and /livez say now. Those verdicts can be ahead of the tree.
	Ready, Live func() bool
	// Changed is called with each change, after the checks of readiness show the change.
	Changed func(messages.Change)
	// Complete may add to a new report, before the diagnosis is made and before any caller has the report.
	Complete func(*messages.Report)
	// Made is called with each finished report. The diagnosis is nil while all is well.
	Made func(*messages.Report, *rules.Diagnosis)
	// Ticked is called about once a tick.
	Ticked func()
}

// Tree is the aggregator.
type Tree struct {
	config  Config
	address wakeup.Address

	// Any goroutine may use these fields.
	gates      [rules.Sections]gate
	generation atomic.Uint64        // goes up whenever the tree changes
	nextPoll   atomic.Pointer[Poll] // the poll that callers wait for, until it begins
	poll       atomic.Pointer[Poll] // the poll under way, which only the aggregator looks into
	lastPoll   atomic.Pointer[Poll] // the latest poll that is done

	// Only the aggregator's actor uses these fields.
	sections [rules.Sections]*node     // nil for a section that is one component, until that component is added
	members  [rules.Sections]int       // how many components of each section count for readiness
	blockers [rules.Sections]list.List // the components that count for readiness and are DOWN, oldest first
	root     rules.Root
	ahead    bool              // the root's verdict uses facts that no cell has announced, so each tick checks it again
	since    rules.Stamp       // when the root entered its status
	changes  []messages.Change // not yet passed to Config.Changed
	leaves   map[string]*Entry // by path
	polls    int               // how many polls have begun
}

// Start makes the tree, and spawns its actor.
func (t *Tree) Start(config Config) {
	t.config, t.leaves = config, map[string]*Entry{}
	t.since, t.root = t.now(), rules.Root{Verdict: rules.NodeFacts{}.Verdict(nil), Live: true}
	for section := rules.SectionNode; section < rules.Sections; section++ {
		if info := section.Info(); !info.Single {
			t.sections[section] = newParent(info.Name, info.Name, nil, t.since)
		}
	}
	t.address.Spawn(config.System, seam.AggregatorPath, t)
}

func (t *Tree) now() rules.Stamp {
	return rules.Stamp{At: t.config.Runtime.Watched(), Wall: t.config.Runtime.Wall()}
}

// Woken implements [wakeup.Receiver]. Only the ticker wakes the aggregator.
func (t *Tree) Woken() {
	if t.ahead {
		t.tell(t.now())
	}
	t.config.Ticked()
}

// Prod wakes the aggregator, and returns since when the aggregator has not answered, or Never. Only the ticker calls Prod.
func (t *Tree) Prod(now time.Duration) (stillSince time.Duration) { return t.address.Prod(now, true) }

// apply brings the tree up to date with an entry. It publishes readiness first, so that a subscriber who hears
// of a change finds that /readyz already agrees.
func (t *Tree) apply(e *Entry) {
	e.queued.Store(false) // before the read, so that a later verdict brings another message
	latest := *e.latest.Load()
	switch {
	case e.removed.Load():
		latest.at = t.now()
		t.detach(e, latest.at)
	case e.leaf == nil:
		t.attach(e, latest)
	default:
		t.update(e.leaf, latest.Verdict, latest.at)
		if len(t.changes) > 0 && !t.changes[0].Derived { // a leaf's change comes before those of its parents
			t.changes[0].Began, t.changes[0].Ended = latest.failure.Began, latest.failure.Ended
		}
		if latest.account != nil {
			e.leaf.account = *latest.account
		}
	}
	t.publish(e)
	t.tell(latest.at)
	t.finishIfAnswered()
}

// tell works out the root's verdict, and passes the pending changes to Config.Changed.
func (t *Tree) tell(now rules.Stamp) {
	t.updateRoot(now)
	t.generation.Add(1)
	for _, change := range t.changes {
		change.Ready, change.Live = t.root.Ready, t.root.Live
		t.config.Changed(change)
	}
	t.changes = t.changes[:0]
}

func (t *Tree) attach(e *Entry, first datedVerdict) {
	// A new component may take the name of a removed one before the removal has reached the aggregator.
	if earlier := t.leaves[e.path]; earlier != nil {
		t.detach(earlier, first.at)
	}
	leaf := &node{name: e.path[strings.LastIndexByte(e.path, '/')+1:], path: e.path, entry: e}
	if _, below, isDeep := strings.Cut(e.path, "/"); isDeep {
		leaf.parent = t.parentFor(e.section, below, first.at)
		leaf.parent.add(leaf)
	} else {
		t.sections[e.section] = leaf
	}
	e.leaf, t.leaves[e.path] = leaf, e
	if e.gated {
		t.members[e.section]++
	}
	t.update(leaf, first.Verdict, first.at)
	if t.Polling() {
		t.ask(leaf)
	}
}

// parentFor finds or makes the parent for a path below a section.
func (t *Tree) parentFor(section rules.Section, below string, now rules.Stamp) *node {
	top := t.sections[section]
	group, _, grouped := strings.Cut(below, "/")
	if !grouped {
		return top
	}
	if top.byName[group] == nil {
		top.add(newParent(group, top.path+"/"+group, top, now))
	}
	return top.byName[group]
}

func (t *Tree) detach(e *Entry, now rules.Stamp) {
	leaf := e.leaf
	if leaf == nil {
		return
	}
	t.update(leaf, messages.Verdict{}, now)
	t.stopAwaiting(leaf)
	delete(t.leaves, e.path)
	e.leaf = nil
	if e.gated {
		t.members[e.section]--
	}
	if leaf.parent == nil {
		t.sections[e.section] = nil
		return
	}
	leaf.parent.remove(leaf)
	if group := leaf.parent; group.parent != nil && len(group.byName) == 0 {
		group.parent.remove(group)
	}
}

// update gives a leaf its verdict, and lets its parents follow.
func (t *Tree) update(leaf *node, verdict messages.Verdict, now rules.Stamp) {
	if e := leaf.entry; e.gated && (verdict.Status == messages.Down) != (leaf.blocking != nil) {
		if blockers := &t.blockers[e.section]; leaf.blocking == nil {
			leaf.blocking = blockers.PushBack(leaf)
		} else {
			blockers.Remove(leaf.blocking)
			leaf.blocking = nil
		}
	}
	for n := leaf; n != nil; n = n.parent {
		if n != leaf {
			verdict = n.worst()
		}
		// The ticker also reports changes of liveness. So every verdict of liveness is passed on, and the receiver drops repeats.
		changed := rules.IsNews(n.path, n.verdict, verdict) || n.path == messages.PathLiveness
		if addedUp := n.verdict.Status == "" && verdict.Status == messages.Up; !addedUp && changed {
			t.changes = append(t.changes, messages.Change{At: now.Wall, Path: n.path, From: n.verdict.Status, Verdict: verdict, Derived: n != leaf})
		}
		n.set(verdict, now)
	}
}

func (t *Tree) updateRoot(now rules.Stamp) {
	var verdicts [rules.Sections]messages.Verdict
	for section, top := range t.sections {
		if top != nil {
			verdicts[section] = top.verdict
		}
	}
	// A drain ends every stall, and the liveness component may announce that before the node component announces the
	// drain. So the node component is read directly, or the root would seem to recover for a moment.
	t.ahead = false
	if node := t.sections[rules.SectionNode]; node != nil && !t.config.Runtime.Life().Armed() {
		verdicts[rules.SectionNode], _ = node.entry.member.Direct().Read()
		t.ahead = verdicts[rules.SectionNode] != node.verdict
	}
	before := t.root
	t.root = rules.RootOf(&verdicts, t.blocker())
	// Cells announce in any order. One cell may announce UP before a store that was just added announces DOWN. So the
	// root becomes ready only when /readyz agrees.
	if t.root.Ready && !before.Ready && !t.config.Ready() {
		t.root, t.ahead = rules.RootOf(&verdicts, before.Verdict), true
	}
	if t.root.Status != before.Status {
		t.since = now
	}
	if !rules.SameReason(t.root.Verdict, before.Verdict) || t.root.Ready != before.Ready || t.root.Live != before.Live {
		t.changes = append(t.changes, messages.Change{At: now.Wall, From: before.Status, Verdict: t.root.Verdict, Derived: true})
	}
}

// blocker returns the verdict of the first component that keeps the node unready, or no verdict.
func (t *Tree) blocker() messages.Verdict {
	for section := range t.blockers {
		if first := t.blockers[section].Front(); first != nil {
			leaf := first.Value.(*node)
			return rules.Inherited(leaf.path, leaf.verdict)
		}
	}
	return messages.Verdict{}
}
