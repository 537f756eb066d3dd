package stall

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
)

// maxPieces bounds those that are looked for in one capture, for each clock.
const maxPieces = 256

// Neighbour is a source of work with goroutines of its own, which other work may be waiting for. Its methods
// take no lock.
type Neighbour interface {
	// Piece names one piece of it, as in "an actor of accounts".
	Piece() string
	// Find finds the pieces that have been still since a time which matches.
	Find(matches func(since time.Duration) bool) evidence.Work
	// Unlabelled counts the pieces that are running in a frame, and have no pprof label.
	Unlabelled(frame string) int
}

// AddNeighbour lets other work find it.
func (b *Board) AddNeighbour(n Neighbour) { enlist(b, &b.neighbours, n) }

// RemoveNeighbour undoes [Board.AddNeighbour].
func (b *Board) RemoveNeighbour(n Neighbour) { delist(b, &b.neighbours, n) }

func (b *Board) unlabelled(frame string) (count int) {
	for _, n := range listed(b, &b.neighbours) {
		count += n.Unlabelled(frame)
	}
	return count
}

// Standstill is a piece of work that has not moved since a time.
type Standstill struct {
	Piece evidence.Piece
	Since time.Duration
}

// Standstills implements [Neighbour] for a component that publishes its pieces at each tick.
type Standstills struct {
	piece, source, frame string
	list                 atomic.Pointer[[]Standstill] // replaced, never changed in place
	unlabelled           atomic.Int64
}

// Init takes the words for one piece, the value of [evidence.SourceKey], and the frame in which pieces run.
func (s *Standstills) Init(piece, source, frame string) {
	s.piece, s.source, s.frame = piece, source, frame
}

// Source is the value of [evidence.SourceKey].
func (s *Standstills) Source() string { return s.source }

// Publish copies a list, unless it is the same as the last: work that waits out an outage must make no garbage.
func (s *Standstills) Publish(list []Standstill) {
	same := func(a, b Standstill) bool {
		return a.Since == b.Since && a.Piece.Receiver == b.Piece.Receiver && a.Piece.Name == b.Piece.Name &&
			a.Piece.Label == b.Piece.Label && a.Piece.Labelled == b.Piece.Labelled
	}
	switch last := s.list.Load(); {
	case len(list) == 0:
		s.list.Store(nil)
	case last == nil || !slices.EqualFunc(*last, list, same):
		s.list.Store(new(slices.Clone(list)))
	}
}

// Any reports whether the latest list has a piece.
func (s *Standstills) Any() bool { return s.list.Load() != nil }

// SetUnlabelled takes how many pieces are running with no label, whether or not they are listed.
func (s *Standstills) SetUnlabelled(count int) { s.unlabelled.Store(int64(count)) }

// Piece implements [Neighbour].
func (s *Standstills) Piece() string { return s.piece }

// NoPieces is a work of this source, to which pieces can be added.
func (s *Standstills) NoPieces() evidence.Work {
	return evidence.Work{Source: s.source, Frame: s.frame}
}

// Find implements [Neighbour].
func (s *Standstills) Find(matches func(since time.Duration) bool) evidence.Work {
	work := s.NoPieces()
	if list := s.list.Load(); list != nil {
		for _, still := range *list {
			if matches(still.Since) && len(work.Pieces) < maxPieces {
				work.Pieces = append(work.Pieces, still.Piece)
			}
		}
	}
	return work
}

// Unlabelled implements [Neighbour].
func (s *Standstills) Unlabelled(frame string) int {
	if frame != s.frame {
		return 0
	}
	return int(s.unlabelled.Load())
}
