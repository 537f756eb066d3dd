package actors

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// stall measures one source of work, and runs the probes and the looks at its checkpoints.
type stall struct {
	cell    *cell
	kind    messages.StallKind
	source  string
	gauge   stallGauge
	running atomic.Bool // some clock is, so the cell must be woken at each tick

	// Set before the cell is enrolled, and called under its mutex.
	waits func() []waitList // what the work waits on now
	// goroutines says how to find those of the work that has been still since a time which matches. It is
	// nil where they are never known.
	goroutines func(matches func(since time.Duration) bool) evidence.Work
	moved      func(now time.Duration) // a look has found that the work moves after all

	// Under the cell's mutex.
	rule       rules.Stall[*Store]
	overloaded bool
	quiet      bool // the work may be this slow, so nothing shows until the stall holds
	epoch      uint64
	stores     []*Store // that the work waits on
	storesAt   uint64   // the sample at which they were listed
	looks      looks
}

func newStall(c *cell, kind messages.StallKind, source string, options Options, work rules.Work) *stall {
	return &stall{
		cell: c, kind: kind, source: source,
		waits: func() []waitList { return []waitList{c.waits} },
		rule:  rules.Stall[*Store]{StallLimits: c.health.stallLimits(options), Work: work},
	}
}

func (h *NodeHealth) stallLimits(o Options) rules.StallLimits {
	limits := rules.StallLimits{Timeout: o.StallTimeout, Tick: h.options.Tick(), TrialAfter: rules.Never}
	if !o.NoTrials {
		limits.TrialAfter = rules.TrialAfter(h.id, o.TrialAfter, o.StallTimeout)
	}
	return limits
}

// track moves the clocks, given the times since which pieces of the work have not moved, in any order
// and with Never for those that do. It reorders still.
func (s *stall) track(now time.Duration, still ...time.Duration) {
	h := s.cell.health
	life := h.life()
	if life.epoch() != s.epoch {
		s.epoch = life.epoch()
		s.rule.Track(now, nil)
	}
	still = slices.DeleteFunc(still, func(since time.Duration) bool { return since > now || !life.armed() })
	for i, since := range still {
		still[i] = h.clockStart(since)
	}
	slices.Sort(still)
	still = slices.Compact(still)
	s.rule.Track(now, still)
	s.followCalls(still)
	if s.rule.Lasting(now) {
		s.checkpoint(now)
	}
	s.overloaded = s.overloaded && life.armed()
	s.show(now)
}

// clockStart is the time of the clock of work that has been still since a time.
func (h *NodeHealth) clockStart(since time.Duration) time.Duration {
	return max(since, time.Duration(h.armedAt.Load()))
}

func (s *stall) checkpoint(now time.Duration) {
	samples := s.cell.health.samples.Load()
	if samples != s.storesAt {
		s.listStores(now)
	}
	s.rule.NoteOutages(now, factsOf(s.stores))
	s.decide(now) // first, since work that is excused no longer wants a round at once
	if s.rule.WantsRound(samples) {
		s.listStores(now)
		round := s.rule.BeginRound(now, s.stores)
		for _, store := range s.stores {
			store.probeFor(freshRequest{s, round})
		}
	}
	s.look(now)
	s.decide(now)
}

func (s *stall) listStores(now time.Duration) {
	h := s.cell.health
	s.stores, s.storesAt = h.storesFor(now, append(s.waits(), waitList{stores: s.looks.callsTo})...), h.samples.Load()
}

func (s *stall) decide(now time.Duration) {
	if !s.rule.WantsDecision() {
		return
	}
	around := rules.Surroundings{Stores: factsOf(s.stores), Actor: s.looks.outwardActor}
	for _, other := range s.cell.health.roster.allStalls() {
		if other.rule.Work != rules.QueueWork || other == s {
			continue
		}
		if shown := other.gauge.get(); shown.Finding.Excuses() && !s.outlived(shown) {
			around.Pool = "the queue of " + other.source
		} else if shown.Overloaded {
			around.LongQueue = "the long queue of " + other.source
		}
	}
	s.rule.Decide(now, around)
}

// outlived reports whether other work is held only by probes that this work's round has just seen pass.
func (s *stall) outlived(other stallShown) bool {
	notProbed := func(name string) bool {
		return !slices.ContainsFunc(s.stores, func(store *Store) bool { return store.name == name })
	}
	return other.Finding.Kind == messages.FindingOutside && other.Finding.Store == "" && !slices.ContainsFunc(other.HeldBy, notProbed)
}

func (s *stall) show(now time.Duration) {
	shown := stallShown{epoch: s.epoch, stores: s.stores}
	shown.StallReport = rules.StallReport{
		Kind: s.kind, Source: s.source, Timeout: s.rule.Timeout, StallReading: s.rule.Reading(now), Overloaded: s.overloaded,
	}
	if s.quiet && !shown.Holds() {
		shown.StallReading = rules.StallReading{Running: shown.Running, Age: shown.Age}
	}
	if shown.Held {
		var unanswered []*Store
		unanswered, shown.HeldBy = s.rule.HeldBy()
		for _, store := range unanswered {
			shown.HeldBy = append(shown.HeldBy, store.name)
		}
	}
	s.publish(shown)
}

func (s *stall) publish(shown stallShown) {
	s.running.Store(shown.Running)
	if before, entered := s.gauge.set(shown); entered {
		s.cell.health.inquest.stallMoved(s, before, shown.StallReport)
		s.cell.health.liveness.cell.wake()
	}
}

// stallGauge is where the liveness cell reads a stall. Its mutex is held only to copy.
type stallGauge struct {
	mu    sync.Mutex
	shown stallShown
}

type stallShown struct {
	rules.StallReport
	epoch  uint64
	stores []*Store
}

// set reports whether the stall has entered another phase, and not only aged.
func (g *stallGauge) set(next stallShown) (before rules.StallReport, entered bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	before, g.shown = g.shown.StallReport, next
	return before, next.Checkpoints != before.Checkpoints || next.Suspected != before.Suspected || len(next.HeldBy) != len(before.HeldBy) ||
		next.Finding != before.Finding || next.Overloaded != before.Overloaded
}

func (g *stallGauge) get() stallShown {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.shown
}
