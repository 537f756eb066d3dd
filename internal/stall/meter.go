package stall

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// Work is one source of work, as its component describes it. Its functions run under the cell's mutex, but
// for Jammed. Only Describe must be set.
type Work struct {
	Kind   messages.StallKind
	Source string
	Sort   rules.Work

	Describe Describe
	// Waits is for work whose stores change with what it is doing.
	Waits func() []component.Waits
	// Goroutines says how to find those of the pieces that have been still since a time which matches.
	Goroutines func(matches func(since time.Duration) bool) evidence.Work
	// Saw is told of each look at the work of one clock, before that is judged.
	Saw func(now time.Duration, work evidence.Work, seen evidence.Sighting)
	// Mate reports whether other work of its kind, which has no clock, is outside or unclear.
	Mate func() bool
	// Moved is told that a look has found the work moving after all.
	Moved func(now time.Duration)
	// Jammed reports, from atomics alone, whether this is a pool behind which other work may be queued.
	Jammed func(now time.Duration) bool
}

// Meter measures one source of work. It implements [component.Clock].
type Meter struct {
	Gauge
	board *Board
	cell  component.Cell
	work  Work
	waits component.Waits

	// Under the cell's mutex. The component sets the first three before it calls Track.
	Overloaded bool
	Quiet      bool          // the work may be this slow, so nothing shows until the stall holds
	Slack      time.Duration // by which the times given to Track are later than the work stopped
	rule       rules.Stall[Store]
	epoch      uint64
	stores     []Store // that the work waits on
	storesAt   uint64  // the sample at which they were listed
	looks      looks
	stopped    bool // a look that ends later must leave nothing behind
}

// NewMeter adds a stall to a cell.
func (b *Board) NewMeter(cell component.Cell, options rules.Options, waits component.Waits, work Work) *Meter {
	m := &Meter{board: b, cell: cell, work: work, waits: waits}
	m.rule.Work = work.Sort
	m.Tune(0, options)
	cell.AddClock(m)
	return m
}

// Tune implements [component.Tunable]. It may be called on nil.
func (m *Meter) Tune(now time.Duration, options rules.Options) {
	if m != nil {
		m.rule.Tune(now, options.StallLimits(m.cell.Node().ID(), m.cell.Node().Timeline().Tick))
	}
}

// Redate keeps the clock of work that new thresholds make still since another time. [Meter.Tune] must follow.
// It may be called on nil.
func (m *Meter) Redate(now, from, to time.Duration) {
	if m != nil {
		m.rule.Redate(now, m.board.clockStart(from), m.board.clockStart(to))
	}
}

// Start implements [component.Clock].
func (m *Meter) Start() {
	if m.board.add(&m.Gauge, m.work.Kind); m.work.Sort == rules.QueueWork {
		enlist(m.board, &m.board.pools, m)
	}
}

// Stop implements [component.Clock].
func (m *Meter) Stop() {
	m.stopped = true
	m.followCalls(nil)
	delist(m.board, &m.board.pools, m)
	m.board.remove(&m.Gauge)
}

// Step implements [component.Clock].
func (m *Meter) Step(time.Duration) (deadline time.Duration) { return m.rule.Deadline() }

// Holds reports whether the stall does. It may be called on nil, which is the meter of work that is not critical.
func (m *Meter) Holds(now time.Duration) bool { return m != nil && m.rule.Reading(now).Holds() }

// Track moves the clocks, given the times since which pieces of the work have not moved, in any order
// and with Never for those that do. It reorders still.
func (m *Meter) Track(now time.Duration, still ...time.Duration) {
	life := m.cell.Node().Life()
	if life.Epoch() != m.epoch {
		m.epoch = life.Epoch()
		m.rule.Track(now, nil)
		m.rule.TakeEnded() // the clocks have stopped, and the work may not have moved
	}
	still = slices.DeleteFunc(still, func(since time.Duration) bool { return since > now || !life.Armed() })
	for i, since := range still {
		still[i] = m.board.clockStart(since)
	}
	slices.Sort(still)
	still = slices.Compact(still)
	m.rule.Track(now, still)
	if ended := m.rule.TakeEnded(); ended != (rules.Standstills{}) {
		m.board.noteEnded(m, ended)
	}
	m.followCalls(still)
	if m.rule.Lasting(now) {
		m.checkpoint(now)
	}
	m.Overloaded = m.Overloaded && life.Armed()
	m.show(now, still)
}

