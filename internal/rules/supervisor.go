package rules

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// SupervisorLimits are the thresholds that judge a supervisor.
type SupervisorLimits struct {
	UnhealthyAfter, HealthyAfter         int
	TaskUnhealthyAfter, TaskHealthyAfter int
	UnhealthyFor, RunTimeout, StartDelay time.Duration
	Required                             bool
}

// ErrorMarks are the marks that the host has put on an error.
type ErrorMarks struct{ Stream, NeedsOperator bool }

// Supervisor judges a loop that ingests a stream.
type Supervisor struct {
	limits SupervisorLimits

	nodeActive, standby bool // a node is active while it is RUNNING and not on standby
	suspended, stopped  bool

	everRan, everConnected, everClean bool
	settled                           bool           // there has been a clean run since the supervisor was added or resumed
	phase                             messages.Phase // the phase that the latest run reached
	underWay                          int
	streamError                       bool // the latest failed run had a stream error
	runs, tasks                       streak

	// silentFor is how long the loop had been silent at the time countedTo. A start delay makes it negative.
	silentFor, countedTo time.Duration

	named namedTasks
}

// NewSupervisor returns a supervisor that is waiting to run, on a node that is not RUNNING.
func NewSupervisor(limits SupervisorLimits) *Supervisor {
	return &Supervisor{limits: limits, silentFor: -limits.StartDelay}
}

// Tune takes new thresholds. They apply to a row of failures or successes from its next event on.
func (s *Supervisor) Tune(o Options) {
	l := &s.limits
	l.UnhealthyAfter, l.HealthyAfter, l.UnhealthyFor = o.UnhealthyAfter, o.HealthyAfter, o.UnhealthyFor
	l.TaskUnhealthyAfter, l.TaskHealthyAfter, l.RunTimeout = o.TaskUnhealthyAfter, o.TaskHealthyAfter, cmp.Or(o.RunTimeout, o.StallTimeout)
}

// SetNode takes whether the node is RUNNING, and whether it is on standby.
func (s *Supervisor) SetNode(now time.Duration, running, standby bool) {
	s.silentFor, s.countedTo = s.silence(now), now
	s.nodeActive, s.standby = running && !standby, standby
}

// Counting reports whether runs and tasks are counted. They are not while the supervisor is suspended or stopped.
func (s *Supervisor) Counting() bool { return !s.suspended && !s.stopped }

// Stopped reports whether the supervisor is stopped.
func (s *Supervisor) Stopped() bool { return s.stopped }

// EverConnected reports whether any run got past connecting.
func (s *Supervisor) EverConnected() bool { return s.everConnected }

// RunBegan starts a run. One of RunSucceeded, RunFailed and RunEnded must end it.
func (s *Supervisor) RunBegan(now time.Duration) {
	s.underWay++
	if s.Counting() {
		s.everRan, s.phase = true, messages.PhaseConnect
		s.silentFor, s.countedTo = 0, now
	}
}

// Entered moves a run to a phase.
func (s *Supervisor) Entered(phase messages.Phase) {
	if s.Counting() {
		s.phase = phase
		s.everConnected = s.everConnected || phase != messages.PhaseConnect
	}
}

// RunSucceeded ends a clean run.
func (s *Supervisor) RunSucceeded(now time.Duration) {
	s.RunEnded(now)
	if s.Counting() {
		s.everConnected, s.everClean, s.settled = true, true, true
		s.runs.succeed(s.limits.HealthyAfter)
	}
}

// RunFailed ends a run that failed.
func (s *Supervisor) RunFailed(now time.Duration, f ErrorMarks) {
	s.RunEnded(now)
	if s.Counting() {
		s.streamError = f.Stream
		s.runs.fail(now, f.NeedsOperator, s.limits.UnhealthyAfter, s.limits.UnhealthyFor)
	}
}

// RunEnded ends a run. Called alone, it ends a run that was cancelled, and so neither failed nor succeeded.
func (s *Supervisor) RunEnded(now time.Duration) {
	s.underWay--
	if s.Counting() {
		s.signOfLife(now)
	}
}

// TaskSucceeded counts a task's success. The success does not show that the loop is alive, because tasks can outlive
// the loop.
func (s *Supervisor) TaskSucceeded() {
	if s.Counting() {
		s.tasks.succeed(s.limits.TaskHealthyAfter)
	}
}

// TaskFailed counts a task's failure.
func (s *Supervisor) TaskFailed(now time.Duration, f ErrorMarks) {
	if s.Counting() {
		s.tasks.fail(now, f.NeedsOperator, s.limits.TaskUnhealthyAfter, s.limits.UnhealthyFor)
	}
}

// Progress counts as a task's success and as a sign of life.
func (s *Supervisor) Progress(now time.Duration) {
	if s.Counting() {
		s.TaskSucceeded()
		s.signOfLife(now)
	}
}

// Suspend stops the counting until Resume.
func (s *Supervisor) Suspend() { s.suspended = true }

// Resume starts a suspended supervisor again. The supervisor still remembers whether it has ever connected, and ever
// had a clean run.
func (s *Supervisor) Resume(now time.Duration) {
	if !s.suspended || s.stopped {
		return
	}
	s.suspended, s.settled, s.phase = false, false, messages.PhaseConnect
	s.runs, s.tasks = streak{}, streak{}
	s.signOfLife(now)
	for _, t := range s.named.byName {
		t.heard = now
	}
}

// Stop ends the counting for good.
func (s *Supervisor) Stop() { s.stopped = true }

// signOfLife ends a silence, but does not shorten what is left of a start delay.
func (s *Supervisor) signOfLife(now time.Duration) {
	s.silentFor, s.countedTo = min(s.silence(now), 0), now
}

