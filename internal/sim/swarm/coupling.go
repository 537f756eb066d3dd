package swarm

import (
	"context"
	"slices"

	"github.com/nodehealth/nodehealth/internal/sim/scenario"
	"github.com/nodehealth/nodehealth/messages"
)

// A subscription's log gets this many entries a second, and its consumer is catchUp times as fast.
const (
	produced = 50
	catchUp  = 20
)

// coupling is the state of all that depends on a store.
type coupling struct {
	blocked    map[string]bool            // work, and consumers
	waiting    map[string]bool            // work that an outage blocked, until it has reconnected
	connecting map[string]bool            // work whose stores have come back
	calls      map[string]scenario.Result // how each store's calls go, by path and operation
	met        map[string]bool            // conditions that have been set
	inFlight   int
}

func newCoupling() coupling {
	return coupling{map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]scenario.Result{}, map[string]bool{}, 0}
}

// note keeps up with the steps that start a component over.
func (h *host) note(path string, s step) {
	switch s.Do {
	case scenario.ComponentAdd, scenario.ActorPanic:
		h.met[path] = false
		h.blocked[path] = h.blocked[path] && parentOf(path) == messages.PathSubscriptions
	case scenario.CommandsBegin:
		h.inFlight += max(s.Count, 1)
	case scenario.CommandsFinish:
		h.inFlight -= s.Count
	default:
	}
}

// react makes the host do what follows from the incidents that are going on.
func (h *host) react(ctx context.Context) {
	for _, path := range h.paths(stores...) {
		h.call(ctx, path)
	}
	for _, work := range h.works() {
		h.move(ctx, work)
	}
	for _, path := range h.paths(messages.PathSubscriptions) {
		h.consume(ctx, path)
	}
	for _, path := range h.paths(messages.PathConditions) {
		if !h.met[path] {
			h.met[path] = true
			h.at(h.session.Now()+5*h.options.Tick(), func(ctx context.Context) {
				h.take(ctx, path, step{Do: scenario.ConditionSet, Status: messages.Up})
			})
		}
	}
}

func (h *host) call(ctx context.Context, path string) {
	reads := scenario.ResultOK
	switch {
	case !slices.Contains(h.habits.calling, path) || h.suffering(path, storeHangs) != nil:
		reads = scenario.ResultNone
	case h.suffering(path, storeFails) != nil:
		reads = scenario.ResultFail
	}
	appends := reads
	if h.suffering(path, readOnly) != nil {
		appends = scenario.ResultFail
	}
	for _, call := range []step{{Operation: "read", Result: reads}, {Operation: "append", Result: appends}} {
		key := path + "/" + call.Operation
		if before, called := h.calls[key]; before != call.Result && (called || call.Result != scenario.ResultNone) {
			h.calls[key], call.Do = call.Result, scenario.StoreCalls
			h.take(ctx, path, call)
		}
	}
}

// starved reports whether a store that some work or component needs is away.
func (h *host) starved(name string) bool {
	if !slices.Contains(h.habits.coupled, name) {
		return false
	}
	// A refused write stops the work that retries it. The runtime can see that only if it is retried,
	// each second, well within the stall timeout.
	retries := name != dispatcher && name != drivers && h.options.StallTimeout > 2*second
	for _, i := range h.active {
		away := i.effect == storeFails || i.effect == storeHangs || i.effect == leasesAway || i.effect == readOnly && retries
		if away && h.needs(name, i.target) && h.suffering(i.target, absent) == nil {
			return true
		}
	}
	return name != drivers && h.habits.throughPool && h.starved(drivers)
}

// needs is what the work is declared to wait on.
func (h *host) needs(name, store string) bool {
	switch parentOf(store) {
	case messages.PathSecondaryStores:
		return name == drivers
	case messages.PathOwnership:
		return name == store || parentOf(name) != messages.PathOwnership
	default:
		return true
	}
}

func (h *host) move(ctx context.Context, work string) {
	if h.suffering(work, absent) != nil {
		return
	}
	if h.starved(work) {
		h.waiting[work] = true
	} else if h.waiting[work] && !h.connecting[work] {
		h.connecting[work] = true
		h.at(h.session.Now()+h.habits.reconnect, func(ctx context.Context) {
			h.waiting[work], h.connecting[work] = false, false
			h.block(ctx, work) // one call has got through, even if the store has gone again
			h.move(ctx, work)
		})
	}
	h.block(ctx, work)
}

func (h *host) block(ctx context.Context, work string) {
	isStuck := h.suffering(work, stuck, crawling) != nil
	if blocked := isStuck || h.waiting[work]; blocked != h.blocked[work] && h.suffering(work, absent) == nil {
		h.blocked[work] = blocked
		h.take(ctx, work, h.stepOf(work, blocked))
	}
	if isStuck {
		h.checker.Stuck(work)
	}
}

func (h *host) stepOf(work string, blocked bool) step {
	begin, end := step{Do: scenario.ActorBlock}, step{Do: scenario.ActorUnblock}
	switch parentOf(work) {
	case dispatcher:
		begin.Do, end.Do = scenario.DispatcherWedge, scenario.DispatcherHeal
	case drivers:
		begin.Do, end.Do = scenario.DriversWedge, scenario.DriversHeal
	case kernel:
		begin, end = step{Do: scenario.CommandsBegin, Count: h.habits.commands}, step{Do: scenario.CommandsFinish, Count: h.inFlight}
	case messages.PathOwnership:
		begin.Do, end.Do = scenario.ReconcileBegin, scenario.ReconcileEnd
	}
	if blocked {
		return begin
	}
	return end
}

// crawl finishes a command and begins another, for as long as the incident lasts and the stores allow.
func (h *host) crawl(ctx context.Context, i *incident) {
	if h.suffering(kernel, crawling) != i {
		return
	}
	if !h.waiting[kernel] {
		h.take(ctx, kernel, step{Do: scenario.CommandsBegin})
		h.take(ctx, kernel, step{Do: scenario.CommandsFinish, Count: 1})
		h.checker.Stuck(kernel) // slowness is no outage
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

// supervise is one turn of a supervisor's loop.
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
