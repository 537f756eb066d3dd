// Package routes is the component that follows the requests to one server, and judges each of its routes alone.
package routes

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	maxRoutes    = 256
	maxRouteName = 256
	// otherRoute has the requests with no route, and those of the routes past the bound.
	otherRoute = "other"
	// maxListed bounds the requests with no clock that the wait graph knows as requests. The rest are goroutines to it.
	maxListed = 4096
	// If more than requestsPerTick requests are open, those with no clock are read only once in a few ticks.
	requestsPerTick, mostTicksPerPass = 8192, 4
)

var errPanicked = errors.New("the handler panicked")

// Kind describes this kind of component to the runtime.
var Kind = &component.Kind{
	Noun: "server", Section: rules.SectionRoutes, Reports: messages.KindRoutes,
	Accepts:    component.WaitsOn | component.Required | component.Critical | component.NotCritical,
	Thresholds: rules.StallThresholds | rules.FailureThresholds,
}

// Routes follows the requests to one server.
type Routes struct {
	stall.Base
	name, title        string
	critical, required bool

	shards  [shards]shard
	orphans orphans

	adding  sync.Mutex // orders the writers of table and options
	table   atomic.Pointer[table]
	options rules.Options // written under both mutexes

	// Under the cell's mutex.
	restart  stall.Restart
	requests []*Request // at the last pass
	passedAt uint64     // the tick of that pass
	standing []*Request // those of them whose clocks run
	keys     uint64
	others   *stall.Source    // lists the requests that have no clock
	censusAt time.Duration    // of the latest census with which the requests were screened
	graph    *waitgraph.Graph // the latest with which they were screened
}

// table is replaced, never changed in place.
type table struct {
	byName map[string]*route // as the host gives it
	sorted []*route
}

type route struct {
	// Requests write these.
	ended, failed atomic.Uint64
	storesFrom    atomic.Uint64  // the tick after the one at which an error was last kept
	lumped        component.Flag // the route stands for many paths

	// Under the cell's mutex, but for the rule's name.
	rule     rules.Route
	finished time.Duration // when a request last succeeded
	standing []stall.Piece // the requests whose clocks run
	source   *stall.Source // nil while no request of the route has a clock
	meter    *stall.Meter  // nil while source is nil, or if the server is not critical
}

// New returns a server with no requests.
func New(base stall.Base, settings component.Settings) *Routes {
	cell, board := base.Cell, base.Board
	base.Waits = base.Waits.Or(component.WritePath)
	s := &Routes{
		Base: base, name: settings.Name, critical: settings.Critical, required: settings.Required,
		options: settings.Options, restart: board.NewRestart(cell, settings.Options),
	}
	s.title, s.others = "a request to "+strconv.Quote(s.name), board.NewSource(cell, settings.Options, s.Waits)
	board.WantCensuses()
	other := s.newRoute(otherRoute)
	s.table.Store(&table{map[string]*route{"": other}, []*route{other}})
	board.WatchLapses(cell, s.lapse, func(age string) (string, *evidence.Suspects) { return s.describe(s.stillest(), age) })
	return s
}

func (s *Routes) newRoute(name string) *route {
	return &route{rule: rules.Route{
		Name: name, StallTimeout: s.options.StallTimeout, Required: s.required, StillSince: rules.Never,
		Outcomes: rules.Outcomes{Window: s.options.FailureWindow},
	}}
}

func (s *Routes) route(name string) *route {
	known := s.table.Load().byName
	if r := known[name]; r != nil {
		return r
	}
	if len(known) > maxRoutes {
		return known[""]
	}
	shown := text.Printable(text.Cut(s.Node.Scrub(name), maxRouteName)) // first, since it runs the host's redactor

	s.adding.Lock()
	defer s.adding.Unlock()
	next := table{maps.Clone(s.table.Load().byName), slices.Clone(s.table.Load().sorted)}
	if len(next.byName) > maxRoutes {
		return next.byName[""]
	}
	i, found := slices.BinarySearchFunc(next.sorted, shown, func(r *route, name string) int { return strings.Compare(r.rule.Name, name) })
	if !found {
		next.sorted = slices.Insert(next.sorted, i, s.newRoute(shown))
	}
	next.byName[strings.Clone(name)] = next.sorted[i]
	s.table.Store(&next)
	return next.sorted[i]
}

