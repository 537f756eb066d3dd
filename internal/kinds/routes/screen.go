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
	work := s.NoPieces()
	// Those that are half as old are taken along, since the next look would be late for some of them.
	quiet := slices.DeleteFunc(slices.Clone(s.requests), func(r *Request) bool { return now-r.rule.QuietSince() < every/2 })
	for _, request := range quiet {
		work.Pieces = append(work.Pieces, request.piece())
	}
	work.Still, s.screen = now-oldest, screen{underWay: true, last: now, due: rules.Never}
	s.board.Look(s.cell, []evidence.Work{work}, func(now time.Duration, seen []evidence.Sighting) {
		s.screen.underWay = false
		s.noteLocks(now, quiet, work, seen[0])
		s.noteMates(quiet, seen[0])
	})
}

// noteLocks takes a look at some of these requests. One whose goroutine was not found stays as it was.
func (s *Routes) noteLocks(now time.Duration, requests []*Request, work evidence.Work, seen evidence.Sighting) {
	waits := map[uintptr]rules.Wait{}
	for i, each := range seen.Each {
		waits[work.Pieces[i].Receiver] = each.Wait
	}
	for _, request := range requests {
		wait := waits[evidence.Address(request)]
		if wait == rules.Unseen {
			continue
		}
		if request.rule.Screened(now, wait == rules.OnLock); request.onLock.Swap(wait == rules.OnLock) && wait != rules.OnLock {
			request.route.Load().lockGaveOut.Store(true)
		}
	}
}

// noteMates finds the routes whose lock may be held by a request that waits on the network: one of the same
// route, or one that is in the function where the others wait.
func (s *Routes) noteMates(requests []*Request, seen evidence.Sighting) {
	outwardRoutes, outwardFunctions := map[*route]bool{}, map[string]bool{}
	for i, each := range seen.Each {
		if !each.Wait.Outward() {
			continue
		}
		outwardRoutes[requests[i].route.Load()] = true
		for _, function := range each.Through {
			outwardFunctions[function] = true
		}
	}
	for _, r := range s.table.Load().sorted {
		r.hasMate = outwardRoutes[r]
	}
	for i, each := range seen.Each {
		if each.Wait == rules.OnLock && len(each.Through) > 0 && outwardFunctions[each.Through[0]] {
			requests[i].route.Load().hasMate = true
		}
	}
}
