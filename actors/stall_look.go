package actors

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// looks is what a stall keeps of its looks at the work's goroutines. The cell's mutex guards it.
type looks struct {
	underWay     bool // so a capture that hangs costs one goroutine
	traced       map[time.Duration]*tracedWork
	callsTo      []*Store // that the work was seen to be in a call to, whatever it was declared to wait on
	outwardActor string   // a watched actor that waits on something beyond the process
}

// look starts a look at the work that stands at a checkpoint, if one is due.
func (s *stall) look(now time.Duration) {
	if s.looks.underWay {
		return
	}
	clocks := s.rule.TakeLook(now)
	if len(clocks) == 0 {
		return
	}
	h := s.cell.health
	works, anyKnown := make([]evidence.Work, len(clocks)), false
	undeclared := !slices.ContainsFunc(s.stores, (*Store).reportsCallsUnderWay)
	for i, clock := range clocks {
		if s.goroutines != nil {
			works[i] = s.goroutines(func(since time.Duration) bool { return h.clockStart(since) == clock })
		}
		works[i].Still, works[i].Undeclared = now-clock, undeclared
		anyKnown = anyKnown || len(works[i].Pieces) > 0 || works[i].Crew != nil
	}
	kinds, actors := s.stillActors(now, clocks[0])
	if !anyKnown && len(actors) == 0 {
		s.seen(now, clocks, works, make([]evidence.Sighting, len(clocks)), nil)
		return
	}
	works = append(works, actors...)
	for i := range works {
		works[i].Others = h.unlabelledActors()
	}
	s.looks.underWay = true
	h.callbacks.Run(hostcall.Name{Role: "a capture of stacks", Path: s.cell.path}, func() {
		sightings := make([]evidence.Sighting, len(works))
		defer s.cell.update(func(now rules.Stamp) { // even after a panic, or there would be no further look
			s.looks.underWay = false
			s.seen(now.At, clocks, works, sightings, kinds)
		})
		sightings = h.stacks.Look(works, s.rule.Tick)
	})
}

// stillActors lists, kind by kind, the actors that this work may be waiting for.
func (s *stall) stillActors(now, since time.Duration) (kinds []string, works []evidence.Work) {
	earliest := time.Duration(0)
	switch s.kind {
	case messages.StallKernel:
		earliest = since - s.rule.Timeout/3
	case messages.StallCondition:
		return nil, nil
	}
	for _, c := range s.cell.health.roster.allCensuses() {
		work := c.standstills.Load().work(c, func(since time.Duration) bool { return since >= earliest && now-since >= s.rule.Timeout/6 })
		if work.Still = now - earliest; len(work.Pieces) > 0 {
			kinds, works = append(kinds, c.kind), append(works, work)
		}
	}
	return kinds, works
}

// seen takes a sighting for each clock, and then one for each kind of actor.
func (s *stall) seen(now time.Duration, clocks []time.Duration, works []evidence.Work, sightings []evidence.Sighting, kinds []string) {
	if s.cell.removed.Load() {
		return
	}
	h := s.cell.health
	s.looks.outwardActor = ""
	for i, kind := range kinds {
		if slices.ContainsFunc(sightings[len(clocks)+i].Sights, func(sight rules.Sight) bool { return sight.Wait.Outward() }) {
			s.looks.outwardActor = "an actor of " + kind
		}
	}
	for i, clock := range clocks {
		seen := sightings[i]
		if seen.Moved {
			s.moved(now)
		}
		s.rule.Seen(now, clock, append(seen.Sights, works[i].Known...), len(seen.Goroutines) > 0 && len(works[i].Known) == 0)
		if len(seen.Goroutines) > 0 {
			s.trace(clock, seen.Goroutines)
		}
		for _, store := range h.storesCalled(seen.Calls) {
			if !slices.Contains(s.looks.callsTo, store) {
				s.looks.callsTo = append(s.looks.callsTo, store)
			}
		}
	}
}

func (s *stall) trace(clock time.Duration, goroutines []uint64) {
	if s.looks.traced == nil {
		s.looks.traced = map[time.Duration]*tracedWork{}
	}
	if s.looks.traced[clock] == nil {
		s.looks.traced[clock] = newTracedWork()
	}
	s.cell.health.tracer.follow(s.looks.traced[clock], goroutines)
}

// followCalls tells the clocks of their work's own calls, and forgets the work that has moved.
func (s *stall) followCalls(clocks []time.Duration) {
	for clock, work := range s.looks.traced {
		if _, still := slices.BinarySearch(clocks, clock); still {
			s.rule.Called(clock, time.Duration(work.succeeded.Load()), time.Duration(work.refused.Load()))
		} else {
			s.cell.health.tracer.follow(work, nil)
			delete(s.looks.traced, clock)
		}
	}
	if len(s.looks.traced) == 0 && s.looks.callsTo != nil {
		s.looks.callsTo, s.storesAt = nil, 0
	}
}
