package model

import (
	"cmp"
	"context"
	"errors"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// supervisorErrors has the error for each result of a run or a task. Any other result is a success.
var supervisorErrors = map[scenario.Result]error{
	scenario.ResultStreamError:   actors.StreamError(errors.New("the stream does not answer")),
	scenario.ResultError:         errors.New("the run failed"),
	scenario.ResultOperatorError: actors.NeedsOperator(errors.New("the stream is gone")),
	scenario.ResultFailed:        errors.New("the task failed"),
	scenario.ResultCancelled:     context.Canceled,
}

type supervisor struct {
	*component
	*actors.Supervisor
	hung  *piece           // the run that hangs
	tasks map[string]*task // by name
}

type task struct {
	handle *actors.Task
	*piece
}

func addSupervisor(c *component) (part, error) {
	handle, err := c.host.Health.AddSupervisor(c.Name, c.options...)
	return &supervisor{component: c, Supervisor: handle, tasks: map[string]*task{}}, err
}

func (s *supervisor) do(step scenario.Step) error {
	for range cmp.Or(step.Times, 1) {
		switch step.Do {
		case scenario.SupervisorRun:
			s.run(step)
		case scenario.SupervisorTask:
			s.TaskEnded(supervisorErrors[step.Result])
		case scenario.SupervisorProgress:
			s.Progress()
		case scenario.SupervisorSuspend:
			s.Suspend()
		case scenario.SupervisorResume:
			s.Resume()
		case scenario.SupervisorStop:
			s.Stop()
		case scenario.TaskBegin, scenario.TaskHang, scenario.TaskEnd:
			return s.doToTask(step)
		}
		s.host.World.Settle()
	}
	return nil
}

// run first lets a run that hangs finish.
func (s *supervisor) run(step scenario.Step) {
	if s.hung.blocked() {
		s.hung.release()
		s.host.World.Settle()
	}
	var hung *piece
	if step.Result == scenario.ResultHang {
		hung = s.newPiece(s.path, s.Progress)
		hung.wait, s.hung = step.Wait, hung
	}
	last := cmp.Or(step.Phase, messages.PhaseConnect)
	body := func(_ context.Context, run *actors.Run) error {
		for _, phase := range []messages.Phase{messages.PhaseConnect, messages.PhaseDiscover, messages.PhaseCreate} {
			run.Enter(phase)
			if phase == last && hung != nil {
				hung.hold()
			} else if phase == last && step.Result != scenario.ResultOK {
				return supervisorErrors[step.Result]
			}
		}
		return nil
	}
	// Run returns the error that the step asked for, or says that the supervisor is suspended or stopped.
	s.host.World.Go(func() { _ = s.Run(context.Background(), body) })
}

// doToTask ignores a step that would hang or end a task which has not begun.
func (s *supervisor) doToTask(step scenario.Step) error {
	t := s.tasks[step.Task]
	if t != nil {
		t.release()
	}
	switch {
	case step.Do == scenario.TaskBegin:
		handle, err := s.BeginTask(step.Task)
		if err != nil {
			return err
		}
		t = &task{handle: handle}
		s.tasks[step.Task] = t
	case t == nil:
		return nil
	case step.Do == scenario.TaskEnd:
		t.handle.End(supervisorErrors[step.Result])
		delete(s.tasks, step.Task)
		return nil
	}
	t.piece = s.newPiece(s.path+"/"+step.Task, t.handle.Progress).started()
	t.wait = step.Wait
	return nil
}
