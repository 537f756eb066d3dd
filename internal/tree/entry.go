package tree

import (
	"sync/atomic"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/wakeup"
	"github.com/nodehealth/nodehealth/messages"
)

// Member is a cell, as the aggregator sees it.
type Member interface {
	// Ask sends the cell a question. The cell must then call [Entry.Answer] once. Ask must not block.
	Ask()
	// Unchanged reports whether the cell's last answer is sure to be true still. It must not block.
	Unchanged() bool
	// Peek returns what the cell would answer now, without a message. It returns false if the cell is busy or has
	// mail, or if its details may take long. It must not block.
	Peek() (Account, bool)
	// Direct returns nil unless the component can be read without its actor.
	Direct() component.Direct
}

// Entry is one cell's place in the tree. A cell that no report shows has an entry too, and that entry announces nothing.
type Entry struct {
	// Set by Init.
	tree    *Tree
	member  Member
	path    string
	section rules.Section
	kind    messages.Kind
	gated   bool

	// The cell writes these, and the aggregator reads them.
	latest  atomic.Pointer[datedVerdict]
	queued  atomic.Bool // an announcement is in the aggregator's mailbox
	removed atomic.Bool

	// Only the aggregator uses these fields, once Join has announced the entry.
	unpublished bool // the entry joined as DOWN, and is counted in its gate's unpublished
	leaf        *node
}

type datedVerdict struct {
	messages.Verdict
	at      rules.Stamp
	failure rules.Period
	account *Account // nil unless the verdict was reached during a poll
}

// Account is what a report shows of a cell beside its verdict.
type Account struct {
	Details messages.Details
	Symptom bool // the cell's trouble only follows from another component's
}

// Init prepares the entry of a cell.
func (e *Entry) Init(tree *Tree, member Member, kind *component.Kind, path string, required bool) {
	e.tree, e.member, e.path = tree, member, path
	e.section, e.kind, e.gated = kind.Section, kind.Reports, kind.Section.Gates(required)
}

// Verdict returns the cell's latest verdict.
func (e *Entry) Verdict() messages.Verdict { return e.latest.Load().Verdict }

// Set stores a verdict, and does not announce it. While [Tree.Polling] is true, the account must not be nil.
func (e *Entry) Set(verdict messages.Verdict, now rules.Stamp, failure rules.Period, account *Account) {
	e.latest.Store(&datedVerdict{verdict, now, failure, account})
}

// Join puts the entry into the tree. An entry that is DOWN and counts for readiness makes the node unready
// before Join returns.
func (e *Entry) Join() {
	if e.gated && e.Verdict().Status == messages.Down {
		e.unpublished = true
		e.tree.gates[e.section].unpublished.Add(1)
	}
	e.Announce()
}

// Announce tells the aggregator that the cell has another verdict, or was removed.
func (e *Entry) Announce() {
	if e.section != 0 && e.queued.CompareAndSwap(false, true) {
		e.tree.address.Send(e)
	}
}

// Run implements [wakeup.Message]. An entry is its own announcement, so that announcing does not allocate.
func (e *Entry) Run() { e.tree.apply(e) }

// MarkRemoved marks the component as removed, and reports whether this call was the first to do so.
// [Entry.Announce] must follow.
func (e *Entry) MarkRemoved() (first bool) { return !e.removed.Swap(true) }

// Removed reports whether the component has been taken out of the node.
func (e *Entry) Removed() bool { return e.removed.Load() }

// Answer gives the aggregator the account that it asked for. If the account has no details, the earlier account stays.
// The answer reaches the aggregator after the announcement of the verdict that it explains.
func (e *Entry) Answer(account Account) {
	of := e.latest.Load()
	e.tree.address.Send(wakeup.Func(func() { e.tree.takeAnswer(e.leaf, of.Verdict, account) }))
}
