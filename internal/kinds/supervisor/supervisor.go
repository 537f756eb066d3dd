// Package supervisor is the component that judges a loop which keeps a stream being ingested.
package supervisor

import (
	"context"
	"log/slog"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/internal/errlog"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/messages"
)

// Kind is that of the component.
var Kind = &component.Kind{
	Noun: "supervisor", Section: rules.SectionSupervisors, Reports: messages.KindSupervisor,
	Accepts: component.Required | component.Critical | component.StartDelay | component.WaitsOn, Thresholds: rules.SupervisorThresholds,
}

// Supervisor is the component.
type Supervisor struct {
	cell             component.Cell
	node             component.Node
	board            *stall.Board
	name             string
	title, taskTitle string
	waits            component.Waits
	records          *errlog.Records
	source           *stall.Source // nil unless it is critical
	meter            *stall.Meter  // likewise

	// Under the cell's mutex.
	rule         *rules.Supervisor
	restart      stall.Restart
	slack        time.Duration // by which its run timeout is above its stall timeout
	latestRun    *Run          // nil once it has ended
	loop         uint64        // the goroutine that last called Run
	finished     time.Duration // when a run or a task last succeeded
	stallTimeout time.Duration
}

// New returns one that is waiting to run.
func New(cell component.Cell, board *stall.Board, settings component.Settings, startDelay time.Duration, records *errlog.Records) *Supervisor {
	o := settings.Options
	s := &Supervisor{
		cell: cell, node: cell.Node(), board: board, name: settings.Name, waits: settings.Waits, records: records,
		title: "the supervisor " + settings.Name, taskTitle: "a task of the supervisor " + settings.Name,
		restart: board.NewRestart(cell, o), rule: rules.NewSupervisor(rules.SupervisorLimits{StartDelay: startDelay, Required: settings.Required}),
	}
	s.Tune(0, o)
	s.followNode(s.node.Watched()) // the first verdict depends on standby
	if settings.Critical {
		s.source = board.NewSource(cell, o, settings.Waits.Or(component.WritePath))
		s.meter = board.NewMeter(cell, o, stall.Metered{Kind: messages.StallSupervisor, Name: s.name, Source: s.source, Describe: s.describe})
		board.WantCensuses()
	}
	board.WatchLapses(cell, s.lapse, s.describe)
	return s
}

// Suspend stops the counting until Resume.
func (s *Supervisor) Suspend() { s.report(func(rules.Stamp) { s.rule.Suspend() }) }

// Resume starts a suspended supervisor over.
func (s *Supervisor) Resume() { s.report(func(now rules.Stamp) { s.rule.Resume(now.At) }) }

// Stop ends the counting for good.
func (s *Supervisor) Stop() { s.report(func(rules.Stamp) { s.rule.Stop() }) }

// Suspended reports whether it is.
func (s *Supervisor) Suspended() (suspended bool) {
	s.cell.Locked(func(rules.Stamp) { suspended = !s.rule.Counting() && !s.rule.Stopped() })
	return suspended
}

// LogHandler keeps records while the supervisor counts, and passes them all on.
func (s *Supervisor) LogHandler(next slog.Handler) slog.Handler {
	return s.records.Handler(next, func() (keeping bool) {
		s.cell.Locked(func(rules.Stamp) { keeping = s.rule.Counting() })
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
	s.cell.Locked(func(now rules.Stamp) {
		s.followNode(now.At)
		change(now)
		counted = s.rule.Counting()
		verdict, deadline := s.Judge(now.At)
		published, due := s.cell.Published()
		news = verdict != published || deadline < due
	})
	if news {
		s.cell.Wake()
	}
	return counted
}

// fail has count tell the rule of a failure, and keeps its error under the state in which it was met.
func (s *Supervisor) fail(err error, operation string, count func(rules.Stamp, rules.Failure)) {
	marks := rules.Failure{Stream: errchain.Is(err, component.ErrStream), NeedsOperator: errchain.Is(err, component.ErrNeedsOperator)}
	during, needsRestart := errlog.Context{Operation: operation, NeedsOperator: marks.NeedsOperator}, component.NeedsRestart(err)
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
		s.cell.Errors().Add(err, during)
	}
	if needsRestart {
		s.cell.Wake()
	}
}

// cancellation reports whether err only says that its work was called off.
func cancellation(err error) bool {
	return errchain.Is(err, context.Canceled) && !errchain.Is(err, component.ErrNeedsOperator) && !component.NeedsRestart(err)
}

func (s *Supervisor) followNode(now time.Duration) {
	life := s.node.Life()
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
	details.Errors, details.ErrorsTotal = s.cell.Errors().Count()
	details.LastError = s.cell.Errors().Last()
	return details
}

// IsSymptom implements [component.Component].
func (s *Supervisor) IsSymptom(now time.Duration, _ messages.Verdict) bool {
	return s.board.NamedAway(now, s.waits)
}
