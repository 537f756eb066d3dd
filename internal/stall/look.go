package stall

import (
	"runtime/debug"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// looks is what a meter keeps of its looks at the work's goroutines. The cell's mutex guards it.
type looks struct {
	underWay         bool // so a capture that hangs costs one goroutine
	traced           map[time.Duration]*tracedWork
	callsTo          []string      // the stores that the work was seen to be calling, whatever it was declared to wait on
	oldest           time.Duration // the clock for whose sake they are kept
	outwardNeighbour string        // a piece of other work that waits on something beyond the process
	elsewhere        string        // such a one that is not in a call to a store
}

// capture is one look: a work for each clock, and then one for each neighbour.
type capture struct {
	clocks     []time.Duration
	neighbours []Neighbour
	works      []evidence.Work
}

// look starts one at the work that stands at a checkpoint, if that is due.
func (m *Meter) look(now time.Duration) {
	if m.looks.underWay {
		return
	}
	clocks := m.rule.TakeLook(now)
	if len(clocks) == 0 {
		return
	}
	c := m.plan(now, clocks)
	if !slices.ContainsFunc(c.works, func(work evidence.Work) bool { return len(work.Pieces) > 0 || work.Crew != nil }) {
		m.seen(now, c, make([]evidence.Sighting, len(c.works)))
		return
	}
	m.looks.underWay = true
	m.board.Look(m.cell, c.works, func(now time.Duration, sightings []evidence.Sighting) {
		m.looks.underWay = false
		m.seen(now, c, sightings)
	})
}

// Look reads the stacks of some works apart from the actors. seen is then called under the cell's mutex, and
// the cell is woken.
func (b *Board) Look(cell component.Cell, works []evidence.Work, seen func(now time.Duration, sightings []evidence.Sighting)) {
	for i := range works {
		works[i].Others = b.unlabelled(works[i].Frame)
	}
	cell.Go(hostcall.Capture, func() {
		sightings := make([]evidence.Sighting, len(works))
		defer func() { // even after a panic, or there would be no further look
			if value := recover(); value != nil {
				cell.Node().Panicked(cell.Path(), value, debug.Stack())
			}
			cell.Update(func(now rules.Stamp) { seen(now.At, sightings) })
		}()
		sightings = b.config.Stacks.Look(works, cell.Node().Timeline().Tick)
	})
}

func (m *Meter) plan(now time.Duration, clocks []time.Duration) capture {
	c := capture{clocks: clocks, works: make([]evidence.Work, len(clocks))}
	undeclared := !slices.ContainsFunc(m.stores, Store.ReportsCallsUnderWay)
	for i, clock := range clocks {
		if m.work.Goroutines != nil {
			c.works[i] = m.work.Goroutines(func(since time.Duration) bool { return m.board.clockStart(since) == clock })
		}
		c.works[i].Still, c.works[i].Undeclared, c.works[i].Paced = now-clock, undeclared, m.work.Sort == rules.JobWork
	}
	earliest := time.Duration(0)
	if m.work.Sort == rules.CountedWork {
		earliest = clocks[0] - m.rule.Timeout/3 // what stopped long before the commands did is not what holds them up
	}
	for _, n := range listed(m.board, &m.board.neighbours) {
		work := n.Find(func(since time.Duration) bool { return since >= earliest && now-since >= m.rule.Timeout/6 })
		if work.Still = now - earliest; len(work.Pieces) > 0 && m.work.Kind != messages.StallCondition {
			c.neighbours, c.works = append(c.neighbours, n), append(c.works, work)
		}
	}
	return c
}

func (m *Meter) seen(now time.Duration, c capture, sightings []evidence.Sighting) {
	if m.cell.Removed() || m.stopped {
		return
	}
	m.looks.outwardNeighbour, m.looks.elsewhere = "", ""
	for i, n := range c.neighbours {
		for _, sight := range sightings[len(c.clocks)+i].Sights {
			if sight.Wait.Outward() {
				m.looks.outwardNeighbour = n.Piece()
			}
			if sight.Elsewhere {
				m.looks.elsewhere = n.Piece()
			}
		}
	}
	for i, clock := range c.clocks {
		seen, known := sightings[i], c.works[i].Known
		if m.work.Saw != nil {
			m.work.Saw(now, c.works[i], seen)
		}
		if seen.Moved {
			m.work.Moved(now)
		}
		m.rule.Seen(now, clock, append(seen.Sights, known...), len(seen.Goroutines) > 0 && len(known) == 0)
		if len(seen.Goroutines) > 0 {
			m.trace(clock, seen.Goroutines)
		}
		if len(seen.Calls) > 0 {
			m.noteCalls(seen.Calls)
		}
	}
}

func (m *Meter) noteCalls(operations []uintptr) {
	for _, store := range m.board.storesWhere(func(store Store) bool { return store.HasOperation(operations) }) {
		m.waitsAlsoOn(store.Path())
	}
}

func (m *Meter) waitsAlsoOn(path string) {
	if !slices.Contains(m.looks.callsTo, path) {
		m.looks.callsTo = append(m.looks.callsTo, path)
	}
}

func (m *Meter) trace(clock time.Duration, goroutines []uint64) {
	if m.looks.traced == nil {
		m.looks.traced = map[time.Duration]*tracedWork{}
	}
	if m.looks.traced[clock] == nil {
		m.looks.traced[clock] = newTracedWork()
	}
	m.board.tracer.follow(m.looks.traced[clock], goroutines)
}

// followCalls tells the clocks of their work's own calls, and forgets the work that has moved.
func (m *Meter) followCalls(clocks []time.Duration) {
	for clock, work := range m.looks.traced {
		if _, still := slices.BinarySearch(clocks, clock); still {
			m.rule.Called(clock, time.Duration(work.succeeded.Load()), time.Duration(work.refused.Load()))
			if path := work.refusedBy.Load(); path != nil {
				m.waitsAlsoOn(*path)
			}
		} else {
			m.board.tracer.follow(work, nil)
			delete(m.looks.traced, clock)
		}
	}
	if (len(clocks) == 0 || clocks[0] != m.looks.oldest) && len(m.looks.traced) == 0 && m.looks.callsTo != nil {
		m.looks.callsTo, m.storesAt = nil, 0
	}
	if len(clocks) > 0 {
		m.looks.oldest = clocks[0]
	}
}
