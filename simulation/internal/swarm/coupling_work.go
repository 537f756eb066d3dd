package swarm

import (
	"context"
	"slices"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/model"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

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
