package stall

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// Metered describes the source of work that a [Meter] measures. Each function but Jammed runs under
// the cell's mutex.
type Metered struct {
	Kind   messages.StallKind
	Name   string
	Source *Source

	Describe Describe
	// Jammed reports, from atomics alone, whether this is a pool behind which other work may be queued. It may be nil.
	Jammed func(now time.Duration) bool
	// Find gives the findings of work that no store's probe can excuse. If it is nil, the source gives them.
	Find rules.Finder
}

// Meter runs the stall clocks of one source of work. It implements [component.Clock].
type Meter struct {
	Gauge
	board *Board
	cell  component.Cell
	work  Metered

	// Under the cell's mutex. The component sets the first three before it calls Track.
	Overloaded bool
	Quiet      bool          // the work may be this slow, so nothing shows until the stall holds
	Slack      time.Duration // how much earlier the work really stopped than the source says
	rule       rules.Stall[Store]
	epoch      uint64
	stores     []Store         // that the work waits on
	storesAt   uint64          // the sample at which they were listed
	lookedAt   time.Duration   // when the meter last asked for a graph
	called     []string        // the paths of the stores that the work was found to wait for, whatever it was declared to wait on
	times      []time.Duration // reused
	deadline   time.Duration
	holds      bool
}

// NewMeter adds a stall to a cell.
func (b *Board) NewMeter(cell component.Cell, options rules.Options, work Metered) *Meter {
	m := &Meter{board: b, cell: cell, work: work, deadline: rules.Never}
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

// Redate moves the start of a clock, and keeps its checkpoints. New thresholds can change the time from which work
// counts as still. [Meter.Tune] must follow. Redate may be called on nil.
func (m *Meter) Redate(now, from, to time.Duration) {
	if m != nil {
		m.rule.Redate(now, m.board.clockStart(from), m.board.clockStart(to))
	}
}

// Start implements [component.Clock].
func (m *Meter) Start() {
	m.board.add(&m.Gauge, m.work.Kind)
	if m.work.Jammed != nil {
		m.board.pools.add(m)
	}
}

// Stop implements [component.Clock].
func (m *Meter) Stop() {
	if m.work.Jammed != nil {
		m.board.pools.remove(m)
	}
	m.board.remove(&m.Gauge)
}

// Step implements [component.Clock].
func (m *Meter) Step(time.Duration) (deadline time.Duration) { return m.deadline }

// Holds reports whether the stall held at the last call of Track. It may be called on nil, which is the meter of work that is not critical.
func (m *Meter) Holds() bool { return m != nil && m.holds }

// Track moves the clocks on. Call [Source.Track] first. Track may be called on nil.
func (m *Meter) Track(now time.Duration) {
	if m == nil {
		return
	}
	life, source := m.cell.Node().Life(), m.work.Source
	if life.Epoch() != m.epoch {
		m.epoch = life.Epoch()
		m.rule.Track(now, nil)
		m.rule.TakeEnded() // the clocks have stopped, and the work may not have moved
	}
	m.times = m.times[:0]
	if life.Armed() {
		m.times = source.appendTimes(m.times)
	}
	m.rule.Track(now, m.times)
	if ended := m.rule.TakeEnded(); ended != (rules.LongestStill{}) {
		m.board.noteEnded(m, ended)
	}
	if m.called != nil && (len(m.times) == 0 || m.times[0] != m.latest().oldest) {
		m.called, m.storesAt = nil, 0
	}
	if m.rule.Lasting(now) {
		m.checkpoint(now)
	}
	source.needsNoLook = m.rule.AwaitsStores()
	if verging := m.rule.Verging(now); (verging || m.rule.AwaitsLook()) && !m.hasJustLooked(now) {
		m.lookedAt = now
		source.look(now, verging)
	}
	m.show(now, m.times)
}

// hasJustLooked reports whether a graph that the meter asked for has come within a tick. Such a graph may not show the
// work. Each graph wakes the cell, so asking again at once could go on without end.
func (m *Meter) hasJustLooked(now time.Duration) bool {
	graph := m.board.Graph()
	return graph != nil && graph.Began >= m.lookedAt && now-m.lookedAt < m.cell.Node().Timeline().Tick
}

func (m *Meter) checkpoint(now time.Duration) {
	samples := m.cell.Node().Samples()
	if samples != m.storesAt {
		m.listStores(now)
	}
	m.rule.NoteOutages(now, slices.ContainsFunc(m.stores, func(store Store) bool {
		facts := store.Facts()
		return facts != nil && facts.Failing
	}))
	m.decide(now) // first, since work that is excused no longer wants a round at once
	if m.rule.WantsRound(samples) {
		m.listStores(now)
		round := m.rule.BeginRound(now, m.stores)
		for _, store := range m.stores {
			store.ProbeFor(Request{m, round})
		}
		m.decide(now)
	}
}

func (m *Meter) listStores(now time.Duration) {
	if m.work.Find != nil {
		return
	}
	m.stores = m.board.StoresFor(now, append(m.work.Source.Waits(), component.Waits{Paths: m.called})...)
	m.storesAt = m.cell.Node().Samples()
}

func (m *Meter) decide(now time.Duration) {
	find := m.work.Find
	if find == nil {
		find = m.work.Source.finder(now)
	}
	m.rule.Decide(now, func(since, notBefore time.Duration) (waitgraph.Finding, bool) {
		found, ok := find(since, notBefore)
		for _, path := range found.Calls {
			if !slices.Contains(m.called, path) {
				m.called = append(m.called, path)
			}
		}
		return found, ok
	})
}

func (m *Meter) show(now time.Duration, still []time.Duration) {
	overloaded := m.cell.Node().Life().Armed() && (m.Overloaded || m.work.Source.overloaded(now))
	reading := Reading{Epoch: m.epoch, Stores: m.stores, StallReport: rules.StallReport{
		Kind: m.work.Kind, Source: m.work.Name, Timeout: m.rule.Timeout, StallReading: m.rule.Reading(now), Overloaded: overloaded,
		RetryAfter: m.rule.RetryAfter, Slack: m.Slack,
	}}
	m.holds, m.deadline = reading.Holds(), m.rule.Deadline()
	if len(still) > 0 {
		reading.oldest = still[0]
	}
	if m.Quiet && !reading.Holds() {
		reading.StallReading = rules.StallReading{Running: reading.Running, Age: reading.Age}
	}
	if !m.Quiet || reading.Holds() {
		reading.Date(now, m.cell.Node().Wall, m.latest().StallReport)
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
