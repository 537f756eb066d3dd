// Package liveness is the component that latches the first fatal error, and joins the stalls that other cells
// measure into the published verdict. Its policy decides whether they restart the node.
package liveness

import (
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/messages"
)

// Kind is that of the component.
var Kind = &component.Kind{Noun: "component", Section: rules.SectionLiveness, Reports: messages.KindLiveness}

// Hooks are how the rest of the runtime is told without an actor. They must not block.
type Hooks struct {
	Ready func() bool
	// Decided is called when [Liveness.NodeFacts] or [Liveness.Ending] may have changed.
	Decided func()
	// Entered and Changed tell of the runtime stall. Changed fills in the node's verdicts.
	Entered func(before, now rules.StallReport, describe stall.Describe)
	Changed func(messages.Change)
}

// Liveness is the component. It does without its cell's mutex, so that others can read it when that cell is the
// one that is wedged.
type Liveness struct {
	// Set by Init.
	cell  component.Cell
	node  component.Node
	board *stall.Board
	hooks Hooks

	// The host writes these.
	fatal       atomic.Pointer[messages.Fatal]
	fatalErrors atomic.Int64

	mu        sync.Mutex // guards policy and peers, and the writing of the next two; held only to run that rule
	policy    rules.Policy
	peers     rules.Peers // or nil
	published atomic.Pointer[published]
	timeout   atomic.Int64 // the runtime's stall timeout

	runtime runtimeStall
}

// Init is no constructor, since the other parts of the runtime refer to the component.
func (l *Liveness) Init(cell component.Cell, board *stall.Board, options rules.Options, hooks Hooks) {
	l.cell, l.node, l.board, l.hooks = cell, cell.Node(), board, hooks
	l.policy.Node, l.policy.Options = l.node.ID(), options
	l.timeout.Store(int64(options.StallTimeout))
	l.published.Store(&published{})
}

// Wake has the verdict published anew.
func (l *Liveness) Wake() { l.cell.Wake() }

// Live is the published verdict. It takes no lock and allocates nothing.
func (l *Liveness) Live(life rules.Life) bool { return !life.Has(rules.Failed) && l.failing(life) == 0 }

var (
	stallKinds    = messages.StallKinds()
	alwaysChecked = slices.IndexFunc(stallKinds, func(kind messages.StallKind) bool { return !rules.AlwaysChecked(kind) })
)

// AppendChecks appends the checks behind [Liveness.Live].
func (l *Liveness) AppendChecks(checks []messages.Check, life rules.Life) []messages.Check {
	failsIf := func(fails bool, reason messages.Reason) messages.Reason {
		if fails {
			return reason
		}
		return ""
	}
	checks = append(checks, rules.Check(string(messages.ReasonFatal), failsIf(life.Has(rules.Failed), messages.ReasonFatal)))
	failing, inUse := l.failing(life), l.board.KindsInUse()
	for i, kind := range stallKinds {
		if i < alwaysChecked || inUse&(1<<i) != 0 {
			checks = append(checks, rules.Check(string(kind), failsIf(failing&(1<<i) != 0, messages.ReasonStalled)))
		}
	}
	return checks
}

// Readings yields what every stall shows in this epoch.
func (l *Liveness) Readings(life rules.Life) iter.Seq[stall.Reading] {
	return func(yield func(stall.Reading) bool) {
		for reading := range l.board.Readings(life) {
			if !yield(reading) {
				return
			}
		}
		if reading, current := l.runtime.gauge.Read(life); current {
			yield(reading)
		}
	}
}

func (l *Liveness) assess(life rules.Life, s rules.Situation, decision rules.Decision) (messages.Verdict, *messages.LivenessDetails) {
	verdict, details := rules.Liveness(l.FatalIn(life), s.Stalls, decision, time.Duration(l.timeout.Load()))
	details.FatalErrors, details.StacksError = l.fatalErrors.Load(), l.board.StacksError()
	return verdict, details
}

// Read implements [component.Direct]. It decides on a copy of the policy, since a request changes nothing, and a
// stall that has only just come to hold must not show as failed before it is decided.
func (l *Liveness) Read() (messages.Verdict, messages.Details) {
	l.mu.Lock()
	defer l.mu.Unlock()
	life, situation := l.situation(func(stall.Reading) bool { return true })
	policy := l.policy
	return l.assess(life, situation, policy.Decide(l.now(), situation))
}

// Tune implements [component.Component].
func (l *Liveness) Tune(_ time.Duration, o rules.Options) {
	l.decide(func(rules.Stamp) {
		l.policy.Options = o
		l.timeout.Store(int64(o.StallTimeout))
	})
}

// Moved implements [component.Component]. If this cell wedges, the runtime stall must start then, and not only
// once it has a stall to publish.
func (*Liveness) Moved() bool { return true }

// Advance implements [component.Component].
func (*Liveness) Advance(rules.Stamp) {}

// Judge implements [component.Component].
func (l *Liveness) Judge(time.Duration) (messages.Verdict, time.Duration) {
	return l.decide(nil)
}

// Details implements [component.Component].
func (l *Liveness) Details(time.Duration) messages.Details {
	_, details := l.Read()
	return details
}

// IsSymptom implements [component.Component].
func (l *Liveness) IsSymptom(now time.Duration, verdict messages.Verdict) bool {
	if verdict.Status == messages.Down || verdict.Reason == messages.ReasonPutOff {
		return false
	}
	for reading := range l.Readings(l.node.Life()) {
		if reading.Troubled() && !stall.AnyAway(reading.Stores, now) {
			return false
		}
	}
	return true
}
