package stall

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
)

// Finder says how to find the pieces of some work that have been still since a time which matches.
type Finder = func(matches func(since time.Duration) bool) evidence.Work

// StillFor is the work that has been still for at least so long.
func (b *Board) StillFor(age time.Duration, find Finder) evidence.Work {
	now, longest := b.config.Node.Watched(), age
	work := find(func(since time.Duration) bool {
		longest = max(longest, now-since)
		return now-since >= age
	})
	work.Still, work.Others = longest, b.unlabelled(work.Frame)
	return work
}

// amongNeighbours adds the other work that stands still, which some work may be waiting for.
func (b *Board) amongNeighbours(work evidence.Work) evidence.Work {
	for _, n := range listed(b, &b.neighbours) {
		// It may have stopped later, but what has only just begun is not stuck.
		if other := b.StillFor(work.Still/2, n.Find); len(other.Pieces) > 0 {
			work.Around = append(work.Around, other)
		}
	}
	return work
}

// Suspects picks the goroutines of some work, for the evidence.
func (b *Board) Suspects(work evidence.Work) evidence.Suspects {
	return b.config.Observer.Suspects(b.amongNeighbours(work))
}

// SuspectsOrOthers are the work's own goroutines or, failing those, the likeliest of any others.
func (b *Board) SuspectsOrOthers(work evidence.Work) []evidence.Suspects {
	return []evidence.Suspects{b.Suspects(work), evidence.Blocked(), evidence.HostCode()}
}

// Begun is SuspectsOrOthers for so many pieces that are known only by their starts, and that any other work may
// be running. With no count, they are a guess.
func (b *Board) Begun(work evidence.Work, starts []evidence.Start, pieces int) []evidence.Suspects {
	work.Delegates = true
	work = b.amongNeighbours(work)
	suspects := []evidence.Suspects{b.config.Observer.Begun(work, starts, pieces)}
	for _, other := range work.Around {
		suspects = append(suspects, b.config.Observer.Suspects(other).Perhaps())
	}
	return append(suspects, evidence.Blocked(), evidence.HostCode())
}

// SuspectedWork is all of the work that has been still for long enough to matter.
func (m *Meter) SuspectedWork() evidence.Work {
	return m.board.StillFor(m.rule.Timeout/3, m.work.Goroutines)
}

// Suspects are [Board.SuspectsOrOthers] of that work.
func (m *Meter) Suspects() []evidence.Suspects { return m.board.SuspectsOrOthers(m.SuspectedWork()) }
