// Package supervisor is the component that judges a loop which ingests a stream.
package supervisor

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/internal/errlog"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/messages"
)

// Kind describes this kind of component to the runtime.
var Kind = &component.Kind{
	Noun: "supervisor", Section: rules.SectionSupervisors, Reports: messages.KindSupervisor,
	Accepts: component.Required | component.Critical | component.StartDelay | component.WaitsOn, Thresholds: rules.SupervisorThresholds,
}

// Supervisor follows the runs and the tasks of one ingesting loop.
type Supervisor struct {
	stall.Base
	name             string
	title, taskTitle string
	records          *errlog.Records
	source           *stall.Source // nil unless the supervisor is critical
	meter            *stall.Meter  // nil unless the supervisor is critical

	// Under the cell's mutex.
	rule         *rules.Supervisor
	restart      stall.Restart
	slack        time.Duration // by how much the run timeout exceeds the stall timeout
	latestRun    *Run          // nil once that run has ended
	loop         uint64        // the goroutine that last called Run
	finished     time.Duration // when a run or a task last succeeded
	stallTimeout time.Duration
}

// New returns a supervisor that is waiting to run.
func New(base stall.Base, settings component.Settings, budget *errlog.Budget) *Supervisor {
	cell, board, o := base.Cell, base.Board, settings.Options
	s := &Supervisor{
		Base: base, name: settings.Name, records: budget.NewRecords(),
		title: "the supervisor " + strconv.Quote(settings.Name), taskTitle: "a task of the supervisor " + strconv.Quote(settings.Name),
		restart: board.NewRestart(cell, o), rule: rules.NewSupervisor(rules.SupervisorLimits{StartDelay: settings.StartDelay, Required: settings.Required}),
	}
	s.Tune(0, o)
	s.followNode(s.Node.Watched()) // the first verdict depends on standby
	if settings.Critical {
		s.source = board.NewSource(cell, o, settings.Waits.Or(component.WritePath))
		s.meter = board.NewMeter(cell, o, stall.Metered{Kind: messages.StallSupervisor, Name: s.name, Source: s.source, Describe: s.describe})
		board.WantCensuses()
	}
	board.WatchLapses(cell, s.lapse, s.describe)
	return s
}

// Name returns the supervisor's name.
func (s *Supervisor) Name() string { return s.name }

// Suspend stops the counting until Resume.
func (s *Supervisor) Suspend() { s.report(func(rules.Stamp) { s.rule.Suspend() }) }

// Resume starts a suspended supervisor over.
func (s *Supervisor) Resume() { s.report(func(now rules.Stamp) { s.rule.Resume(now.At) }) }

// Stop ends the counting for good.
func (s *Supervisor) Stop() { s.report(func(rules.Stamp) { s.rule.Stop() }) }

// Suspended reports whether the supervisor is suspended.
func (s *Supervisor) Suspended() (suspended bool) {
	s.Cell.Locked(func(rules.Stamp) { suspended = !s.rule.Counting() && !s.rule.Stopped() })
	return suspended
}

// LogHandler returns a handler that passes every record on. It also keeps the records, unless the supervisor is
// suspended or stopped.
func (s *Supervisor) LogHandler(next slog.Handler) slog.Handler {
	return s.records.Handler(next, func() (keeping bool) {
		s.Cell.Locked(func(rules.Stamp) { keeping = s.rule.Counting() })
		return keeping
	})
}

// Logs returns the records that were kept.
func (s *Supervisor) Logs() []messages.LogRecord { return s.records.List() }

// Retire implements [component.Retiring].
func (s *Supervisor) Retire() {
	s.records.Release()
	s.rule.Stop()
}

// report changes the rule, and returns whether the change counted. Tasks may report each record that they
// ingest, so it wakes the actor only for a new verdict or an earlier deadline.
func (s *Supervisor) report(change func(now rules.Stamp)) (counted bool) {
	news := false
	s.Cell.Locked(func(now rules.Stamp) {
		s.followNode(now.At)
		change(now)
		counted = s.rule.Counting()
		verdict, deadline := s.Judge(now.At)
		published, due := s.Cell.Published()
		news = verdict != published || deadline < due
	})
	if news {
		s.Cell.Wake()
	}
	return counted
}

// fail counts a failure by calling count, and stores the error with the state that the supervisor had before.
func (s *Supervisor) fail(err error, operation string, count func(rules.Stamp, rules.ErrorMarks)) {
	marks := rules.ErrorMarks{Stream: errchain.Is(err, component.ErrStream), NeedsOperator: errchain.Is(err, component.ErrNeedsOperator)}
	during, needsRestart := errlog.Circumstances{Operation: operation, NeedsOperator: marks.NeedsOperator}, component.NeedsRestart(err)
	during.Retried = slices.Contains(phases[:], messages.Phase(operation))
	counted := s.report(func(now rules.Stamp) {
		state, _ := s.rule.State(now.At)
		during.State, during.InitialConnection = string(state), operation != taskOperation && !s.rule.EverConnected()
		count(now, marks)
		if needsRestart && s.rule.Counting() && operation == taskOperation {
			s.restart.Failed(now.At, taskOperation)
		} else if needsRestart && s.rule.Counting() {
			s.restart.Failed(now.At, runOperation)
		}
	})
	if counted {
		s.Cell.Errors().Add(err, during)
	}
	if needsRestart {
		s.Cell.Wake()
	}
}

// cancellation reports whether err only says that its work was called off.
func cancellation(err error) bool {
	return errchain.Is(err, context.Canceled) && !errchain.Is(err, component.ErrNeedsOperator) && !component.NeedsRestart(err)
}

func (s *Supervisor) followNode(now time.Duration) {
	life := s.Node.Life()
	s.rule.SetNode(now, life.Armed(), life.Has(rules.Standby))
}

// Tune implements [component.Component].
func (s *Supervisor) Tune(now time.Duration, o rules.Options) {
	loop, task, _ := s.rule.SilentSince(s.slack)
	s.slack = max(o.RunTimeout-o.StallTimeout, 0)
	newLoop, newTask, _ := s.rule.SilentSince(s.slack)
	s.meter.Redate(now, loop, newLoop)
	s.meter.Redate(now, task, newTask)
	s.meter.Tune(now, o)
	s.source.Tune(o)
	s.stallTimeout = o.StallTimeout
	s.rule.Tune(o)
	s.restart.Tune(now, o)
}

// Moved implements [component.Component].
func (s *Supervisor) Moved() bool { return s.meter != nil }

// Advance implements [component.Component].
func (s *Supervisor) Advance(now rules.Stamp) {
	s.followNode(now.At)
	if s.meter != nil {
		s.meter.Quiet, s.meter.Slack = !s.rule.Overdue(now.At), s.slack
		s.source.Finished = s.finished
		s.source.Track(now.At, s.pieces(now.At))
		s.meter.Track(now.At)
	}
}

// Judge implements [component.Component].
func (s *Supervisor) Judge(now time.Duration) (messages.Verdict, time.Duration) {
	return s.rule.Verdict(now), s.rule.Deadline(now)
}

// Details implements [component.Component].
func (s *Supervisor) Details(now time.Duration) messages.Details {
	details := s.rule.Details(now)
	details.Errors, details.ErrorsTotal = s.Cell.Errors().Count()
	details.LastError = s.Cell.Errors().Last()
	return details
}
