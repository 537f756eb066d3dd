// Package liveness is the component that latches the first fatal error, and joins the stalls that other cells
// measure into the published verdict.
package liveness

import (
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/messages"
)

// Kind is that of the component.
var Kind = &component.Kind{Noun: "component", Section: rules.SectionLiveness, Reports: messages.KindLiveness}

// Liveness is the component. It needs no mutex, so that others can read it when its own cell is the one that
// is wedged.
type Liveness struct {
	// Set by Init.
	cell  component.Cell
	node  component.Node
	board *stall.Board

	timeout atomic.Int64 // the cell writes it

	// The host writes these.
	fatal       atomic.Pointer[messages.Fatal]
	fatalErrors atomic.Int64

	hosts   holding // the actor writes it
	runtime runtimeStall
}

// holding says which stalls hold: a bit for each kind, above which stands the lifecycle's epoch. Leaving
// RUNNING changes the epoch, and so ends every stall at once, with no actor involved.
type holding struct{ word atomic.Uint64 }

func (h *holding) set(life rules.Life, bits uint64) {
	h.word.Store(life.Epoch()<<rules.EpochShift | bits)
}

func (h *holding) in(life rules.Life) (bits uint64) {
	if word := h.word.Load(); word>>rules.EpochShift == life.Epoch() {
		return word & (1<<rules.EpochShift - 1)
	}
	return 0
}

// Init is no constructor, since the other parts of the runtime refer to the component.
func (l *Liveness) Init(cell component.Cell, board *stall.Board, options rules.Options, hooks RuntimeHooks) {
	l.cell, l.node, l.board, l.runtime.hooks = cell, cell.Node(), board, hooks
	l.Tune(0, options)
}

// Wake has the verdict published anew.
func (l *Liveness) Wake() { l.cell.Wake() }

// Live is the published verdict. It takes no lock and allocates nothing.
func (l *Liveness) Live(life rules.Life) bool { return !life.Has(rules.Failed) && l.stalls(life) == 0 }

func (l *Liveness) stalls(life rules.Life) uint64 {
	return l.hosts.in(life) | l.runtime.holding.in(life)
}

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
	holds, inUse := l.stalls(life), l.board.KindsInUse()
	for i, kind := range stallKinds {
		if i < alwaysChecked || inUse&(1<<i) != 0 {
			checks = append(checks, rules.Check(string(kind), failsIf(holds&(1<<i) != 0, messages.ReasonStalled)))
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

func (l *Liveness) assess(life rules.Life) (messages.Verdict, *messages.LivenessDetails) {
	var reports []rules.StallReport
	for reading := range l.Readings(life) {
		reports = append(reports, reading.StallReport)
	}
	verdict, details := rules.Liveness(l.FatalIn(life), reports, time.Duration(l.timeout.Load()))
	details.FatalErrors = l.fatalErrors.Load()
	return verdict, details
}

// Read implements [component.Direct].
func (l *Liveness) Read() (messages.Verdict, messages.Details) { return l.assess(l.node.Life()) }

// Tune implements [component.Component].
func (l *Liveness) Tune(_ time.Duration, o rules.Options) {
	l.timeout.Store(int64(o.StallTimeout))
}

// Moved implements [component.Component]. If this cell wedges, the runtime stall must start then, and not only
// once it has a stall to publish.
func (*Liveness) Moved() bool { return true }

// Advance implements [component.Component].
func (*Liveness) Advance(rules.Stamp) {}

// Judge implements [component.Component].
func (l *Liveness) Judge(time.Duration) (messages.Verdict, time.Duration) {
	life := l.node.Life()
	verdict, bits, troubled := rules.Up, uint64(0), life.Has(rules.Failed)
	for reading := range l.Readings(life) {
		troubled = troubled || reading.Troubled()
	}
	if troubled {
		var details *messages.LivenessDetails
		verdict, details = l.assess(life)
		for _, kind := range details.Stalls {
			if kind != messages.StallRuntime { // which the ticker publishes
				bits |= stall.Bit(kind)
			}
		}
	}
	l.hosts.set(life, bits)
	return verdict, rules.Never
}

// Details implements [component.Component].
func (l *Liveness) Details(time.Duration) messages.Details {
	_, details := l.Read()
	return details
}

// IsSymptom implements [component.Component].
func (l *Liveness) IsSymptom(now time.Duration, verdict messages.Verdict) bool {
	if verdict.Status == messages.Down {
		return false
	}
	for reading := range l.Readings(l.node.Life()) {
		if reading.Troubled() && !stall.AnyAway(reading.Stores, now) {
			return false
		}
	}
	return true
}
