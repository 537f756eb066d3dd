package routes

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/messages"
)

func (s *Routes) finder(r *route) stall.Finder {
	return func(matches func(since time.Duration) bool) evidence.Work {
		work := s.NoPieces()
		for _, request := range r.standing {
			if matches(request.rule.StillSince()) && len(work.Pieces) < maxStandstills {
				work.Pieces = append(work.Pieces, request.piece())
			}
		}
		return work
	}
}

func (s *Routes) describe(r *route, age string) (string, []evidence.Suspects) {
	return fmt.Sprintf("a request to %s of %s has not moved for %s", r.rule.Name, s.name, age),
		s.board.SuspectsOrOthers(s.board.StillFor(r.rule.StallTimeout/3, s.finder(r)))
}

func (s *Routes) stillest() *route {
	return slices.MinFunc(s.table.Load().sorted, func(a, b *route) int { return cmp.Compare(a.rule.StillSince, b.rule.StillSince) })
}

// lapse is the stillest route's, unless a stall measures it.
func (s *Routes) lapse(time.Duration) stall.Lapse {
	if s.critical && s.node.Life().Armed() {
		return stall.Lapse{}
	}
	r := s.stillest()
	return stall.Lapse{Reason: messages.ReasonStuck, Source: r.rule.Name, Since: r.rule.StillSince, After: r.rule.StallTimeout / 3}
}
