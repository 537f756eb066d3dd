package actors

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/kinds/supervisor"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// The errors that [Supervisor.Run] returns when it does not call its function.
var (
	ErrSuspended = supervisor.ErrSuspended
	ErrStopped   = supervisor.ErrStopped
)

// Supervisor watches a loop of the host's that ingests a stream. It is not a Proto.Actor supervision strategy: it
// starts and retries nothing. A supervisor affects readiness only if it is [Required], and liveness only if it is
// [Critical]. It is safe for concurrent use.
type Supervisor struct{ handle[*supervisor.Supervisor] }

// AddSupervisor adds a supervisor, in the state WAITING_TO_RUN. The name "errors" is refused, because it would clash
// with the route /supervisor/errors. The options are [Required], [Critical], [StartDelay], [WaitsOn], [Override] and
// [OnRemove].
func (h *NodeHealth) AddSupervisor(name string, options ...ComponentOption) (*Supervisor, error) {
	w := h.wire(supervisor.Kind, name, options)
	w.refuseIf(name == "errors", errors.New("the name is taken by the route /supervisor/errors"))
	return add[Supervisor](w, with(supervisor.New, h.errors))
}

// Run is one pass of a supervisor's loop. [Supervisor.Run] creates it, in the phase [messages.PhaseConnect].
type Run supervisor.Run

// Run calls run once, on the caller's goroutine, and returns its error. However run ends, the supervisor
// learns of it:
//
//   - nil is a clean run;
//   - an error is a failed run, and is kept with the phase that the run had reached;
//   - a panic is a failed run too, and comes back as an error that names the line;
//   - [context.Canceled], once ctx is cancelled, is neither clean nor failed. A missed deadline is a failure.
//
// While the supervisor is suspended or stopped, Run returns [ErrSuspended] or [ErrStopped] without calling
// run. It sets no deadline: a run that hangs makes the supervisor overdue.
func (s *Supervisor) Run(ctx context.Context, run func(context.Context, *Run) error) error {
	if run == nil {
		return refuse(supervisor.Kind, s.inner.Name(), component.ErrNilFunction)
	}
	return s.inner.Run(ctx, func(ctx context.Context, r *supervisor.Run) error { return run(ctx, (*Run)(r)) })
}

// Enter moves the run to a phase. The previous phase has then succeeded, which clears that phase's errors. Enter does
// nothing once the run has ended. An unknown phase is stored as an error, and changes nothing else.
func (r *Run) Enter(phase messages.Phase) { (*supervisor.Run)(r).Enter(phase) }

// TaskEnded reports the end of one of the supervisor's tasks. Nil is a success. An error is a failure and is stored,
// except that [context.Canceled] is not counted.
func (s *Supervisor) TaskEnded(err error) { s.inner.TaskEnded(err) }

// Progress reports that ingestion works: a record was handled, or a poll found none. It counts as a task's
// success, and keeps a long run from being overdue. It allocates nothing unless it ends some trouble.
func (s *Supervisor) Progress() { s.inner.Progress() }

// Task is a named task of a supervisor, which must report its own progress. It is safe for concurrent use.
type Task struct{ task *supervisor.Task }

// BeginTask reports the start of a named task. If the task reports no progress for RunTimeout, the supervisor is DOWN
// and names the task. The new task replaces any task with the same name. A supervisor can have 65,536 tasks.
func (s *Supervisor) BeginTask(name string) (*Task, error) {
	if err := checkName("task", name); err != nil {
		return nil, refuse(supervisor.Kind, s.inner.Name(), err)
	}
	task := s.inner.BeginTask(name)
	if task == nil {
		return nil, refuse(supervisor.Kind, s.inner.Name(), fmt.Errorf("task %q is past the limit of %d", name, rules.MaxTasks))
	}
	return &Task{task}, nil
}

// Progress reports that the task has handled a record, or polled and found none. Unlike
// [Supervisor.Progress], it does not vouch for the supervisor's loop.
func (t *Task) Progress() { t.task.Progress() }

// End reports the task's end, as [Supervisor.TaskEnded] does. A second call does nothing.
func (t *Task) End(err error) { t.task.End(err) }

// Suspend makes the supervisor SUSPENDED: [Supervisor.Run] returns [ErrSuspended], and nothing is counted or stored
// until [Supervisor.Resume]. The host must itself end the tasks, and any run that is under way.
func (s *Supervisor) Suspend() { s.inner.Suspend() }

// Resume starts a suspended supervisor again, in the state CONNECTING_TO_STREAM. The supervisor forgets its count of
// failures in a row, and keeps its errors. Resume does nothing if the supervisor is not suspended.
func (s *Supervisor) Resume() { s.inner.Resume() }

// Stop makes the supervisor SHUTTING_DOWN for good, so that a loop that ends on purpose is not overdue. Its
// errors and log records can still be read.
func (s *Supervisor) Stop() { s.inner.Stop() }

// Suspended reports whether the supervisor is SUSPENDED.
func (s *Supervisor) Suspended() (suspended bool) { return s.inner.Suspended() }

// Remove stops the supervisor, and takes it out of the node with its errors and log records.
func (s *Supervisor) Remove() { s.remove() }

// LogHandler returns a handler that passes each record on to next, unchanged. The handler also keeps the last 1,000
// records for [NodeHealth.SupervisorLogs], with credentials masked. It keeps the levels from Info up, and any lower
// level that next has enabled. It keeps nothing while the supervisor is suspended or stopped. If next is nil, records
// are only kept.
func (s *Supervisor) LogHandler(next slog.Handler) slog.Handler {
	if next == nil {
		next = slog.DiscardHandler
	}
	return s.inner.LogHandler(next)
}

// SupervisorLogs returns the log records that a supervisor has kept, oldest first, and whether there is
// a supervisor of that name.
func (h *NodeHealth) SupervisorLogs(name string) (records []messages.LogRecord, exists bool) {
	if s, ok := h.runtime.Component(supervisor.Kind.Path(name)).(*supervisor.Supervisor); ok {
		return s.Logs(), true
	}
	return nil, false
}
