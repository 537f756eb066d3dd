// Package routes is the component that follows the requests to one server, and judges each of its routes alone.
package routes

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	maxRoutes    = 256
	maxRouteName = 256
	// otherRoute has the requests with no route, and those of the routes past the bound.
	otherRoute = "other"
	// maxStandstills bounds the requests that other work may be found to wait for, and those of a route's clock.
	maxStandstills = 4096
)

var errPanicked = errors.New("the handler panicked")

// Kind is that of the component.
var Kind = &component.Kind{
	Noun: "server", Section: rules.SectionRoutes, Reports: messages.KindRoutes,
	Accepts:    component.WaitsOn | component.Required | component.Critical | component.NotCritical,
	Thresholds: rules.StallThresholds | rules.FailureThresholds,
}

// Routes is the component.
type Routes struct {
	stall.Standstills
	cell     component.Cell
	node     component.Node
	board    *stall.Board
	name     string
	critical bool
	required bool
	waits    component.Waits

	shards  [shards]shard
	crowded atomic.Bool // the cell writes it

	adding  sync.Mutex // orders the writers of table and options
	table   atomic.Pointer[table]
	options rules.Options // written under both mutexes

	// Under the cell's mutex.
	restart  stall.Restart
	requests []*Request // at the last pass
	passes   uint64
	turns    rules.Turns // since then
	screen   screen
}

// table is replaced, never changed in place.
type table struct {
	byName map[string]*route // as the host gives it
	sorted []*route
}

type route struct {
	// Requests write these.
	ended, failed atomic.Uint64
	labels        atomic.Pointer[labels] // the latest
	storesFrom    atomic.Uint64          // the tick after the one at which an error was last kept

	// Under the cell's mutex, but for the rule's name.
	rule     rules.Route
	standing []*Request   // whose clocks run
	hasMate  bool         // a request that it may wait for is on the network
	meter    *stall.Meter // nil while none stands
}

// New returns a server with no requests.
func New(cell component.Cell, board *stall.Board, settings component.Settings) *Routes {
	s := &Routes{
		cell: cell, node: cell.Node(), board: board, name: settings.Name, critical: settings.Critical, required: settings.Required,
		waits: settings.Waits.Or(component.WritePath), options: settings.Options, restart: board.NewRestart(cell, settings.Options), turns: rules.Turns{},
	}
	s.Init("a request to "+s.name, s.node.Token()+"/"+cell.Path(), RequestFrame)
	other := s.newRoute(otherRoute)
	s.table.Store(&table{map[string]*route{"": other}, []*route{other}})
	board.WatchLapses(cell, s.lapse, func(age string) (string, []evidence.Suspects) { return s.describe(s.stillest(), age) })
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
	shown := text.Printable(text.Cut(s.node.Scrub(name), maxRouteName)) // first, since it runs the host's redactor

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
	for _, r := range s.table.Load().sorted {
		r.rule.StallTimeout, r.rule.Outcomes.Window = o.StallTimeout, o.FailureWindow
		r.meter.Tune(now, o)
	}
}

// Moved implements [component.Component].
func (*Routes) Moved() bool { return true }

// Advance implements [component.Component].
func (s *Routes) Advance(now rules.Stamp) {
	s.crowded.Store(s.node.ReadsStacks() && evidence.Crowded())
	s.readRequests(now.At)
	s.findStanding(now.At)
	for _, r := range s.table.Load().sorted {
		s.count(now.At, r)
		s.track(now.At, r)
	}
	s.screenIfDue(now.At)
}

func (s *Routes) underWay() []*Request {
	requests := make([]*Request, 0, len(s.requests))
	for i := range s.shards {
		requests = s.shards[i].appendTo(requests)
	}
	return requests
}

func (s *Routes) readRequests(now time.Duration) {
	before := s.requests
	s.requests, s.passes = s.underWay(), s.passes+1
	for _, request := range s.requests {
		if request.pass = s.passes; request.rule == nil {
			request.rule = rules.NewRequest(now)
		}
		request.rule.Observe(now, !request.quiet.Swap(true), !request.streaming.Load() && request.callerLeft(), s.turns)
	}
	for _, request := range before {
		if request.pass != s.passes {
			request.rule.GotThrough(s.turns)
		}
	}
}

