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
		s.fail(err, taskOperation, func(now rules.Stamp, marks rules.Failure) { s.rule.TaskFailed(now.At, marks) })
	}
}

// Progress counts as a task's success, and as a sign of life of the loop.
func (s *Supervisor) Progress() { s.tasksWork(func(now rules.Stamp) { s.rule.Progress(now.At) }) }

func (s *Supervisor) tasksWork(count func(rules.Stamp)) {
	if s.report(func(now rules.Stamp) {
		count(now)
		s.restart.SucceededAt(taskOperation)
		s.finished = now.At
	}) {
		s.cell.Errors().Clear(taskOperation)
	}
}

// Task is one that has a name.
type Task struct {
	supervisor *Supervisor
	rule       *rules.Task // under the cell's mutex
}

// BeginTask returns nil past [rules.MaxTasks].
func (s *Supervisor) BeginTask(name string) *Task {
	t := &Task{supervisor: s}
	goroutine := s.board.Tracer().Caller()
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

// Progress takes the goroutine that calls it for the task's.
func (t *Task) Progress() {
	s := t.supervisor
	goroutine := s.board.Tracer().Caller()
	s.tasksWork(func(now rules.Stamp) {
		t.rule.Goroutine, t.rule.Reported = goroutine, true
		s.rule.TaskProgressed(now.At, t.rule)
	})
}

// End counts only the first time.
func (t *Task) End(err error) {
	s, wasThere := t.supervisor, false
	s.report(func(rules.Stamp) { wasThere = s.rule.TaskGone(t.rule) })
	if wasThere {
		s.TaskEnded(err)
	}
}
