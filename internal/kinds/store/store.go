// Package store is the component that judges a store by the host's calls and by its probes.
//
// A store is probed:
//   - when it is added;
//   - at each sample, unless real calls are succeeding and no required operation is failing;
//   - a third of storeDownAfter after a failed call that no success has followed;
//   - at each checkpoint of work that waits on the store;
//   - once a call has lasted a second, if the store can say what its calls wait for.
package store

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/probe"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	accepts    = component.Answers | component.ExplainedBy | component.Dependency
	thresholds = rules.ProbeThresholds | rules.FailureThresholds
)

// Kinds has the kind of each class of store. A lease store is not in the tree: it shows in the groups that use it.
var Kinds = map[component.StoreClass]*component.Kind{
	component.PrimaryStores:   {Noun: "store", Section: rules.SectionStores, Reports: messages.KindStore, Lasting: true, Accepts: accepts, Thresholds: thresholds},
	component.SecondaryStores: {Noun: "secondary store", Section: rules.SectionSecondaryStores, Reports: messages.KindStore, Lasting: true, Accepts: accepts, Thresholds: thresholds},
	component.LeaseStores:     {Noun: "lease store", Folder: "leaseStores", Accepts: accepts, Thresholds: thresholds},
}

// Store judges one store by the host's calls and by its probes. It implements [stall.Store].
type Store struct {
	stall.Base
	tracer     *stall.Tracer
	name, path string
	class      component.StoreClass
	dependency bool

	// The host's functions. Only a dependency may lack a probe.
	probe   func(context.Context) error
	answers []func(error) bool
	explain func(context.Context) (messages.Finding, string, error) // or nil

	// The host's calls write these.
	operations atomic.Pointer[[]*Operation] // replaced, never changed in place
	unjudged   component.Flag               // a call failed or was cancelled, and the cell was not woken for it
	hosts      hosts
	holders    atomic.Pointer[func() waitgraph.Holders]

	// These are written under the cell's mutex, and read without it.
	facts                 atomic.Pointer[waitgraph.Store]
	awayUntil             atomic.Int64
	succeededAt, failedAt atomic.Int64
	asksWhy               atomic.Bool // the probe that is starting must also ask why calls wait
	probing               atomic.Bool
	leases                atomic.Pointer[Leases] // nil unless a lease group uses the store

	inbox       inbox
	latestProbe atomic.Uint64 // the goroutine of the latest probe

	// Under the cell's mutex.
	rule                rules.Store
	prober              probe.Prober[*waitgraph.ServerWait]
	restart             stall.Restart
	blame               stall.Blame
	firstProbe          uint64 // the goroutine of the first probe in a row that did not return
	stallTimeout        time.Duration
	requests, answering stall.Requests // for the next probe, and for the one that is running
	failed, doubted     uint64         // calls
	hanging             bool           // some call has been under way for a second
	// The ticks at which a failure last woke the cell, calls under way were counted, and the store was asked why.
	wokenAt, countedAt, askedAt uint64
}

// New returns a store that has never answered.
func New(base stall.Base, settings component.Settings, class component.StoreClass, probe func(context.Context) error) *Store {
	cell, board, o := base.Cell, base.Board, settings.Options
	s := &Store{
		Base: base, tracer: board.Tracer(), name: settings.Name, path: cell.Path(), class: class, dependency: settings.Dependency,
		probe: probe, answers: settings.Answers, explain: settings.Explain, restart: board.NewRestart(cell, o),
	}
	s.operations.Store(&noOperations)
	s.prober.Init(cell, s, "the probe", &s.restart, o)
	s.rule.Unprobed = probe == nil
	if s.rule.Unprobed {
		s.prober.Disable()
	}
	s.blame.Init(board, cell, settings.Name)
	s.Tune(0, o)
	board.WantCensuses() // after Tune, since the stall timeout paces them
	return s
}

// Tune implements [component.Component].
func (s *Store) Tune(now time.Duration, o rules.Options) {
	s.rule.DownAfter, s.rule.FailureWindow, s.rule.SampleInterval = o.StoreDownAfter, o.FailureWindow, o.SampleInterval
	if s.dependency {
		// Two ticks early, so that the dependency shows its trouble before the work that calls it is suspected.
		s.rule.HangAfter = max(o.StallTimeout/3-2*o.Tick(), o.Tick())
	}
	s.prober.Tune(now, o)
	s.restart.Tune(now, o)
	s.blame.Tune(now, o)
	s.stallTimeout = o.StallTimeout
	s.publish(now)
}

// Moved implements [component.Component].
func (s *Store) Moved() bool {
	return s.unjudged.Load() || s.blame.Busy() || s.probing.Load() || s.hosts.aging.Load() || s.Facts().HasCallsUnderWay() || s.prober.Moved() || slices.ContainsFunc(s.allOperations(), (*Operation).moved)
}

