package swarm

import (
	"context"
	"slices"

	"github.com/nodehealth/nodehealth/internal/sim/model"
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
	inFlight   map[string]int             // by context
	waits      map[string]wait            // of blocked work
	turned     map[*incident]bool         // those whose work has gone on to its second wait
	wired      map[string]*scenario.Work
}

func newCoupling(p plan) coupling {
	return coupling{
		blocked: map[string]bool{}, waiting: map[string]bool{}, connecting: map[string]bool{}, calls: map[string]scenario.Result{},
		met: map[string]bool{}, inFlight: map[string]int{}, waits: map[string]wait{}, turned: map[*incident]bool{}, wired: p.wirings(),
	}
}

// note keeps up with the steps that start a component over.
func (h *host) note(path string, s step) {
	switch s.Do {
	case scenario.ComponentAdd, scenario.ActorPanic, scenario.ActorCrash:
		h.met[path] = false
		for _, work := range h.works() {
			h.blocked[work] = h.blocked[work] && componentOf(work) != path
		}
	case scenario.CommandsBegin:
		h.inFlight[path] += max(s.Count, 1)
	case scenario.CommandsFinish:
		h.inFlight[path] -= s.Count
	default:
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

// starved reports whether a store that some work or component needs is away.
func (h *host) starved(name string) bool {
	return h.starver(name) != nil || name != drivers && h.habits.throughPool && slices.Contains(h.habits.coupled, name) && h.starver(drivers) != nil
}

// starver is the incident of such a store, or nil.
func (h *host) starver(name string) *incident {
	if !slices.Contains(h.habits.coupled, name) {
		return nil
	}
	for _, i := range h.active {
		// A refused write stops the work that retries it. The runtime can see that only if it is retried,
		// each second, well within the stall timeout.
		refused := i.effect == readOnly && name != dispatcher && name != drivers && h.timeoutOf(name) > 2*second
		if away := i.effect == storeFails || i.effect == storeHangs || i.effect == leasesAway; (away || refused) && h.needs(name, i.target) && h.hasStore(i.target) {
			return i
		}
	}
	return nil
}

// needs is what the work is declared to wait on.
func (h *host) needs(name, store string) bool {
	if wiring := h.wired[componentOf(name)]; wiring != nil && wiring.WaitsOn != nil {
		return slices.Contains(*wiring.WaitsOn, h.storeAt(store))
	}
	switch parentOf(store) {
	case messages.PathSecondaryStores:
		return name == drivers
	case messages.PathOwnership:
		return parentOf(name) != messages.PathOwnership || h.storeAt(name) == h.storeAt(store)
	default:
		return true
	}
}

// hasStore is true of a lease store while any of its groups is there.
func (h *host) hasStore(path string) bool {
	return slices.ContainsFunc(append(groups(h.plan), path), func(user string) bool {
		return h.storeAt(user) == h.storeAt(path) && h.suffering(user, absent) == nil
	})
}

func (h *host) cannotBlock(work string) bool {
	return h.suffering(componentOf(work), absent, crashing) != nil
}

func (h *host) move(ctx context.Context, work string) {
	if h.cannotBlock(work) {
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
	if h.cannotBlock(work) {
		return
	}
	trouble := h.suffering(work, stuck, crawling)
	blocked, where := trouble != nil || h.waiting[work], h.whereWaits(work, trouble)
	if moves := trouble != nil && where != (wait{}) && where != h.waits[work]; blocked != h.blocked[work] || moves {
		h.blocked[work], h.waits[work] = blocked, where
		h.take(ctx, work, h.stepOf(work, blocked, where))
	}
	if trouble != nil {
		h.checker.Stuck(model.Work(work))
	}
}

func (h *host) whereWaits(work string, trouble *incident) wait {
	switch {
	case h.turned[trouble]:
		return trouble.then
	case trouble != nil:
		return trouble.wait
	case h.habits.waits != scenario.InCall:
		return wait{Place: h.habits.waits}
	case h.starver(work) != nil:
		return wait{Place: scenario.InCall, Store: h.storeAt(h.starver(work).target)}
	default:
		return wait{Place: scenario.OnChannel} // for the pool
	}
}

func (h *host) stepOf(work string, blocked bool, where wait) step {
	begin, end := step{Do: scenario.ActorBlock}, step{Do: scenario.ActorUnblock}
	switch parentOf(work) {
	case dispatcher:
		begin.Do, end.Do = scenario.DispatcherWedge, scenario.DispatcherHeal
	case drivers:
		begin.Do, end.Do = scenario.DriversWedge, scenario.DriversHeal
	case commands:
		begin, end = step{Do: scenario.CommandsBegin, Count: h.habits.commands}, step{Do: scenario.CommandsFinish, Count: h.inFlight[work]}
	case messages.PathOwnership:
		begin.Do, end.Do = scenario.ReconcileBegin, scenario.ReconcileEnd
	}
	if begin.Wait = where; blocked {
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
		h.checker.Stuck(model.Work(kernel)) // slowness is no outage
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