func (s *Routes) findStanding(now time.Duration) {
	defer clear(s.turns)
	for _, r := range s.table.Load().sorted {
		r.standing = nil
	}
	var quiet []stall.Standstill
	unlabelled := 0
	for _, request := range s.requests {
		if request.rule.Follow(now, s.turns); request.rule.StillSince() != rules.Never {
			r := request.route.Load()
			r.standing = append(r.standing, request)
		}
		if since := request.rule.QuietSince(); since < now && !request.streaming.Load() && len(quiet) < maxStandstills {
			quiet = append(quiet, stall.Standstill{Piece: request.piece(), Since: since})
		}
		if request.labels == nil {
			unlabelled++
		}
	}
	s.Publish(quiet)
	s.SetUnlabelled(unlabelled)
}

func (s *Routes) count(now time.Duration, r *route) {
	if r.rule.Outcomes.Count(now, r.ended.Load(), r.failed.Load()) {
		s.cell.Errors().Clear(r.rule.Name)
		s.restart.SucceededAt(r.rule.Name)
	}
}

// track gives a route a meter only while it has requests that stand, as most never do.
func (s *Routes) track(now time.Duration, r *route) {
	still := make([]time.Duration, len(r.standing))
	r.rule.StillSince = rules.Never
	for i, request := range r.standing {
		still[i] = request.rule.StillSince()
		r.rule.StillSince = min(r.rule.StillSince, still[i])
	}
	if r.meter == nil && len(still) > 0 && s.critical {
		r.meter = s.newMeter(r)
	}
	if r.meter == nil {
		return
	}
	if r.meter.Track(now, still...); len(still) == 0 {
		s.cell.RemoveClock(r.meter)
		r.meter = nil
	}
}

func (s *Routes) newMeter(r *route) *stall.Meter {
	return s.board.NewMeter(s.cell, s.options, s.waits, stall.Work{
		Kind: messages.StallRoute, Source: r.rule.Name + " of " + s.name, Mate: func() bool { return r.hasMate },
		Goroutines: s.finder(r),
		// A request that has got its lock, and now waits on purpose, must not be judged by that wait.
		Saw: func(now time.Duration, work evidence.Work, seen evidence.Sighting) {
			s.noteWaits(now, r.standing, work, seen)
		},
		Describe: func(age string) (string, []evidence.Suspects) { return s.describe(r, age) },
	})
}

// Judge implements [component.Component].
func (s *Routes) Judge(now time.Duration) (messages.Verdict, time.Duration) {
	verdict := rules.Up
	for _, r := range s.table.Load().sorted {
		verdict = rules.WorseRoute(verdict, r.rule.Verdict(now, r.meter.Holds(now)))
	}
	return verdict, s.screen.due
}

// Details implements [component.Component].
func (s *Routes) Details(now time.Duration) messages.Details {
	details := &messages.RoutesDetails{InFlight: int64(len(s.underWay())), Routes: map[string]messages.RouteDetails{}, LastError: s.cell.Errors().Last()}
	for _, r := range s.table.Load().sorted {
		shown := messages.RouteDetails{Verdict: r.rule.Verdict(now, r.meter.Holds(now)), Failed: r.failed.Load(), Requests: r.ended.Load()} // in this order, so that no more have failed than ended
		if shown.FailureShare, _ = r.rule.Outcomes.Failing(now); shown.Reason == messages.ReasonStuck {
			shown.StuckFor = messages.Seconds((now - r.rule.StillSince).Seconds())
		}
		if shown.Requests > 0 || shown.Status != messages.Up {
			details.Routes[r.rule.Name] = shown
		}
	}
	return details
}

// IsSymptom implements [component.Component].
func (s *Routes) IsSymptom(now time.Duration, verdict messages.Verdict) bool {
	stalled := verdict.Status == messages.Down && verdict.Reason == messages.ReasonStuck
	return !stalled && stall.AnyAway(s.board.StoresFor(now, s.waits), now)
}

// Retire implements [component.Retiring].
func (s *Routes) Retire() { s.board.RemoveNeighbour(s) }
