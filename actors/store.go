package actors

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

func newStoreSpecies(noun, parent string, kind messages.Kind) *species {
	return &species{noun: noun, parent: parent, kind: kind, accepts: []string{"Answers", "ExplainedBy"}, overrides: []string{"storeDownAfter", "failureWindow"}}
}

var (
	storeSpecies          = newStoreSpecies("store", messages.PathStores, messages.KindStore)
	secondaryStoreSpecies = newStoreSpecies("secondary store", messages.PathSecondaryStores, messages.KindStore)
	leaseStoreSpecies     = newStoreSpecies("lease store", "leaseStores", "")
)

const probeOperation = rules.ProbeOperation

// Store is a database, a log or the like, judged by the host's calls and by a probe.
type Store struct {
	cell       cell
	name       string
	probe      func(context.Context) error
	answers    []func(error) bool
	explain    func(context.Context) (messages.Finding, string, error)
	facts      atomic.Pointer[rules.StoreFacts] // for the work that waits on it; nil when there are none
	asksWhy    atomic.Bool                      // the probe that is starting must also ask why calls wait
	operations atomic.Pointer[[]*Operation]     // replaced, never changed in place
	unjudged   atomic.Bool                      // a failure came, and the cell was not woken for it

	// Under the cell's mutex.
	rule               rules.Store
	prober             prober[*rules.ServerWait]
	failed, doubted    uint64 // calls
	countedAt, askedAt uint64 // the ticks at which calls under way were last counted, and the store asked why
	hanging            bool   // some call has been under way for a second
	wokenAt            uint64 // the tick at which a failure last woke the cell
	requests           freshRequests
	groups             []*cell // that lease from it
	toldGroups         messages.Status
}

// AddStore adds a store that the write path needs. The node is unready while it is DOWN, as it is until
// it first answers.
//
// Give probe a connection of its own: one that borrows from the host's pool cannot tell a leaked pool from
// an outage. Its context is cancelled at the probe timeout, and has no deadline, since the timeout leaves
// pauses out. The options are [Answers], [ExplainedBy], [Override] and [OnRemove].
func (h *NodeHealth) AddStore(name string, probe func(context.Context) error, options ...ComponentOption) (*Store, error) {
	return h.addStore(storeSpecies, name, probe, options)
}

// AddSecondaryStore is [NodeHealth.AddStore] for one that the node can serve without, such as a search index.
func (h *NodeHealth) AddSecondaryStore(name string, probe func(context.Context) error, options ...ComponentOption) (*Store, error) {
	return h.addStore(secondaryStoreSpecies, name, probe, options)
}

// AddLeaseStore is [NodeHealth.AddStore] for one that holds leases. It shows inside each lease group that uses it.
func (h *NodeHealth) AddLeaseStore(name string, probe func(context.Context) error, options ...ComponentOption) (*Store, error) {
	return h.addStore(leaseStoreSpecies, name, probe, options)
}

func (h *NodeHealth) addStore(kind *species, name string, probe func(context.Context) error, options []ComponentOption) (*Store, error) {
	w, err := h.wire(kind, name, options)
	if err != nil {
		return nil, err
	}
	if probe == nil {
		return nil, kind.refuse(name, errNilProbe)
	}
	s := &Store{name: name, probe: probe, answers: w.answers, explain: w.explain}
	s.rule = rules.Store{DownAfter: w.options.StoreDownAfter, FailureWindow: w.options.FailureWindow, SampleInterval: w.options.SampleInterval}
	s.cell.init(h, kind, name, w, s)
	s.prober.init(&s.cell, s, "the probe", w.options)
	if err := h.enrol(&s.cell); err != nil {
		return nil, err
	}
	return s, nil
}

// Name returns the store's name.
func (s *Store) Name() string { return s.name }

// Remove takes the store out of the node. Work no longer waits on it, until another is added in its
// place. A lease group that still uses it is DOWN.
func (s *Store) Remove() {
	s.cell.remove(func() {
		s.facts.Store(nil)
		s.requests.release(s)
		s.wakeGroups()
	})
}

func (s *Store) moved() bool {
	return s.unjudged.Load() || s.facts.Load().HasCallsUnderWay() || s.prober.deferred.Load() || slices.ContainsFunc(s.allOperations(), (*Operation).moved)
}

func (s *Store) advance(now rules.Stamp) {
	s.unjudged.Store(false)
	s.foldSuccesses(now)
	s.countCallsUnderWay(now.At)
	if s.rule.TakeRecheck(now.At) {
		s.prober.offer()
	}
	s.prober.advance(now)
	s.publishFacts()
}

func (s *Store) countCallsUnderWay(now time.Duration) {
	h := s.cell.health
	var seen []time.Duration
	for _, o := range s.allOperations() {
		if s.countedAt != h.ticks() {
			o.calls.nextTick(now)
		}
		if !o.blocking.Load() {
			seen = o.calls.appendSeen(seen, now-min(patience, h.options.Tick()*3/2))
		}
	}
	s.countedAt = h.ticks()
	s.rule.CallsUnderWay(seen)
	hanging := len(seen) > 0 && now-slices.Min(seen) >= patience
	if hanging && !s.hanging && s.explain != nil {
		s.prober.offer()
	}
	s.hanging = hanging
}

func (s *Store) publishFacts() {
	if !s.cell.removed.Load() {
		s.facts.Store(s.rule.Facts(s.name))
	}
}

func (s *Store) reportsCallsUnderWay() bool {
	return slices.ContainsFunc(s.allOperations(), func(o *Operation) bool { return o.calls.first.begun.Load() > 0 })
}

func (s *Store) judge(now time.Duration) (messages.Verdict, time.Duration) {
	return s.verdictForAll(now), min(s.rule.Deadline(now), s.prober.pacer.Deadline(now))
}

// verdictForAll wakes the groups whenever anyone finds a new status. One of them may find a passing status
// that this cell never does, and must be woken again when that has passed.
func (s *Store) verdictForAll(now time.Duration) messages.Verdict {
	verdict := s.rule.Verdict(now)
	if verdict.Status != s.toldGroups {
		s.toldGroups = verdict.Status
		s.wakeGroups()
	}
	return verdict
}

func (s *Store) wakeGroups() {
	for _, group := range s.groups {
		group.wake()
	}
}

func (s *Store) details(now time.Duration) messages.Details { return new(s.storeDetails(now)) }

func (s *Store) storeDetails(now time.Duration) messages.StoreDetails {
	details := s.rule.Details(now)
	details.LastError, details.Calls.Failed, details.Calls.Doubtful = s.cell.errors.Last(), s.failed, s.doubted
	for _, operation := range s.allOperations() {
		details.Calls.Succeeded += operation.succeeded()
		details.Calls.Cancelled += operation.cancelled.Load()
	}
	return details
}

// away reports whether the store's trouble explains work that waits on it.
func (s *Store) away(now time.Duration) bool {
	s.cell.mu.Lock()
	defer s.cell.mu.Unlock()
	return !s.cell.removed.Load() && s.rule.Away(now)
}
