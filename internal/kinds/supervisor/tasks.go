package supervisor

import (
	"github.com/nodehealth/nodehealth/internal/rules"
)

// taskOperation stands for the phase in the errors of tasks.
const taskOperation = "task"

// TaskEnded counts the end of a task.
func (s *Supervisor) TaskEnded(err error) {
	switch {
	case err == nil:
		s.tasksWork(func(rules.Stamp) { s.rule.TaskSucceeded() })
	case !cancellation(err):
		s.fail(err, taskOperation, func(now rules.Stamp, marks rules.ErrorMarks) { s.rule.TaskFailed(now.At, marks) })
	}
}

// Progress counts as a task's success, and as a sign of life of the loop.
func (s *Supervisor) Progress() { s.tasksWork(func(now rules.Stamp) { s.rule.Progress(now.At) }) }

func (s *Supervisor) tasksWork(count func(rules.Stamp)) {
	counted := s.report(func(now rules.Stamp) {
		count(now)
		s.restart.SucceededAt(taskOperation)
		s.finished = now.At
	})
	if counted {
		s.Cell.Errors().Clear(taskOperation)
	}
}

// Task is a named task of a supervisor.
type Task struct {
	supervisor *Supervisor
	rule       *rules.Task // under the cell's mutex
}

// BeginTask starts a named task. It returns nil if the supervisor already has [rules.MaxTasks] tasks.
func (s *Supervisor) BeginTask(name string) *Task {
	t := &Task{supervisor: s}
	goroutine := s.Board.Tracer().Caller()
	s.report(func(now rules.Stamp) {
		t.rule = s.rule.TaskBegan(now.At, name)
		if t.rule != nil {
			t.rule.Goroutine = goroutine
		}
	})
	if t.rule == nil {
		return nil
	}
	return t
}

// Progress notes that the task makes progress, on the caller's goroutine.
func (t *Task) Progress() {
	s := t.supervisor
	goroutine := s.Board.Tracer().Caller()
	s.tasksWork(func(now rules.Stamp) {
		t.rule.Goroutine, t.rule.Reported = goroutine, true
		s.rule.TaskProgressed(now.At, t.rule)
	})
}

// End counts the end of the task. A second call does nothing.
func (t *Task) End(err error) {
	s, wasThere := t.supervisor, false
	s.report(func(rules.Stamp) { wasThere = s.rule.TaskGone(t.rule) })
	if wasThere {
		s.TaskEnded(err)
	}
}
