// Package liveness is the component that keeps the first fatal error, and joins the stalls that other cells measure
// into one verdict. Its policy decides whether those stalls restart the node.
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

// Kind describes this kind of component to the runtime.
var Kind = &component.Kind{Noun: "component", Section: rules.SectionLiveness, Reports: messages.KindLiveness}

// Hooks tell the rest of the runtime about liveness directly, since its actors may be stuck. They must not block.
type Hooks struct {
	Ready func() bool
	// Decided is called when [Liveness.NodeFacts] or [Liveness.Ending] may have changed.
	Decided func()
	// Entered and Changed report the stall "runtime". Changed must fill in whether the node is ready and live.
	Entered func(before, now rules.StallReport, describe stall.Describe)
	Changed func(messages.Change)
}

// Liveness decides whether the node is live. It does not use its cell's mutex, so that others can read it even when its
// own cell is stuck.
type Liveness struct {
	stall.Base
	hooks Hooks

	// The host writes these.
	fatal       atomic.Pointer[messages.Fatal]
	fatalErrors atomic.Int64

	mu        sync.Mutex // guards policy, peers, and the writing of the next two fields
	policy    rules.Policy
	peers     rules.Peers // or nil
	published atomic.Pointer[published]
	timeout   atomic.Int64 // the runtime's stall timeout

	runtime runtimeStall
}

// Init sets the component up. It is not a constructor, because other parts of the runtime need the address first.
func (l *Liveness) Init(base stall.Base, options rules.Options, hooks Hooks) {
	l.Base, l.hooks = base, hooks
	l.policy.Node, l.policy.Options = l.Node.ID(), options
	l.timeout.Store(int64(options.StallTimeout))
	l.published.Store(&published{})
}

// Wake has the component judged again.
func (l *Liveness) Wake() { l.Cell.Wake() }

// Live returns the published verdict. It takes no lock and allocates nothing.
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
	failing, inUse := l.failing(life), l.Board.KindsInUse()
	for i, kind := range stallKinds {
		if i < alwaysChecked || inUse&(1<<i) != 0 {
			checks = append(checks, rules.Check(string(kind), failsIf(failing&(1<<i) != 0, messages.ReasonStalled)))
		}
	}
	return checks
}

// Readings yields the current reading of every stall.
func (l *Liveness) Readings(life rules.Life) iter.Seq[stall.Reading] {
	return func(yield func(stall.Reading) bool) {
		for reading := range l.Board.Readings(life) {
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
	details.FatalErrors, details.StacksError = l.fatalErrors.Load(), l.Board.StacksError()
	return verdict, details
}

// Read implements [component.Direct]. It runs the policy, so that a stall which has only just come to hold does not
// show as a restart that would be put off. It uses a copy of the policy, because a request must change nothing.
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

// Moved implements [component.Component]. The cell is woken at every tick, so that the stall "runtime" begins as soon
// as this cell is stuck, and not only when the cell has a stall to publish.
func (*Liveness) Moved() bool { return true }

// Judge implements [component.Component].
func (l *Liveness) Judge(time.Duration) (messages.Verdict, time.Duration) {
	return l.decide(nil)
}

// Failure implements [component.Dating]. Work has stood still for some time when the verdict first shows that.
func (l *Liveness) Failure(time.Duration, messages.Verdict) (failure rules.Period) {
	for reading := range l.Readings(l.Node.Life()) {
		if reading.Suspected && (failure.Began.IsZero() || reading.Stopped.Before(failure.Began)) {
			failure.Began = reading.Stopped
		}
	}
	return failure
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
	for reading := range l.Readings(l.Node.Life()) {
		if reading.Troubled() && !stall.AnyAway(reading.Stores, now) {
			return false
		}
	}
	return true
}
