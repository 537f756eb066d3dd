package supervisor

import (
	"fmt"
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/messages"
)

// noteLoop reads the goroutine of a caller of Run, once a tick at most, for a loop that hangs between two runs.
func (s *Supervisor) noteLoop() {
	if tick := s.node.Timeline().Ticks + 1; s.loopSeenAt.Swap(tick) != tick && s.node.ReadsStacks() {
		loop := evidence.GoroutineID()
		s.cell.Locked(func(rules.Stamp) { s.loop = loop })
	}
}

func (s *Supervisor) goroutines(matches func(since time.Duration) bool) evidence.Work {
	work := evidence.Work{Frame: RunFrame, Source: s.source}
	loop, task, stillest := s.rule.SilentSince(s.slack)
	if s.latestRun != nil && matches(loop) {
		work.Pieces = append(work.Pieces, s.runPiece())
	}
	if stillest != nil && matches(task) {
		piece := evidence.Piece{Name: s.cell.Path() + "/" + stillest.Name()}
		if stillest.Reported {
			piece.Goroutine = stillest.Goroutine
		}
		work.Pieces = append(work.Pieces, piece)
	}
	return work
}

func (s *Supervisor) runPiece() evidence.Piece {
	return evidence.Piece{Name: s.cell.Path(), Receiver: evidence.Address(s.latestRun), Label: s.name, Labelled: true}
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

func (s *Supervisor) describe(age string) (string, []evidence.Suspects) {
	now := s.node.Watched()
	loop, task, stillest := s.rule.SilentSince(0)
	if s.lapse(now).Reason == messages.ReasonTaskOverdue || task < loop {
		work := evidence.Work{Still: now - task, Pieces: []evidence.Piece{{Goroutine: stillest.Goroutine}}}
		suspects := s.board.SuspectsOrOthers(work)
		if !stillest.Reported { // whoever began it may have gone on to other things
			suspects[0] = suspects[0].Perhaps()
		}
		return fmt.Sprintf("the task %s of the supervisor %s has been silent for %s", stillest.Name(), s.name, age), suspects
	}
	subject := fmt.Sprintf("the supervisor %s has been silent for %s", s.name, age)
	if s.latestRun == nil {
		suspects := s.board.SuspectsOrOthers(evidence.Work{Still: now - loop, Senior: true, Pieces: []evidence.Piece{{Goroutine: s.loop}}})
		suspects[0] = suspects[0].Perhaps()
		return subject, suspects
	}
	return subject, s.board.SuspectsOrOthers(evidence.Work{Still: now - loop, Frame: RunFrame, Source: s.source, Pieces: []evidence.Piece{s.runPiece()}})
}
