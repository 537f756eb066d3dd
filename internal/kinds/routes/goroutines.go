package routes

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/messages"
)

func (s *Routes) describe(r *route, age string) (string, *evidence.Suspects) {
	return fmt.Sprintf("a request to %q of %q has not moved for %s", r.rule.Name, s.name, age), r.source.Suspects()
}

func (s *Routes) stillest() *route {
	return slices.MinFunc(s.table.Load().sorted, func(a, b *route) int { return cmp.Compare(a.rule.StillSince, b.rule.StillSince) })
}

// lapse returns the standstill of the stillest route, unless a stall measures that route.
func (s *Routes) lapse(time.Duration) stall.Lapse {
	if s.critical && s.Node.Life().Armed() {
		return stall.Lapse{}
	}
	r := s.stillest()
	return stall.Lapse{Reason: messages.ReasonStuck, Source: r.rule.Name, Since: r.rule.StillSince, After: r.rule.StallTimeout / 3}
}

// listOthers shows the wait graph the requests that have no clock, since stuck work may be waiting for one of them.
func (s *Routes) listOthers(now time.Duration) {
	var pieces []stall.Piece
	if s.Board.SomeWorkLasts(now) {
		for _, request := range s.requests[:min(len(s.requests), maxListed)] {
			if request.rule.StillSince() == rules.Never {
				pieces = append(pieces, request.piece(request.rule.QuietSince()))
			}
		}
	}
	s.others.List(pieces)
}

// track gives a route a source and a meter only while it has requests whose clocks run, as most routes never do.
func (s *Routes) track(now time.Duration, r *route) {
	if r.source == nil && len(r.standing) > 0 {
		r.source = s.Board.NewSource(s.Cell, s.options, s.Waits)
		if s.critical {
			r.meter = s.Board.NewMeter(s.Cell, s.options, stall.Metered{
				Kind: messages.StallRoute, Name: r.rule.Name + " of " + s.name, Source: r.source,
				Describe: func(age string) (string, *evidence.Suspects) { return s.describe(r, age) },
			})
		}
	}
	if r.source == nil {
		return
	}
	r.source.Finished = r.finished
	r.source.Track(now, r.standing)
	r.meter.Track(now)
	r.rule.StillSince = r.source.StillSince()
	if len(r.standing) > 0 {
		return
	}
	if r.meter != nil {
		s.Cell.RemoveClock(r.meter)
	}
	s.Cell.RemoveClock(r.source)
	r.source, r.meter = nil, nil
}
