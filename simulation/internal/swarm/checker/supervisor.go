package checker

import (
	"cmp"
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/model"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// supervisor is the truth of a supervisor. The host reports all of it, so no rule here is in doubt: a
// passing error never makes it unhealthy, and a block always does.
type supervisor struct {
	*source
	required   bool
	loop, task *work // the swarm names one task at a time

	hasTask                  bool
	taskHeard                time.Duration
	suspended, stopped, hung bool
	everRan, everClean       bool
	runs, tasks              outcomes
	silence, silentTo        time.Duration
}

// outcomes are the latest of a supervisor's runs, or of its tasks.
type outcomes struct {
	failedAt []time.Duration // in a row
	clean    int             // in a row
	tripped  bool
}

func (o *outcomes) failed(now time.Duration, after int, span time.Duration) {
	o.failedAt, o.clean = append(o.failedAt, now), 0
	o.tripped = o.tripped || len(o.failedAt) >= after && now-o.failedAt[0] >= span
}

func (o *outcomes) succeeded(recoverAfter int) {
	o.failedAt, o.clean = nil, o.clean+1
	o.tripped = o.tripped && o.clean < recoverAfter
}

func (c *Checker) newSupervisor(spec scenario.Gate, waits storeSet) *supervisor {
	s := &supervisor{source: c.newSource(messages.StallSupervisor, spec.Work, waits), required: spec.Required}
	s.loop, s.task = s.newWork(model.Work(messages.PathSupervisors+"/"+spec.Name)), s.newWork(model.TaskOf(spec.Name, Task))
	c.liveness.progress[s.loop.name] = func() { s.do(scenario.Step{Do: scenario.SupervisorProgress}) }
	c.supervisors = append(c.supervisors, s)
	return s
}

// Task is the name of the one task of each supervisor that the checker follows.
const Task = "reader"

func (s *supervisor) add() {
	*s = supervisor{source: s.source, required: s.required, loop: s.loop, task: s.task, silentTo: s.now}
	s.heard(s.loop)
}

func (s *supervisor) remove() {
	s.stopped, s.hasTask = true, false
	s.loop.move(false)
	s.task.move(false)
}

func (s *supervisor) runTimeout() time.Duration { return cmp.Or(s.options.RunTimeout, s.timeout) }

// heard starts a silence over. A stall "holds no sooner" than that is overdue.
func (s *supervisor) heard(w *work) {
	wait, expected := w.wait, s.hasTask
	if s.noteIf(&s.taskHeard, w == s.task); w == s.loop {
		s.silence, expected = 0, s.expected()
	}
	if w.move(expected && s.counts()); w.blocked {
		w.stillSince += max(s.runTimeout()-s.timeout, 0)
	}
	w.wait = wait
}

// expected is false "before its first run", unless "the node is RUNNING and not on standby".
func (s *supervisor) expected() bool {
	return s.everRan || s.node.state == messages.Running && !s.node.standby
}

// counts is false "while it is suspended or stopped", when "nothing is counted or stored".
func (s *supervisor) counts() bool { return !s.suspended && !s.stopped }

func (s *supervisor) do(step scenario.Step) {
	for range cmp.Or(step.Times, 1) {
		switch {
		case step.Do == scenario.SupervisorStop:
			s.stopped = true
		case step.Do == scenario.SupervisorSuspend:
			s.suspended = true
		case step.Do == scenario.TaskBegin:
			s.hasTask, s.task.wait = true, scenario.Wait{}
			s.heard(s.task)
		case step.Do == scenario.TaskHang:
			s.task.wait, s.task.waitBegan = step.Wait, s.monotonic
		case step.Do == scenario.TaskEnd: // the swarm cancels it, which counts as nothing
			s.hasTask = false
			s.heard(s.task)
		case step.Do == scenario.SupervisorResume:
			if s.suspended {
				s.suspended, s.runs, s.tasks = false, outcomes{}, outcomes{}
				s.heard(s.loop)
				s.heard(s.task)
			}
		case !s.counts():
			if step.Do == scenario.SupervisorRun {
				s.hung, s.loop.wait = false, scenario.Wait{}
			}
		case step.Do == scenario.SupervisorRun:
			s.run(step.Result)
			s.loop.wait, s.loop.waitBegan = step.Wait, s.monotonic
		case step.Do == scenario.SupervisorProgress:
			s.heard(s.loop)
			s.tasks.succeeded(s.options.TaskHealthyAfter)
		case step.Result == scenario.ResultOK:
			s.tasks.succeeded(s.options.TaskHealthyAfter)
		case step.Result == scenario.ResultFailed:
			s.tasks.failed(s.now, s.options.TaskUnhealthyAfter, s.options.UnhealthyFor)
		}
	}
}

func (s *supervisor) run(result scenario.Result) {
	if s.hung {
		s.hung = false
		s.run(scenario.ResultOK)
	}
	s.everRan = true
	s.heard(s.loop)
	switch result {
	case scenario.ResultHang:
		s.hung = true
	case scenario.ResultOK:
		s.everClean = true
		s.runs.succeeded(s.options.HealthyAfter)
	default:
		s.runs.failed(s.now, s.options.UnhealthyAfter, s.options.UnhealthyFor)
		s.runs.tripped = s.runs.tripped || result == scenario.ResultOperatorError
	}
}

func (s *supervisor) review() {
	if s.expected() {
		s.silence += s.now - s.silentTo
	}
	s.silentTo = s.now
	if s.loop.blocked != (s.expected() && s.counts()) && (s.loop.blocked || s.silence == 0) {
		silence := s.silence
		s.heard(s.loop)
		s.silence = silence
	}
	if s.task.blocked && !s.counts() {
		s.heard(s.task)
	}
	s.loop.quiet = !s.loopOverdue() && !s.taskOverdue()
	s.task.quiet = s.loop.quiet
}

func (s *supervisor) loopOverdue() bool { return s.counts() && s.silence >= s.runTimeout() }

func (s *supervisor) taskOverdue() bool {
	return s.counts() && s.hasTask && s.aged(s.taskHeard, s.runTimeout())
}

func (s *supervisor) judge(r *ruling) {
	r.when(s.loopOverdue(), messages.Down, messages.ReasonRunOverdue)
	r.when(s.taskOverdue(), messages.Down, messages.ReasonTaskOverdue)
	r.when(s.counts() && s.runs.tripped, messages.Down, messages.ReasonRunsFailing)
	r.when(s.counts() && s.tasks.tripped, messages.Down, messages.ReasonTasksFailing)
	r.when(s.required && !s.everClean && !s.node.standby, messages.Down, messages.ReasonNeverRan)
	r.when(s.counts() && len(s.runs.failedAt) > 0, messages.Degraded, messages.ReasonRetrying)
	r.otherwiseUp()
}
