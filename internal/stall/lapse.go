package stall

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// Lapse is stuck work that cannot fail liveness, such as an actor that is not critical. A lapse has no stall clock,
// but evidence is still taken of it. The zero value means that there is no lapse.
type Lapse struct {
	Reason messages.Reason // the reason that the component shows
	Source string
	Since  time.Duration
	After  time.Duration // how long the lapse must last before evidence is taken
}

// lapseWatch has evidence taken once for each lapse. It implements [component.Clock].
type lapseWatch struct {
	witness  Witness
	cell     component.Cell
	current  func(now time.Duration) Lapse
	describe Describe

	// Under the cell's mutex.
	told      Lapse
	notBefore time.Duration
}

// WatchLapses calls current after each of the cell's steps, and has evidence taken of each lapse that it returns.
// Pass the result to the cell's RemoveClock to stop that.
func (b *Board) WatchLapses(cell component.Cell, current func(now time.Duration) Lapse, describe Describe) component.Clock {
	w := &lapseWatch{witness: b.config.Witness, cell: cell, current: current, describe: describe}
	if !cell.Node().Simulated() {
		cell.AddClock(w)
	}
	return w
}

func (*lapseWatch) Running() bool { return false }
func (*lapseWatch) Start()        {}

func (w *lapseWatch) Stop() {
	if w.told.Reason != "" {
		w.witness.Moved(w.work())
	}
	w.told = Lapse{}
}

func (w *lapseWatch) work() evidence.Stuck {
	return evidence.Stuck{Component: w.cell.Path(), Source: w.told.Source}
}

func (w *lapseWatch) Step(now time.Duration) (deadline time.Duration) {
	if !w.cell.Node().Life().Has(rules.Started) {
		return rules.Never
	}
	lapse := w.current(now)
	if lapse.Reason == w.told.Reason && lapse.Source == w.told.Source && lapse.Since == w.told.Since {
		return rules.Never
	}
	w.Stop()
	if lapse.Reason == "" || lapse.Since == rules.Never {
		return rules.Never
	}
	// Where slow pieces overlap without end, each is the oldest for a moment. That must not keep the camera running.
	if due := max(lapse.Since+lapse.After, w.notBefore); now < due {
		return due
	}
	w.told, w.notBefore = lapse, now+lapse.After
	w.witness.Lapsed(w.work(), lapse.Reason, now-lapse.Since, w.describe)
	return rules.Never
}
