package checker

import (
	"cmp"
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// supervisor checks two things: a passing error never makes a supervisor unhealthy, and a blocked loop always does.
type supervisor struct {
	*work     // its loop, which counts as stopped from each sign of life to the next
	task      *work
	ranAt     time.Duration
	failures  int  // of runs in a row
	hasFailed bool // enough runs have failed to make the supervisor unhealthy
	ended     bool // the host has stopped the supervisor for good
}

func (s *supervisor) start() {
	s.failures, s.hasFailed, s.ended = 0, false, false
	s.stop(scenario.Wait{})
	s.cause = Hidden // whether a first run is overdue depends on the lifecycle, which the checker does not follow here
}

func (s *supervisor) do(step scenario.Step) {
	switch step.Do {
	case scenario.SupervisorSuspend, scenario.SupervisorResume, scenario.SupervisorStop:
		s.ended = s.ended || step.Do == scenario.SupervisorStop
		s.part.suspended = s.ended || step.Do == scenario.SupervisorSuspend
	case scenario.SupervisorRun:
		s.run(step)
	case scenario.SupervisorProgress:
		s.moved()
	case scenario.TaskBegin, scenario.TaskHang:
		s.task.stop(step.Wait)
	case scenario.TaskEnd:
		s.task.release()
	}
}

func (s *supervisor) run(step scenario.Step) {
	if s.part.suspended {
		s.wait = scenario.Wait{} // the run is refused
		return
	}
	s.release()
	s.stop(step.Wait)
	s.ranAt = s.now
	if step.Result == scenario.ResultOK {
		s.failures = 0
	} else {
		s.failures += cmp.Or(step.Times, 1)
	}
	s.hasFailed = s.hasFailed || s.failures >= s.Options.UnhealthyAfter || step.Result == scenario.ResultOperatorError
}

func (s *supervisor) check() {
	overdueAt := s.since + min(cmp.Or(s.Options.RunTimeout, s.timeout), s.timeout)
	switch shown := s.part.shown; {
	case shown.reason == messages.ReasonRunsFailing && !s.hasFailed:
		s.failVerdict(VerdictsAreTimely, s.part, messages.Degraded, "its errors have all passed")
	case shown.reason == messages.ReasonRetrying && s.failures == 0 && s.now > s.ranAt+2*s.tick:
		s.failVerdict(VerdictsAreTimely, s.part, messages.Up, "its latest run has succeeded")
	case shown.status != messages.Down && s.cause != Hidden && s.now > overdueAt+2*s.tick:
		s.failVerdict(VerdictsAreTimely, s.part, messages.Down, "its loop is blocked")
	}
}
