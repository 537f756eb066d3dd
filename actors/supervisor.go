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

// What [Supervisor.Run] returns in place of running.
var (
	ErrSuspended = supervisor.ErrSuspended
	ErrStopped   = supervisor.ErrStopped
)

// Supervisor watches a loop of the host's that keeps a stream being ingested. It is no Proto.Actor
// supervision strategy: it starts and retries nothing. It is part of readiness only when required, and
// of liveness only when critical. It is safe for concurrent use.
type Supervisor struct {
	handle
	name       string
	supervisor *supervisor.Supervisor
}

// AddSupervisor adds a supervisor, in the state WAITING_TO_RUN. The name "errors" is refused, since the
// route /supervisor/errors has it. The options are [Required], [Critical], [StartDelay], [WaitsOn], [Override] and
// [OnRemove].
func (h *NodeHealth) AddSupervisor(name string, options ...ComponentOption) (*Supervisor, error) {
	if name == "errors" {
		return nil, refuse(supervisor.Kind, name, errors.New("the name is taken by the route /supervisor/errors"))
	}
	w, err := h.wire(supervisor.Kind, name, options)
	if err != nil {
		return nil, err
	}
	added, s, err := enrol(h, supervisor.Kind, w, func(cell component.Cell) *supervisor.Supervisor {
		return supervisor.New(cell, &h.board, w.Settings, w.startDelay, h.errors.NewRecords())
	})
	return orNil(&Supervisor{added, name, s}, err)
}

// Run is one pass of a supervisor's loop. [Supervisor.Run] makes it, in the phase connect.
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
		return refuse(supervisor.Kind, s.name, component.ErrNilFunction)
	}
	return s.supervisor.Run(ctx, func(ctx context.Context, r *supervisor.Run) error { return run(ctx, (*Run)(r)) })
}

// Enter moves the run to a phase. The phase that it leaves has succeeded, which clears that phase's errors.
// Once the run has ended, Enter does nothing. An unknown phase is kept as an error, and changes nothing else.
func (r *Run) Enter(phase messages.Phase) { (*supervisor.Run)(r).Enter(phase) }

// TaskEnded reports the end of one of the supervisor's tasks: nil for a success, and otherwise the error,
// which is kept. One that is [context.Canceled] counts as nothing.
func (s *Supervisor) TaskEnded(err error) { s.supervisor.TaskEnded(err) }

// Progress reports that ingestion works: a record was handled, or a poll found none. It counts as a task's
// success, and keeps a long run from being overdue. It allocates nothing unless it ends some trouble.
func (s *Supervisor) Progress() { s.supervisor.Progress() }

// Task is one of a supervisor's tasks that has a name. It is safe for concurrent use.
type Task struct{ task *supervisor.Task }

// BeginTask reports the start of a task that must show signs of life of its own. If it reports no progress
// for RunTimeout the supervisor is DOWN, and names it. It takes the place of any task with the same name.
// A supervisor can have 65,536.
func (s *Supervisor) BeginTask(name string) (*Task, error) {
	if err := checkName("task", name); err != nil {
		return nil, refuse(supervisor.Kind, s.name, err)
	}
	task := s.supervisor.BeginTask(name)
	if task == nil {
		return nil, refuse(supervisor.Kind, s.name, fmt.Errorf("task %q is past the limit of %d", name, rules.MaxTasks))
	}
	return &Task{task}, nil
}

// Progress reports that the task has handled a record, or polled and found none. Unlike
// [Supervisor.Progress], it does not vouch for the supervisor's loop.
func (t *Task) Progress() { t.task.Progress() }

// End reports the task's end, as [Supervisor.TaskEnded] does. A second call does nothing.
func (t *Task) End(err error) { t.task.End(err) }

// Suspend makes the supervisor SUSPENDED: [Supervisor.Run] refuses, and nothing is counted or stored until
// [Supervisor.Resume]. Ending the tasks, and a run that is under way, is up to the host.
func (s *Supervisor) Suspend() { s.supervisor.Suspend() }

// Resume starts a suspended supervisor over, in CONNECTING_TO_STREAM. It forgets the failures in a row and
// keeps the errors. It does nothing to one that is not suspended.
func (s *Supervisor) Resume() { s.supervisor.Resume() }

// Stop makes the supervisor SHUTTING_DOWN for good, so that a loop that ends on purpose is not overdue. Its
// errors and log records can still be read.
func (s *Supervisor) Stop() { s.supervisor.Stop() }

// Suspended reports whether the supervisor is SUSPENDED.
func (s *Supervisor) Suspended() (suspended bool) { return s.supervisor.Suspended() }

// Remove stops the supervisor, and takes it out of the node with its errors and log records.
func (s *Supervisor) Remove() { s.remove() }

// LogHandler returns a handler that passes each record on to next, unchanged, and keeps the last 1,000 for
// [NodeHealth.SupervisorLogs], with credentials masked. It keeps Info and above, and lower levels if next
// wants them. While the supervisor is suspended or stopped it keeps none. With a nil next it only keeps.
func (s *Supervisor) LogHandler(next slog.Handler) slog.Handler {
	if next == nil {
		next = slog.DiscardHandler
	}
	return s.supervisor.LogHandler(next)
}

// SupervisorLogs returns the log records that a supervisor has kept, oldest first, and whether there is
// a supervisor of that name.
func (h *NodeHealth) SupervisorLogs(name string) (records []messages.LogRecord, exists bool) {
	if s, ok := h.runtime.Component(supervisor.Kind.Path(name)).(*supervisor.Supervisor); ok {
		return s.Logs(), true
	}
	return nil, false
}
