package routes

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
)

// screen is the look at the requests that are quiet, to find those that wait on a lock. It starts no clock
// and probes no store for the rest, which may be long on purpose. The cell's mutex guards it.
type screen struct {
	underWay bool
	last     time.Duration
	due      time.Duration // or Never
}

func (s *Routes) screenIfDue(now time.Duration) {
	every, oldest := rules.ScreenEvery(s.options.StallTimeout), rules.Never
	for _, request := range s.requests {
		oldest = min(oldest, request.rule.QuietSince())
	}
	if s.screen.due = rules.Never; oldest == rules.Never || s.screen.underWay || !s.node.Life().Armed() {
		return
	}
	if due := max(oldest, s.screen.last) + every; now < due {
		s.screen.due = due
		return
	}
	// Those that move are looked at too, since one that writes to a slow client may hold the lock.
	work, requests := s.NoPieces(), s.requests
	for _, request := range requests {
		work.Pieces = append(work.Pieces, request.piece())
	}
	// Those that are half as old are taken along, since the next look would be late for some of them.
	quiet := slices.DeleteFunc(slices.Clone(requests), func(r *Request) bool { return now-r.rule.QuietSince() < every/2 })
	work.Still, s.screen = now-oldest, screen{underWay: true, last: now, due: rules.Never}
	s.board.Look(s.cell, []evidence.Work{work}, func(now time.Duration, seen []evidence.Sighting) {
		s.screen.underWay = false
		s.noteWaits(now, quiet, work, seen[0])
		s.noteMates(requests, seen[0])
	})
}

// noteWaits takes a look at some of these requests. One whose goroutine was not found stays as it was.
func (s *Routes) noteWaits(now time.Duration, requests []*Request, work evidence.Work, seen evidence.Sighting) {
	waits := map[uintptr]rules.Wait{}
	for i, each := range seen.Each {
		waits[work.Pieces[i].Receiver] = each.Wait
	}
	for _, request := range requests {
		if wait := waits[evidence.Address(request)]; wait != rules.Unseen {
			request.rule.Screened(now, wait, s.turns)
		}
	}
}

// noteMates finds the routes whose oldest waiter may be behind a request that waits beyond the process. Such a
// request began before that wait did. It is of the same route, or in the function where the other waits, or in
// trouble itself: in a call to a store, or left by its caller. A slow upload to another route is none of these.
func (s *Routes) noteMates(requests []*Request, seen evidence.Sighting) {
	waiters := map[*route]int{}
	var outward []int
	for i, each := range seen.Each {
		r, rule := requests[i].route.Load(), requests[i].rule
		if each.Wait.Outward() {
			outward = append(outward, i)
		} else if oldest, some := waiters[r]; rule.WaitsForOthers() && (!some || rule.WaitingSince() < requests[oldest].rule.WaitingSince()) {
			waiters[r] = i
		}
	}
	for _, r := range s.table.Load().sorted {
		waiter, some := waiters[r]
		r.hasMate = some && slices.ContainsFunc(outward, func(i int) bool {
			other, sight, waitsIn := requests[i], seen.Each[i], seen.Each[waiter].Through
			inTrouble := sight.Wait == rules.InCall || other.rule.StillSince() != rules.Never
			return other.rule.Began() <= requests[waiter].rule.WaitingSince() &&
				(inTrouble || other.route.Load() == r || len(waitsIn) > 0 && slices.Contains(sight.Through, waitsIn[0]))
		})
	}
}