func (m *Meter) checkpoint(now time.Duration) {
	samples := m.cell.Node().Samples()
	if samples != m.storesAt {
		m.listStores(now)
	}
	m.rule.NoteOutages(now, factsOf(m.stores))
	m.decide(now) // first, since work that is excused no longer wants a round at once
	if m.rule.WantsRound(samples) {
		m.listStores(now)
		round := m.rule.BeginRound(now, m.stores)
		for _, store := range m.stores {
			store.ProbeFor(Request{m, round})
		}
	}
	m.look(now)
	m.decide(now)
}

func (m *Meter) listStores(now time.Duration) {
	all := []component.Waits{m.waits, {Paths: m.looks.callsTo}}
	if m.work.Waits != nil {
		all = append(all, m.work.Waits()...)
	}
	m.stores, m.storesAt = m.board.StoresFor(now, all...), m.cell.Node().Samples()
}

func (m *Meter) decide(now time.Duration) {
	if !m.rule.WantsDecision() {
		return
	}
	around := rules.Surroundings{
		Stores: factsOf(m.stores), Actor: m.looks.outwardNeighbour, ActorElsewhere: m.looks.elsewhere, Mate: m.work.Mate != nil && m.work.Mate(),
	}
	if slices.ContainsFunc(around.Stores, (*rules.StoreFacts).WaitsForNode) {
		around.AllStores = factsOf(m.board.storesWhere(func(Store) bool { return true }))
	}
	dependencies := listed(m.board, &m.board.dependencies)
	around.Dependencies = factsOf(dependencies)
	if calls := m.looks.callsTo; len(calls) > 0 { // which may not be among the round's stores yet
		for _, store := range m.board.storesWhere(func(store Store) bool { return slices.Contains(calls, store.Path()) }) {
			around.Called = append(around.Called, store.Name())
		}
	}
	for _, pool := range listed(m.board, &m.board.pools) {
		switch reading := pool.latest(); {
		case pool == m:
		case reading.Excused || m.heldElsewhere(now, reading):
			around.Pool = "the queue of " + pool.work.Source
		case reading.Overloaded:
			around.LongQueue = "the long queue of " + pool.work.Source
			if pool.work.Kind == messages.StallDrivers && slices.ContainsFunc(m.stores, func(store Store) bool { return store.Name() == pool.work.Source }) {
				around.StoreQueue = around.LongQueue
			}
		}
	}
	m.rule.Decide(now, around)
	found := m.rule.Reading(now).Finding
	for _, dependency := range dependencies {
		if dependency.Name() == found.Store {
			m.waitsAlsoOn(dependency.Path())
		}
	}
}

// heldElsewhere reports whether other work is held by a store that has not just passed this work's round. That
// work's reading may lag: it may name a store that has been removed, or that is about to answer it.
func (m *Meter) heldElsewhere(now time.Duration, other Reading) bool {
	return len(other.HeldBy) > 0 && len(m.board.storesWhere(func(store Store) bool {
		return slices.Contains(other.HeldBy, store.Name()) && !slices.Contains(m.stores, store) && (other.SlowRound || store.Away(now))
	})) > 0
}

func (m *Meter) show(now time.Duration, still []time.Duration) {
	reading := Reading{Epoch: m.epoch, Stores: m.stores, StallReport: rules.StallReport{
		Kind: m.work.Kind, Source: m.work.Source, Timeout: m.rule.Timeout, StallReading: m.rule.Reading(now), Overloaded: m.Overloaded,
		RetryAfter: m.rule.RetryAfter, Slack: m.Slack,
	}}
	if len(still) > 0 {
		reading.oldest = still[0]
	}
	if m.Quiet && !reading.Holds() {
		reading.StallReading = rules.StallReading{Running: reading.Running, Age: reading.Age}
	}
	if before := m.latest(); reading.Suspected && before.Suspected && before.StillSince == reading.StillSince {
		reading.Stopped = before.Stopped
	} else if reading.Suspected {
		reading.Stopped = m.cell.Node().Wall().Add(reading.StillSince - now - m.Slack)
	}
	if reading.Held {
		var unanswered []Store
		unanswered, reading.HeldBy = m.rule.HeldBy()
		for _, store := range unanswered {
			reading.HeldBy = append(reading.HeldBy, store.Name())
		}
	}
	m.board.publish(&m.Gauge, reading, m.work.Describe)
}
