// Package store is the component that judges a store by the host's calls and by its probes.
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

// Kinds has that of each class of store. A lease store is not in the tree: it shows in the groups that use it.
var Kinds = map[component.StoreClass]*component.Kind{
	component.PrimaryStores:   {Noun: "store", Section: rules.SectionStores, Reports: messages.KindStore, Lasting: true, Accepts: accepts, Thresholds: thresholds},
	component.SecondaryStores: {Noun: "secondary store", Section: rules.SectionSecondaryStores, Reports: messages.KindStore, Lasting: true, Accepts: accepts, Thresholds: thresholds},
	component.LeaseStores:     {Noun: "lease store", Folder: "leaseStores", Accepts: accepts, Thresholds: thresholds},
}

// Host is the host's code for one store.
type Host struct {
	Probe      func(context.Context) error // nil only for a dependency
	Dependency bool
	Answers    []func(error) bool
	Explain    func(context.Context) (messages.Finding, string, error) // or nil
}

// Store is the component. It implements [stall.Store].
type Store struct {
	cell   component.Cell
	node   component.Node
	tracer *stall.Tracer
	name   string
	class  component.StoreClass
	host   Host
	board  *stall.Board
	path   string

	// The host's calls write these.
	operations atomic.Pointer[[]*Operation] // replaced, never changed in place
	unjudged   atomic.Bool                  // a call failed or was cancelled, and the cell was not woken for it
	hosts      hosts
	holders    atomic.Pointer[func() waitgraph.Holders]

	// These are written under the cell's mutex, and read without it.
	facts                 atomic.Pointer[waitgraph.Store]
	awayUntil             atomic.Int64
	succeededAt, failedAt atomic.Int64
	asksWhy               atomic.Bool // the probe that is starting must also ask why calls wait
	probing               atomic.Bool
	leases                atomic.Pointer[Leases] // nil unless a group uses it

	inbox       inbox
	latestProbe atomic.Uint64 // its goroutine

	// Under the cell's mutex.
	rule                rules.Store
	prober              probe.Prober[*waitgraph.ServerWait]
	restart             stall.Restart
	blame               stall.Blame
	firstProbe          uint64 // the goroutine of the first in a row that did not return
	stallTimeout        time.Duration
	requests, answering stall.Requests // for the next probe, and for the one that is running
	failed, doubted     uint64         // calls
	hanging             bool           // some call has been under way for a second
	// The ticks at which a failure last woke the cell, calls under way were counted, and the store was asked why.
	wokenAt, countedAt, askedAt uint64
}

// New returns a store that has never answered.
func New(cell component.Cell, board *stall.Board, settings component.Settings, class component.StoreClass, host Host) *Store {
	o := settings.Options
	s := &Store{
		cell: cell, node: cell.Node(), tracer: board.Tracer(), name: settings.Name, class: class, host: host, restart: board.NewRestart(cell, o),
		board: board, path: cell.Path(),
	}
	s.prober.Init(cell, s, "the probe", &s.restart, o)
	s.rule.Unprobed = host.Probe == nil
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
	if s.host.Dependency {
		// Two ticks early, so that it is named by the time that the work in the call is suspected.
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
	if s.rule.TakeRecheck(now.At) {
		s.prober.Offer()
	}
	s.prober.Advance(now)
	s.publishFacts(now.At)
	s.trackSilence(now.At)
}

func (s *Store) countCallsUnderWay(now time.Duration) {
	timeline := s.node.Timeline()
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
	if hanging && !s.hanging && s.host.Explain != nil {
		s.prober.Offer()
	}
	s.hanging = hanging
}

// publish follows every change of the rule. It is cheap enough for a flood of failures.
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
	if !s.cell.Removed() {
		s.facts.Store(s.rule.Facts(s.name, s.path, s.host.Dependency))
	}
}

// Judge implements [component.Component].
func (s *Store) Judge(now time.Duration) (messages.Verdict, time.Duration) {
	verdict := s.rule.Verdict(now)
	s.leases.Load().found(verdict.Status)
	return verdict, min(s.rule.Deadline(now), s.prober.Deadline(now))
}

// Details implements [component.Component].
func (s *Store) Details(now time.Duration) messages.Details {
	return new(s.details(now, view{&s.rule, s.failed, s.doubted}))
}

func (s *Store) details(now time.Duration, v view) messages.StoreDetails {
	details := v.rule.Details(now)
	details.LastError, details.Calls.Failed, details.Calls.Doubtful = s.cell.Errors().Last(), v.failed, v.doubted
	for _, operation := range s.allOperations() {
		details.Calls.Succeeded += operation.succeeded()
		details.Calls.Cancelled += operation.cancelled.Load()
	}
	return details
}

// IsSymptom implements [component.Component].
func (*Store) IsSymptom(time.Duration, messages.Verdict) bool { return false }

// Retire implements [component.Retiring]. It lets the rounds go on without the store.
func (s *Store) Retire() {
	s.facts.Store(nil)
	s.board.RemoveStore(s)
	s.readInbox(true)
	for _, request := range s.requests {
		request.Answer(s, true)
	}
	s.requests = nil
	s.leases.Load().wakeGroups()
}

// Name implements [stall.Store].
func (s *Store) Name() string { return s.name }

// Path implements [stall.Store].
func (s *Store) Path() string { return s.cell.Path() }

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

// AskForHolders is for a backend that knows which goroutines have the connections of the operation's store.
func (o *Operation) AskForHolders(holders func() waitgraph.Holders) { o.store.holders.Store(&holders) }

// Record implements [stall.RecordedStore].
func (s *Store) Record() (record rules.StoreRecord) {
	s.cell.Locked(func(rules.Stamp) {
		record = rules.StoreRecord{Path: s.Path(), DownAfter: s.rule.DownAfter, Outages: s.rule.Outages()}
	})
	return record
}

// Away implements [stall.Store].
func (s *Store) Away(now time.Duration) bool {
	return !s.cell.Removed() && int64(now) < s.awayUntil.Load()
}

// State implements [stall.Store].
func (s *Store) State(now time.Duration) rules.StoreState {
	verdict, _ := s.cell.Published()
	return rules.StoreState{
		Path: s.Path(), Down: verdict.Status == messages.Down, Away: s.Away(now),
		SucceededAt: time.Duration(s.succeededAt.Load()), FailedAt: time.Duration(s.failedAt.Load()),
	}
}
