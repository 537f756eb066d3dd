// Package loop is the component that notices the end of a loop which must last as long as the node.
package loop

import (
	"errors"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

const runOperation = "run"

var errReturned = errors.New("the loop returned with no error")

// Kind is that of the component.
var Kind = &component.Kind{
	Noun: "loop", Section: rules.SectionLoops, Reports: messages.KindLoop, Accepts: component.WaitsOn, Thresholds: rules.StallThresholds,
}

// Loop is the component.
type Loop struct {
	cell  component.Cell
	board *stall.Board
	waits component.Waits

	// Under the cell's mutex.
	rule    rules.Loop
	absence *stall.Absence
}

// New returns a loop that has not begun.
func New(cell component.Cell, board *stall.Board, settings component.Settings) *Loop {
	work := waitgraph.Work{Title: "the loop " + settings.Name}
	return &Loop{cell: cell, board: board, waits: settings.Waits, absence: board.NewAbsence(cell, settings, messages.StallLoop, work, "has not been running")}
}

// Began notes that the host has started the loop.
func (l *Loop) Began() {
	l.cell.Errors().Clear(runOperation)
	l.cell.Update(func(rules.Stamp) { l.rule.Began() })
}

// Ended notes that the loop has returned.
func (l *Loop) Ended(err error) {
	if err == nil {
		err = errReturned
	}
	if !l.cell.Node().Life().Draining() {
		l.cell.StoreError(err, runOperation, false)
	}
	l.cell.Update(func(rules.Stamp) { l.rule.Ended() })
}

// Tune implements [component.Component].
func (l *Loop) Tune(now time.Duration, o rules.Options) { l.absence.Tune(now, o) }

// Moved implements [component.Component].
func (*Loop) Moved() bool { return false }

// Advance implements [component.Component].
func (l *Loop) Advance(now rules.Stamp) {
	l.rule.Observe(now.At, !l.cell.Node().Life().Draining())
	l.absence.Track(now.At, l.rule.AbsentSince())
}

// Judge implements [component.Component].
func (l *Loop) Judge(time.Duration) (messages.Verdict, time.Duration) {
	return l.rule.Verdict(l.absence.Holds()), rules.Never
}

// Details implements [component.Component].
func (l *Loop) Details(time.Duration) messages.Details {
	details := l.rule.Details()
	details.LastError = l.cell.Errors().Last()
	return details
}

// IsSymptom implements [component.Component].
func (l *Loop) IsSymptom(now time.Duration, verdict messages.Verdict) bool {
	return verdict.Status != messages.Down && l.board.NamedAway(now, l.waits)
}