// Tune implements [component.Component].
func (s *Routes) Tune(now time.Duration, o rules.Options) {
	s.adding.Lock()
	defer s.adding.Unlock()
	s.options = o
	s.restart.Tune(now, o)
	s.others.Tune(o)
	for _, r := range s.table.Load().sorted {
		r.rule.StallTimeout, r.rule.Outcomes.Window = o.StallTimeout, o.FailureWindow
		r.source.Tune(o)
		r.meter.Tune(now, o)
	}
}

// Moved implements [component.Component].
func (*Routes) Moved() bool { return true }

// Advance implements [component.Component].
func (s *Routes) Advance(now rules.Stamp) {
	readAll := s.readRequests(now.At)
	if readAll {
		s.screenRequests(now.At)
		s.findStanding(s.requests)
		s.listOthers(now.At)
		s.lookForOrphans(now.At)
	} else {
		s.findStanding(s.standing)
	}
	for _, r := range s.table.Load().sorted {
		s.count(now.At, r)
		s.track(now.At, r)
	}
}

func (s *Routes) underWay() []*Request {
	requests := make([]*Request, 0, len(s.requests))
	for i := range s.shards {
		requests = s.shards[i].appendTo(requests)
	}
	return requests
}

// readRequests reports whether it has read all the requests, and not only those whose clocks run.
func (s *Routes) readRequests(now time.Duration) (all bool) {
	tick := s.Node.Timeline().Ticks
	if tick-s.passedAt < min(uint64(len(s.requests)/requestsPerTick), mostTicksPerPass) {
		for _, request := range s.standing {
			if !request.quiet.Load() { // the request has moved or ended, and the next pass will tell which
				request.rule.Observe(now, true, false)
			}
		}
		return false
	}
	s.takeInOrphans(now)
	s.requests, s.passedAt = append(s.underWay(), s.orphans.withHandlers()...), tick
	for _, request := range s.requests {
		s.meet(now, request)
		if request.timedOut() {
			request.count(ErrTimedOut)
		}
		request.observe(now)
	}
	return true
}

// meet gives a request its rule and its key, unless it has them.
func (s *Routes) meet(now time.Duration, request *Request) {
	if request.rule == nil {
		s.keys++
		request.rule, request.key = rules.NewRequest(now), s.keys
	}
}

func (s *Routes) findStanding(among []*Request) {
	for _, r := range s.table.Load().sorted {
		r.standing = r.standing[:0]
	}
	s.standing = nil
	for _, request := range among {
		if since := request.rule.StillSince(); since != rules.Never {
			r := request.route.Load()
			s.standing, r.standing = append(s.standing, request), append(r.standing, request.piece(since))
		}
	}
}

func (s *Routes) count(now time.Duration, r *route) {
	succeeded := r.rule.Outcomes.Count(now, r.ended.Load(), r.failed.Load())
	if succeeded {
		r.finished = now
		s.Cell.Errors().Clear(r.rule.Name)
		s.restart.SucceededAt(r.rule.Name)
	}
}

// Judge implements [component.Component].
func (s *Routes) Judge(now time.Duration) (messages.Verdict, time.Duration) {
	verdict := rules.Up
	for _, r := range s.table.Load().sorted {
		verdict = rules.WorseRoute(verdict, r.rule.Verdict(now, r.meter.Holds()))
	}
	return verdict, rules.Never
}

// Details implements [component.Component].
func (s *Routes) Details(now time.Duration) messages.Details {
	details := &messages.RoutesDetails{InFlight: int64(len(s.underWay())), Routes: map[string]messages.RouteDetails{}, LastError: s.Cell.Errors().Last()}
	for _, r := range s.table.Load().sorted {
		shown := messages.RouteDetails{Verdict: r.rule.Verdict(now, r.meter.Holds()), Failed: r.failed.Load(), Requests: r.ended.Load()} // in this order, so that no more have failed than ended
		shown.FailureShare, _ = r.rule.Outcomes.Failing(now)
		if shown.Reason == messages.ReasonStuck {
			shown.StuckFor = messages.Seconds((now - r.rule.StillSince).Seconds())
		}
		if shown.Requests > 0 || shown.Status != messages.Up {
			details.Routes[r.rule.Name] = shown
		}
	}
	details.Hint = s.hint()
	return details
}

// IsSymptom implements [component.Component].
func (s *Routes) IsSymptom(now time.Duration, verdict messages.Verdict) bool {
	stalled := verdict.Status == messages.Down && verdict.Reason == messages.ReasonStuck
	return !stalled && s.StoreAway(now)
}
