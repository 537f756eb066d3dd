// Package loop is the component that notices the end of a loop which must last as long as the node.
package loop

import (
	"errors"
	"strconv"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

const runOperation = "run"

var errReturned = errors.New("the loop returned with no error")

// Kind describes this kind of component to the runtime.
var Kind = &component.Kind{
	Noun: "loop", Section: rules.SectionLoops, Reports: messages.KindLoop, Accepts: component.WaitsOn, Thresholds: rules.StallThresholds,
}

// Loop follows the loops that run under one name.
type Loop struct {
	stall.Base

	// Under the cell's mutex.
	rule    rules.Loop
	absence *stall.Absence
}

// New returns a loop that has not begun.
func New(base stall.Base, settings component.Settings) *Loop {
	work := waitgraph.Work{Title: "the loop " + strconv.Quote(settings.Name)}
	return &Loop{Base: base, absence: base.Board.NewAbsence(base.Cell, settings, messages.StallLoop, work, "has not been running")}
}

// Began notes that the host has started the loop.
func (l *Loop) Began() {
	l.Cell.Errors().Clear(runOperation)
	l.Cell.Update(func(rules.Stamp) { l.rule.Began() })
}

// Ended notes that the loop has returned.
func (l *Loop) Ended(err error) {
	if err == nil {
		err = errReturned
	}
	if !l.Node.Life().Draining() {
		l.Cell.StoreError(err, runOperation, false)
	}
	l.Cell.Update(func(rules.Stamp) { l.rule.Ended() })
}

// Tune implements [component.Component].
func (l *Loop) Tune(now time.Duration, o rules.Options) { l.absence.Tune(now, o) }

// Advance implements [component.Component].
func (l *Loop) Advance(now rules.Stamp) {
	l.rule.Observe(now.At, !l.Node.Life().Draining())
	l.absence.Track(now.At, l.rule.AbsentSince())
}

// Judge implements [component.Component].
func (l *Loop) Judge(time.Duration) (messages.Verdict, time.Duration) {
	return l.rule.Verdict(l.absence.Holds()), rules.Never
}

// Details implements [component.Component].
func (l *Loop) Details(time.Duration) messages.Details {
	details := l.rule.Details()
	details.LastError = l.Cell.Errors().Last()
	return details
}

// IsSymptom implements [component.Component].
func (l *Loop) IsSymptom(now time.Duration, verdict messages.Verdict) bool {
	return verdict.Status != messages.Down && l.Board.NamedAway(now, l.Waits)
}