// Advance implements [component.Component].
func (s *Store) Advance(now rules.Stamp) {
	s.unjudged.Store(false)
	s.readInbox(false)
	s.foldSuccesses(now)
	s.countByShare(now.At)
	s.rule.Lapse(now.At)
	s.countCallsUnderWay(now.At)
	recheck := s.rule.TakeRecheck(now.At)
	if recheck {
		s.prober.Offer()
	}
	s.prober.Advance(now)
	s.publishFacts(now.At)
	s.trackSilence(now.At)
}

func (s *Store) countCallsUnderWay(now time.Duration) {
	timeline := s.Node.Timeline()
	var seen []time.Duration
	for _, o := range s.allOperations() {
		if s.countedAt != timeline.Ticks {
			o.calls.nextTick(now)
		}
		if !o.blocking.Load() {
			seen = o.calls.appendSeen(seen, now-min(patience, timeline.Tick*3/2))
		}
	}
	s.countedAt = timeline.Ticks
	s.rule.CallsUnderWay(seen)
	hanging := len(seen) > 0 && now-slices.Min(seen) >= patience
	if hanging && !s.hanging && s.explain != nil {
		s.prober.Offer()
	}
	s.hanging = hanging
}

// publish must follow every change of the rule. It is cheap enough for a flood of failures.
func (s *Store) publish(now time.Duration) {
	s.awayUntil.Store(int64(s.rule.AwayUntil(now)))
	succeeded, failed := s.rule.Latest()
	s.succeededAt.Store(int64(succeeded))
	s.failedAt.Store(int64(failed))
	if leases := s.leases.Load(); leases != nil {
		leases.view.Store(&view{s.rule.Clone(), s.failed, s.doubted})
	}
}

func (s *Store) publishFacts(now time.Duration) {
	s.publish(now)
	if !s.Cell.Removed() {
		s.facts.Store(s.rule.Facts(s.name, s.path, s.dependency))
	}
}

// Judge implements [component.Component].
func (s *Store) Judge(now time.Duration) (messages.Verdict, time.Duration) {
	verdict := s.rule.Verdict(now)
	s.leases.Load().found(verdict.Status)
	return verdict, min(s.rule.Deadline(now), s.prober.Deadline(now))
}

// Failure implements [component.Dating].
func (s *Store) Failure(now time.Duration, _ messages.Verdict) rules.Period {
	return s.rule.Failure(now)
}

// Details implements [component.Component].
func (s *Store) Details(now time.Duration) messages.Details {
	details := s.details(now, view{&s.rule, s.failed, s.doubted})
	details.ProbeLockedAt = s.blame.ProbeLockedAt()
	return &details
}

func (s *Store) details(now time.Duration, v view) messages.StoreDetails {
	details := v.rule.Details(now)
	details.LastError, details.Calls.Failed, details.Calls.Doubtful = s.Cell.Errors().Last(), v.failed, v.doubted
	for _, operation := range s.allOperations() {
		details.Calls.Succeeded += operation.succeeded()
		details.Calls.Cancelled += operation.cancelled.Load()
	}
	return details
}

// Retire implements [component.Retiring]. It answers the open requests for probes, so that no stall's clock waits for a
// removed store.
func (s *Store) Retire() {
	s.facts.Store(nil)
	s.Board.RemoveStore(s)
	s.readInbox(true)
	for _, request := range s.requests {
		request.Answer(s, true)
	}
	s.requests = nil
	s.leases.Load().found(removed)
}

// Name implements [stall.Store].
func (s *Store) Name() string { return s.name }

// Path implements [stall.Store].
func (s *Store) Path() string { return s.Cell.Path() }

// Class implements [stall.Store].
func (s *Store) Class() component.StoreClass { return s.class }

// Facts implements [stall.Store].
func (s *Store) Facts() *waitgraph.Store { return s.facts.Load() }

// Holders implements [stall.Store].
func (s *Store) Holders() (waitgraph.Holders, bool) {
	if holders := s.holders.Load(); holders != nil {
		return (*holders)(), true
	}
	return waitgraph.Holders{}, false
}

// AskForHolders takes a function that lists the goroutines which hold the store's connections. It is for a backend that
// knows them.
func (o *Operation) AskForHolders(holders func() waitgraph.Holders) { o.store.holders.Store(&holders) }

// Record implements [stall.RecordedStore].
func (s *Store) Record() (record rules.StoreRecord) {
	s.Cell.Locked(func(rules.Stamp) {
		record = rules.StoreRecord{Path: s.Path(), DownAfter: s.rule.DownAfter, Outages: s.rule.Outages()}
	})
	return record
}

// Away implements [stall.Store].
func (s *Store) Away(now time.Duration) bool {
	return !s.Cell.Removed() && int64(now) < s.awayUntil.Load()
}

// State implements [stall.Store].
func (s *Store) State(now time.Duration) rules.StoreState {
	verdict, _ := s.Cell.Published()
	return rules.StoreState{
		Path: s.Path(), Down: verdict.Status == messages.Down, Away: s.Away(now),
		SucceededAt: time.Duration(s.succeededAt.Load()), FailedAt: time.Duration(s.failedAt.Load()),
	}
}
