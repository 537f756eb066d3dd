package swarm

import (
	"context"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// A subscription's log gets this many entries a second, and its consumer is catchUp times as fast.
const (
	produced = 50
	catchUp  = 20
)

// coupling is the state of the work and the components that can depend on a store. Most maps are by name of work.
type coupling struct {
	blocked    map[string]bool            // work that is blocked, and subscriptions that consume nothing
	waiting    map[string]bool            // work that an outage blocked, until it has reconnected
	connecting map[string]bool            // work whose stores have come back
	calls      map[string]scenario.Result // how each store's calls go, by path and operation
	met        map[string]bool            // conditions that have been set
	inFlight   map[string]int             // by group of commands
	waits      map[string]wait            // where blocked work waits
	troubles   map[string]*incident       // the incident that blocked the work, or nil for an outage
	blockedAt  map[string]time.Duration
	turned     map[*incident]bool // the incidents whose work has gone on to its second wait
	wired      map[string]*component
}

func newCoupling(p plan) coupling {
	return coupling{
		blocked: map[string]bool{}, waiting: map[string]bool{}, connecting: map[string]bool{}, calls: map[string]scenario.Result{},
		met: map[string]bool{}, inFlight: map[string]int{}, waits: map[string]wait{}, troubles: map[string]*incident{},
		blockedAt: map[string]time.Duration{}, turned: map[*incident]bool{}, wired: p.wirings(),
	}
}

// note keeps up with the steps that start a component over, or change the commands in flight.
func (h *host) note(path string, s step) {
	switch s.Do {
	case scenario.ComponentAdd, scenario.ActorPanic, scenario.ActorCrash, scenario.JobEnd:
		h.met[path] = false
		for _, work := range h.works() {
			h.blocked[work] = h.blocked[work] && componentOf(work) != path
		}
	case scenario.CommandsBegin:
		h.inFlight[path] += max(s.Count, 1)
	case scenario.CommandsFinish:
		h.inFlight[path] -= s.Count
	}
}

// react makes the host do what follows from the incidents that are going on.
func (h *host) react(ctx context.Context) {
	for _, path := range stores(h.plan) {
		h.call(ctx, path)
	}
	for _, work := range h.works() {
		h.move(ctx, work)
	}
	h.confess()
	for _, path := range subscriptions(h.plan) {
		h.consume(ctx, path)
	}
	for _, path := range h.node.Paths(scenario.Conditions) {
		if !h.met[path] {
			h.met[path] = true
			h.at(h.session.Now()+5*h.options.Tick(), func(ctx context.Context) {
				h.take(ctx, path, step{Do: scenario.ConditionSet, Status: messages.Up})
			})
		}
	}
}

// call makes the results of a store's regular calls follow the store's faults.
func (h *host) call(ctx context.Context, path string) {
	reads := scenario.ResultOK
	switch {
	case !slices.Contains(h.habits.calling, path) || h.suffering(path, storeHangs) != nil:
		reads = scenario.ResultNone
	case h.suffering(path, storeFails) != nil:
		reads = scenario.ResultFail
	}
	writes := reads
	if h.suffering(path, readOnly) != nil {
		writes = scenario.ResultFail
	}
	for _, call := range []step{{Operation: "read", Result: reads}, {Operation: appends, Result: writes}} {
		key := path + "/" + call.Operation
		if before, called := h.calls[key]; before != call.Result && (called || call.Result != scenario.ResultNone) {
			h.calls[key], call.Do = call.Result, scenario.StoreCalls
			h.take(ctx, path, call)
		}
	}
}

// crawl finishes a command and begins another, for as long as the incident lasts and the stores allow.
func (h *host) crawl(ctx context.Context, i *incident) {
	if h.suffering(kernel, crawling) != i {
		return
	}
	if !h.waiting[kernel] {
		h.take(ctx, kernel, step{Do: scenario.CommandsBegin})
		h.take(ctx, kernel, step{Do: scenario.CommandsFinish, Count: 1})
	}
	h.at(h.session.Now()+i.every, func(ctx context.Context) { h.crawl(ctx, i) })
}

func (h *host) consume(ctx context.Context, path string) {
	if blocked := h.starved(path) || h.suffering(path, stuck) != nil; blocked != h.blocked[path] {
		h.blocked[path] = blocked
		rates := step{Do: scenario.SubscriptionRates, Produce: produced}
		if !blocked {
			rates.Consume = produced * (1 + catchUp)
		}
		h.take(ctx, path, rates)
	}
}

// supervise takes one turn of a supervisor's loop.
func (h *host) supervise(ctx context.Context, path string) {
	defer h.at(h.session.Now()+h.habits.runEvery, func(ctx context.Context) { h.supervise(ctx, path) })
	switch trouble := h.suffering(path, runsFail); {
	case h.suffering(path, loopBlocked, absent) != nil:
	case trouble != nil:
		h.take(ctx, path, trouble.begin[0])
	case h.starved(path):
		h.take(ctx, path, step{Do: scenario.SupervisorRun, Result: scenario.ResultError, Phase: messages.PhaseCreate})
	default:
		h.take(ctx, path, step{Do: scenario.SupervisorRun, Result: scenario.ResultOK})
	}
}