func (s *Supervisor) expected() bool { return s.everRan || s.nodeActive }

func (s *Supervisor) silence(now time.Duration) time.Duration {
	if !s.expected() {
		return s.silentFor
	}
	return s.silentFor + max(now-s.countedTo, 0)
}

// Deadline returns when the loop or a named task becomes overdue if nothing happens, or Never.
func (s *Supervisor) Deadline(now time.Duration) time.Duration {
	loop, task, _ := s.SilentSince(0)
	return min(at(loop).due(now, s.limits.RunTimeout), at(task).due(now, s.limits.RunTimeout))
}

// SilentSince returns when the loop last showed a sign of life, and when its most silent task did. Slack is added to
// both times. A time is Never while no sign of life is expected.
func (s *Supervisor) SilentSince(slack time.Duration) (loop, task time.Duration, stillest *Task) {
	loop, task = Never, Never
	if !s.Counting() {
		return loop, task, nil
	}
	if s.expected() {
		loop = later(s.countedTo, -min(s.silentFor, 0)) - max(s.silentFor, 0)
	}
	stillest = s.named.stillest()
	if stillest != nil {
		task = stillest.heard
	}
	return later(loop, slack), later(task, slack), stillest
}

// Overdue reports whether the loop or a named task has been silent for the run timeout.
func (s *Supervisor) Overdue(now time.Duration) bool {
	_, reason := s.State(now)
	return reason == messages.ReasonRunOverdue || reason == messages.ReasonTaskOverdue
}

// State returns the state, and the reason if that state is an unhealthy one.
func (s *Supervisor) State(now time.Duration) (messages.SupervisorState, messages.Reason) {
	switch {
	case s.stopped:
		return messages.SupervisorShuttingDown, ""
	case s.suspended:
		return messages.SupervisorSuspended, ""
	case s.silence(now) >= s.limits.RunTimeout:
		return messages.SupervisorUnhealthy, messages.ReasonRunOverdue
	case s.named.anyOverdue(now, s.limits.RunTimeout):
		return messages.SupervisorUnhealthy, messages.ReasonTaskOverdue
	case s.runs.tripped && s.streamError && !s.everConnected:
		return messages.SupervisorUnableToConnect, messages.ReasonRunsFailing
	case s.runs.tripped && s.streamError:
		return messages.SupervisorLostContact, messages.ReasonRunsFailing
	case s.runs.tripped:
		return messages.SupervisorUnhealthy, messages.ReasonRunsFailing
	case s.tasks.tripped:
		return messages.SupervisorUnhealthy, messages.ReasonTasksFailing
	case s.settled:
		return messages.SupervisorRunning, ""
	case s.phase == messages.PhaseConnect:
		return messages.SupervisorConnecting, ""
	case s.phase == messages.PhaseDiscover:
		return messages.SupervisorDiscovering, ""
	case s.phase == messages.PhaseCreate:
		return messages.SupervisorCreatingTasks, ""
	default:
		return messages.SupervisorWaitingToRun, ""
	}
}

// Verdict judges the supervisor. It does not allocate, because it is called at each report of progress.
func (s *Supervisor) Verdict(now time.Duration) messages.Verdict {
	state, reason := s.State(now)
	switch {
	case reason != "":
		return messages.Verdict{Status: messages.Down, Reason: reason, Message: s.explain(state, reason)}
	case s.limits.Required && !s.everClean && !s.standby:
		return messages.Verdict{Status: messages.Down, Reason: messages.ReasonNeverRan, Message: "It is required, and has not had a clean run yet."}
	case s.Counting() && s.runs.failures > 0:
		return messages.Verdict{Status: messages.Degraded, Reason: messages.ReasonRetrying, Message: "Its latest run failed, and it will try again."}
	default:
		return up
	}
}

func (s *Supervisor) explain(state messages.SupervisorState, reason messages.Reason) string {
	switch {
	case reason == messages.ReasonTaskOverdue:
		return s.named.stillest().overdue
	case reason == messages.ReasonRunOverdue && s.underWay > 0:
		return "A run neither ends nor makes progress."
	case reason == messages.ReasonRunOverdue:
		return "Its next run has not started."
	case reason == messages.ReasonTasksFailing && s.tasks.needsOperator:
		return "A task failed with an error that retrying will not fix."
	case reason == messages.ReasonTasksFailing:
		return "Its tasks keep failing, with no progress between."
	case s.runs.needsOperator:
		return "A run failed with an error that retrying will not fix."
	case state == messages.SupervisorUnableToConnect:
		return "It has never been able to connect to its stream."
	case state == messages.SupervisorLostContact:
		return "It has lost contact with its stream."
	default:
		return "Its runs keep failing."
	}
}

// Details describes the supervisor. The caller adds the figures from the error history.
func (s *Supervisor) Details(now time.Duration) *messages.SupervisorDetails {
	details := &messages.SupervisorDetails{
		Required:      s.limits.Required,
		EverConnected: s.everConnected,
		Blocked:       s.Verdict(now).Status == messages.Down,
		NeedsOperator: s.runs.needsOperator || s.tasks.needsOperator,
		FailedRuns:    s.runs.failures,
	}
	details.State, _ = s.State(now)
	if s.Counting() {
		details.OverdueTasks = strings.Join(s.named.overdue(now, s.limits.RunTimeout), ", ")
	}
	if s.underWay > 0 {
		details.Phase = s.phase
	}
	switch {
	case s.runs.tripped:
		details.Recovery = fmt.Sprintf("%d of %d", s.runs.successes, s.limits.HealthyAfter)
	case s.tasks.tripped:
		details.Recovery = fmt.Sprintf("%d of %d", s.tasks.successes, s.limits.TaskHealthyAfter)
	}
	return details
}
