package supervisor

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// The keys of the two pieces that a supervisor's stall measures.
const loopKey, taskKey = 0, 1

// pieces describes the loop and the most silent task. Each is left out until its clock has begun to run.
func (s *Supervisor) pieces(now time.Duration) (pieces []stall.Piece) {
	loop, task, stillest := s.rule.SilentSince(s.slack)
	if loop <= now {
		pieces = append(pieces, stall.Piece{Key: loopKey, Work: s.loopWork(loop)})
	}
	if task <= now {
		pieces = append(pieces, stall.Piece{Key: taskKey, Work: s.taskWork(stillest, task)})
	}
	return pieces
}

func (s *Supervisor) loopWork(since time.Duration) waitgraph.Work {
	work := waitgraph.Work{Title: s.title, Began: since, Since: since}
	if s.latestRun != nil {
		work.Goroutine, work.Name = s.loop, s.Cell.Path()
	}
	return work
}

// taskWork describes a task. The task has no goroutine until it has reported progress, because the goroutine that began
// it may have gone on to other work.
func (s *Supervisor) taskWork(task *rules.Task, since time.Duration) waitgraph.Work {
	work := waitgraph.Work{Title: s.taskTitle, Began: since, Since: since}
	if s.Node.Simulated() {
		work.Name = s.Cell.Path() + "/" + task.Name()
	}
	if task.Reported {
		work.Goroutine = task.Goroutine
	}
	return work
}

func (s *Supervisor) lapse(now time.Duration) stall.Lapse {
	loop, task, _ := s.rule.SilentSince(0)
	switch _, reason := s.rule.State(now); reason {
	case messages.ReasonRunOverdue:
		return stall.Lapse{Reason: reason, Since: loop}
	case messages.ReasonTaskOverdue:
		return stall.Lapse{Reason: reason, Since: task}
	default:
		return stall.Lapse{}
	}
}

func (s *Supervisor) describe(age string) (string, *evidence.Suspects) {
	now := s.Node.Watched()
	loop, task, stillest := s.rule.SilentSince(0)
	subject, work, lastSeen := fmt.Sprintf("the supervisor %q has been silent for %s", s.name, age), s.loopWork(loop), s.loop
	if s.lapse(now).Reason == messages.ReasonTaskOverdue || task < loop {
		subject = fmt.Sprintf("the task %q of the supervisor %q has been silent for %s", stillest.Name(), s.name, age)
		work, lastSeen = s.taskWork(stillest, task), stillest.Goroutine
	}
	work.Find = func(goroutines []waitgraph.Goroutine) []waitgraph.Match {
		if i := slices.IndexFunc(goroutines, func(g waitgraph.Goroutine) bool { return g.ID == lastSeen }); i >= 0 {
			return []waitgraph.Match{{Index: i}}
		}
		return nil
	}
	return subject, &evidence.Suspects{Work: []waitgraph.Work{work}, Question: s.Board.Question(now, s.stallTimeout), OrOthers: true}
}
