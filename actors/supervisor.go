package actors

import (
	"cmp"
	"errors"
	"time"

	"github.com/nodehealth/nodehealth/internal/errlog"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

var supervisorSpecies = &species{
	noun: "supervisor", parent: messages.PathSupervisors, kind: messages.KindSupervisor,
	accepts: []string{"Required", "Critical", "StartDelay", "WaitsOn"},
	overrides: []string{
		"unhealthyAfter", "healthyAfter", "unhealthyFor", "taskUnhealthyAfter", "taskHealthyAfter", "runTimeout",
	},
}

// Supervisor watches a loop of the host's that keeps a stream being ingested. It is no Proto.Actor
// supervision strategy: it starts and retries nothing. It is part of readiness only when required, and
// of liveness only when critical. It is safe for concurrent use.
type Supervisor struct {
	cell    cell
	name    string
	rule    *rules.Supervisor
	records *errlog.Records
	stall   *stall        // nil unless it is critical
	slack   time.Duration // by which its run timeout is above its stall timeout

	// Under the cell's mutex.
	latestRun *Run // nil once it has ended
}

// AddSupervisor adds a supervisor, in the state WAITING_TO_RUN. The name "errors" is refused, since the
// route /supervisor/errors has it. The options are [Required], [Critical], [StartDelay], [WaitsOn], [Override] and
// [OnRemove].
func (h *NodeHealth) AddSupervisor(name string, options ...ComponentOption) (*Supervisor, error) {
	if name == "errors" {
		return nil, supervisorSpecies.refuse(name, errors.New("the name is taken by the route /supervisor/errors"))
	}
	w, err := h.wire(supervisorSpecies, name, options)
	if err != nil {
		return nil, err
	}
	o := w.options
	s := &Supervisor{name: name, records: h.shelf.NewRecords(), rule: rules.NewSupervisor(rules.SupervisorLimits{
		UnhealthyAfter: o.UnhealthyAfter, HealthyAfter: o.HealthyAfter, UnhealthyFor: o.UnhealthyFor,
		TaskUnhealthyAfter: o.TaskUnhealthyAfter, TaskHealthyAfter: o.TaskHealthyAfter,
		RunTimeout: cmp.Or(o.RunTimeout, o.StallTimeout), StartDelay: w.startDelay, Required: w.required,
	})}
	s.cell.init(h, supervisorSpecies, name, w, s)
	s.followNode(h.watched()) // the first verdict depends on standby
	var stalls []*stall
	if w.critical {
		s.stall, s.slack = newStall(&s.cell, messages.StallSupervisor, name, o, rules.OwnWork), max(o.RunTimeout-o.StallTimeout, 0)
		s.stall.waits = func() []waitList { return []waitList{w.waits.or(writePath)} }
		s.stall.goroutines = s.goroutines
		stalls = append(stalls, s.stall)
	}
	if err := h.enrol(&s.cell, stalls...); err != nil {
		return nil, err
	}
	return s, nil
}

// Suspend makes the supervisor SUSPENDED: [Supervisor.Run] refuses, and nothing is counted or stored until
// [Supervisor.Resume]. Ending the tasks, and a run that is under way, is up to the host.
func (s *Supervisor) Suspend() { s.report(func(rules.Stamp) { s.rule.Suspend() }) }

// Resume starts a suspended supervisor over, in CONNECTING_TO_STREAM. It forgets the failures in a row and
// keeps the errors. It does nothing to one that is not suspended.
func (s *Supervisor) Resume() { s.report(func(now rules.Stamp) { s.rule.Resume(now.At) }) }

// Stop makes the supervisor SHUTTING_DOWN for good, so that a loop that ends on purpose is not overdue. Its
// errors and log records can still be read.
func (s *Supervisor) Stop() { s.report(func(rules.Stamp) { s.rule.Stop() }) }

// Suspended reports whether the supervisor is SUSPENDED.
func (s *Supervisor) Suspended() (suspended bool) {
	s.cell.locked(func(rules.Stamp) { suspended = !s.rule.Counting() && !s.rule.Stopped() })
	return suspended
}

// Remove stops the supervisor, and takes it out of the node with its errors and log records.
func (s *Supervisor) Remove() {
	s.records.Release()
	s.cell.remove(s.rule.Stop)
}

// report changes the rule, and returns whether the change counted. Tasks may report each record that they
// ingest, so it wakes the actor only for a new verdict or an earlier deadline.
func (s *Supervisor) report(change func(now rules.Stamp)) (counted bool) {
	news := false
	s.cell.locked(func(now rules.Stamp) {
		s.followNode(now.At)
		change(now)
		counted = s.rule.Counting()
		verdict, deadline := s.judge(now.At)
		news = verdict != s.cell.standing.Load().Verdict || int64(deadline) < s.cell.deadline.Load()
	})
	if news {
		s.cell.wake()
	}
	return counted
}

func (s *Supervisor) moved() bool { return s.stall != nil }

func (s *Supervisor) advance(now rules.Stamp) {
	if s.followNode(now.At); s.stall != nil {
		loop, task, _ := s.rule.SilentSince(s.slack)
		s.stall.quiet = !s.rule.Overdue(now.At)
		s.stall.track(now.At, loop, task)
	}
}

func (s *Supervisor) followNode(now time.Duration) {
	life := s.cell.health.life()
	s.rule.SetNode(now, life.armed(), life.has(standby))
}

func (s *Supervisor) goroutines(matches func(since time.Duration) bool) (work evidence.Work) {
	loop, task, stillest := s.rule.SilentSince(s.slack)
	if s.latestRun != nil && matches(loop) {
		work.Pieces = append(work.Pieces, evidence.Piece{Name: s.cell.path, Receiver: evidence.Address(s.latestRun)})
	}
	if stillest != nil && matches(task) {
		work.Pieces = append(work.Pieces, evidence.Piece{Goroutine: stillest.Goroutine})
	}
	return work
}

func (s *Supervisor) judge(now time.Duration) (messages.Verdict, time.Duration) {
	return s.rule.Verdict(now), s.rule.Deadline(now)
}

func (s *Supervisor) details(now time.Duration) messages.Details {
	details := s.rule.Details(now)
	details.Errors, details.ErrorsTotal = s.cell.errors.Count()
	details.LastError = s.cell.errors.Last()
	return details
}
