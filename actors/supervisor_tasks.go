package actors

import (
	"cmp"
	"fmt"
	"sync/atomic"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
)

// taskOperation stands for the phase in the errors of tasks.
const taskOperation = "task"

// TaskEnded reports the end of one of the supervisor's tasks: nil for a success, and otherwise the error,
// which is kept. One that is [context.Canceled] counts as nothing.
func (s *Supervisor) TaskEnded(err error) {
	switch {
	case err == nil:
		s.tasksWork(func(rules.Stamp) { s.rule.TaskSucceeded() })
	case !cancellation(err):
		s.fail(err, taskOperation, func(now rules.Stamp, marks rules.Failure) { s.rule.TaskFailed(now.At, marks) })
	}
}

// Progress reports that ingestion works: a record was handled, or a poll found none. It counts as a task's
// success, and keeps a long run from being overdue. It allocates nothing unless it ends some trouble.
func (s *Supervisor) Progress() { s.tasksWork(func(now rules.Stamp) { s.rule.Progress(now.At) }) }

func (s *Supervisor) tasksWork(count func(rules.Stamp)) {
	if s.report(func(now rules.Stamp) { count(now); s.cell.restart.SucceededAt(taskOperation) }) {
		s.cell.errors.Clear(taskOperation)
	}
}

// Task is one of a supervisor's tasks that has a name. It is safe for concurrent use.
type Task struct {
	supervisor *Supervisor
	rule       *rules.Task
	located    atomic.Bool
}

// BeginTask reports the start of a task that must show signs of life of its own. If it reports no progress
// for RunTimeout the supervisor is DOWN, and names it. It takes the place of any task with the same name.
// A supervisor can have 65,536.
func (s *Supervisor) BeginTask(name string) (*Task, error) {
	if err := checkName("task", name); err != nil {
		return nil, supervisorSpecies.refuse(s.name, err)
	}
	t := &Task{supervisor: s}
	if s.report(func(now rules.Stamp) { t.rule = s.rule.TaskBegan(now.At, name) }); t.rule == nil {
		return nil, supervisorSpecies.refuse(s.name, fmt.Errorf("task %q is past the limit of %d", name, rules.MaxTasks))
	}
	return t, nil
}

// Progress reports that the task has handled a record, or polled and found none. Unlike
// [Supervisor.Progress], it does not vouch for the supervisor's loop.
func (t *Task) Progress() {
	s := t.supervisor
	var goroutine uint64
	if s.stall != nil && !t.located.Load() && !t.located.Swap(true) && !s.cell.health.simulated() {
		goroutine = evidence.GoroutineID()
	}
	s.tasksWork(func(now rules.Stamp) {
		t.rule.Goroutine = cmp.Or(goroutine, t.rule.Goroutine)
		s.rule.TaskProgressed(now.At, t.rule)
	})
}

// End reports the task's end, as [Supervisor.TaskEnded] does. A second call does nothing.
func (t *Task) End(err error) {
	s, wasThere := t.supervisor, false
	if s.report(func(rules.Stamp) { wasThere = s.rule.TaskGone(t.rule) }); wasThere {
		s.TaskEnded(err)
	}
}
