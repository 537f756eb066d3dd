package model

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

var runErrors = map[scenario.Result]error{
	scenario.ResultStreamError:   actors.StreamError(errors.New("the stream does not answer")),
	scenario.ResultError:         errors.New("the run failed"),
	scenario.ResultOperatorError: actors.NeedsOperator(errors.New("the stream is gone")),
}

var taskErrors = map[scenario.Result]error{
	scenario.ResultOK:        nil,
	scenario.ResultFailed:    errors.New("the task failed"),
	scenario.ResultCancelled: context.Canceled,
}

type supervisor struct {
	host   *Host
	name   string
	handle *actors.Supervisor
	hung   *piece // the run that hangs
	tasks  map[string]*task
}

// task is one that has a name.
type task struct {
	handle *actors.Task
	*piece
}

func (h *Host) addSupervisor(name string) (remove func(), err error) {
	_, options, err := h.gate(h.node.Supervisors, name)
	if err != nil {
		return nil, err
	}
	handle, err := h.Health.AddSupervisor(name, options...)
	if err != nil {
		return nil, err
	}
	if removed := h.supervisors[name]; removed != nil {
		removed.hung.release()
		for _, name := range slices.Sorted(maps.Keys(removed.tasks)) {
			removed.tasks[name].release()
		}
	}
	h.supervisors[name] = &supervisor{host: h, name: name, handle: handle, tasks: map[string]*task{}}
	return handle.Remove, nil
}

func (s *supervisor) do(step scenario.Step) error {
	for range cmp.Or(step.Times, 1) {
		switch step.Do {
		case scenario.SupervisorRun:
			s.run(step.Result, cmp.Or(step.Phase, messages.PhaseConnect), step.Wait)
		case scenario.SupervisorTask:
			s.handle.TaskEnded(taskErrors[step.Result])
		case scenario.SupervisorProgress:
			s.handle.Progress()
		case scenario.SupervisorSuspend:
			s.handle.Suspend()
		case scenario.SupervisorResume:
			s.handle.Resume()
		case scenario.SupervisorStop:
			s.handle.Stop()
		default:
			return unknownAction(step)
		}
		s.host.World.Settle()
	}
	return nil
}

func (s *supervisor) run(result scenario.Result, last messages.Phase, wait scenario.Wait) {
	if s.hung != nil {
		s.hung.release()
		s.hung = nil
		s.host.World.Settle()
	}
	if result == scenario.ResultHang {
		path := messages.PathSupervisors + "/" + s.name
		s.hung = s.host.newPiece(path, WorkName(path), s.handle.Progress)
		s.hung.wait = wait
	}
	hung := s.hung
	body := func(_ context.Context, run *actors.Run) error {
		for _, phase := range []messages.Phase{messages.PhaseConnect, messages.PhaseDiscover, messages.PhaseCreate} {
			run.Enter(phase)
			if phase == last && hung != nil {
				hung.hold()
			} else if phase == last && result != scenario.ResultOK {
				return runErrors[result]
			}
		}
		return nil
	}
	// Run gives back the error that was asked for, or says that the supervisor is suspended or stopped.
	s.host.World.Go(func() { _ = s.handle.Run(context.Background(), body) })
}

// doToTask does nothing to one that has not begun.
func (s *supervisor) doToTask(step scenario.Step) error {
	t := s.tasks[step.Task]
	if t != nil {
		t.release()
	}
	switch {
	case step.Do == scenario.TaskBegin:
		handle, err := s.handle.BeginTask(step.Task)
		if err != nil {
			return err
		}
		t = &task{handle: handle}
		s.tasks[step.Task] = t
	case t == nil:
		return nil
	case step.Do == scenario.TaskEnd:
		t.handle.End(taskErrors[step.Result])
		delete(s.tasks, step.Task)
		return nil
	}
	work := TaskOf(s.name, step.Task)
	t.piece = s.host.newPiece(string(work), work, t.handle.Progress).started()
	t.wait = step.Wait
	return nil
}
