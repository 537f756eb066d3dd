package swarm

import (
	"context"
	"slices"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
	"github.com/nodehealth/nodehealth/simulation/internal/swarm/checker"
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
		refused := i.effect == readOnly && !isQueue(name) && h.timeoutOf(name) > 2*second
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
	switch parent := parentOf(store); {
	case parentOf(name) == messages.PathListeners:
		return false
	case parent == messages.PathSecondaryStores:
		return name == drivers && !h.storeSpec(store).Dependency
	case parent == messages.PathOwnership:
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
	return h.suffering(componentOf(work), absent, crashing, closed) != nil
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
			h.confess()
		})
	}
	h.block(ctx, work)
}

func (h *host) block(ctx context.Context, work string) {
	if h.cannotBlock(work) {
		return
	}
	trouble := h.suffering(work, stuck, polling, crawling)
	blocked, where := trouble != nil || h.waiting[work], h.whereWaits(work, trouble)
	// Healthy work is a new piece of work. So is work that says nothing of its wait, since no step can take a wait back.
	anew := trouble != h.troubles[work] && (isHealthy(trouble) || isHealthy(h.troubles[work]) || where == wait{} && where != h.waits[work])
	if h.blocked[work] && (!blocked || anew) {
		h.blocked[work] = false
		h.take(ctx, work, h.stepOf(work, false, wait{}))
	}
	h.troubles[work] = trouble
	if !blocked || h.blocked[work] && where == h.waits[work] {
		return
	}
	if !h.blocked[work] {
		h.blockedAt[work] = h.session.Now()
	}
	h.blocked[work], h.waits[work] = true, where
	h.take(ctx, work, h.stepOf(work, true, where))
	if parentOf(work) == messages.PathRoutes && h.callerLeaves(trouble, where) {
		h.take(ctx, work, step{Do: scenario.RequestLeave})
	}
}

func isHealthy(i *incident) bool { return i != nil && i.cause == checker.Healthy }

// callerLeaves is true of all requests that could otherwise be long on purpose, unless they are.
func (h *host) callerLeaves(trouble *incident, where wait) bool {
	if trouble == nil || where.Place == scenario.OnLock {
		return h.habits.impatient
	}
	return trouble.effect != polling
}

func (h *host) whereWaits(work string, trouble *incident) wait {
	switch starver := h.starver(work); {
	case h.turned[trouble]:
		return trouble.then
	case trouble != nil:
		return trouble.wait
	case h.habits.waits == scenario.OnNetwork && starver != nil && starver.effect == readOnly: // a refusal comes at once
		return wait{Place: scenario.Retrying, Store: h.storeAt(starver.target), Operation: appends}
	case h.habits.waits != scenario.InCall:
		return wait{Place: h.habits.waits}
	case starver != nil:
		return inCallTo(h.storeAt(starver.target))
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
	case messages.PathRoutes:
		begin.Do, end.Do = scenario.RequestBegin, scenario.RequestEnd
	case messages.PathJobs:
		begin.Do, end.Do = scenario.JobBegin, scenario.JobEnd
	case messages.PathListeners:
		begin.Do, end.Do = scenario.ListenerBlock, scenario.ListenerUnblock
	}
	begin.Wait = where
	if blocked {
		return begin
	}
	return end
}
