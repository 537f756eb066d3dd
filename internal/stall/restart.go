package stall

import (
	"fmt"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// Restart times a component's errors that only a restart cures. It implements [component.Clock]. The cell's
// mutex guards it, and only Note takes that itself.
type Restart struct {
	board *Board
	cell  component.Cell
	rule  rules.Restart
	gauge *Gauge // nil until there has been such an error, as for nearly every cell
}

// NewRestart returns a Restart. It costs the cell nothing until the first error.
func (b *Board) NewRestart(cell component.Cell, options rules.Options) Restart {
	return Restart{board: b, cell: cell, rule: rules.Restart{After: rules.Timeout{Length: options.StoreDownAfter}}}
}

// Tune implements [component.Tunable].
func (r *Restart) Tune(now time.Duration, options rules.Options) {
	r.rule.After.Tune(now, options.StoreDownAfter, r.gauge != nil && r.gauge.latest().Holds())
}

// Failed notes an error that only a restart cures. The caller wakes the cell.
func (r *Restart) Failed(now time.Duration, operation string) {
	r.rule.Failed(now, operation)
	if r.gauge == nil {
		r.gauge = &Gauge{}
		r.cell.AddClock(r)
	}
}

// Succeeded clears the error. The caller need not wake the cell, because a running clock does that at each tick.
func (r *Restart) Succeeded() { r.rule.Succeeded() }

// SucceededAt clears the error if that error came from this operation.
func (r *Restart) SucceededAt(operation string) { r.rule.SucceededAt(operation) }

// Note takes any outcome of an operation. The caller does not hold the cell's mutex.
func (r *Restart) Note(operation string, err error) {
	if component.NeedsRestart(err) {
		r.cell.Update(func(now rules.Stamp) { r.Failed(now.At, operation) })
	} else if err == nil {
		r.cell.Locked(func(rules.Stamp) { r.SucceededAt(operation) })
	}
}

// Running implements [component.Clock].
func (r *Restart) Running() bool { return r.gauge.Running() }

// Start implements [component.Clock].
func (r *Restart) Start() { r.board.add(r.gauge, messages.StallRestart) }

// Stop implements [component.Clock].
func (r *Restart) Stop() { r.board.remove(r.gauge) }

// Step implements [component.Clock].
func (r *Restart) Step(now time.Duration) (deadline time.Duration) {
	life := r.cell.Node().Life()
	reading := Reading{Epoch: life.Epoch(), StallReport: rules.StallReport{Kind: messages.StallRestart, Source: r.cell.Path(), Timeout: r.rule.After.Length}}
	deadline = rules.Never
	if life.Armed() {
		reading.StallReading, deadline = r.rule.Reading(now, r.cell.Node().ArmedAt())
		reading.Date(now, r.cell.Node().Wall, r.gauge.latest().StallReport)
	}
	r.board.publish(r.gauge, reading, func(age string) (string, *evidence.Suspects) {
		return fmt.Sprintf("%q has had an error that is marked as needing a restart for %s", r.cell.Path(), age), nil
	})
	return deadline
}
