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

// starver returns the incident that keeps a store away from some work or component, or nil.
func (h *host) starver(name string) *incident {
	if !slices.Contains(h.habits.coupled, name) {
		return nil
	}
	for _, i := range h.active {
		// A refused write stops the work that retries it. The work retries each second, and the runtime can
		// see the refusals only if the stall timeout is well above that.
		refused := i.effect == readOnly && !isQueue(name) && h.timeoutOf(name) > 2*second
		if away := i.effect == storeFails || i.effect == storeHangs || i.effect == leasesAway; (away || refused) && h.needs(name, i.target) && h.hasStore(i.target) {
			return i
		}
	}
	return nil
}

// needs reports whether some work is declared to wait on the store at a path, or does so by default.
func (h *host) needs(name, store string) bool {
	if wiring := h.wired[componentOf(name)]; wiring != nil && wiring.WaitsOn != nil {
		return slices.Contains(*wiring.WaitsOn, h.storeAt(store))
	}
	switch parent := parentOf(store); {
	case parentOf(name) == messages.PathListeners:
		return false
	case parent == messages.PathSecondaryStores:
		isDependency := h.node.Find(nameOf(store), scenario.SecondaryStores).Dependency
		return name == drivers && !isDependency || slices.Contains([]string{deliveries, scheduler, consumer}, name)
	case parent == messages.PathOwnership:
		return parentOf(name) != messages.PathOwnership || h.storeAt(name) == h.storeAt(store)
	default:
		return true
	}
}

// hasStore reports whether the store at a path is in the runtime. A lease store is, as long as any of its groups is.
func (h *host) hasStore(path string) bool {
	return slices.ContainsFunc(append(leaseGroups(h.plan), path), func(user string) bool {
		return h.storeAt(user) == h.storeAt(path) && h.suffering(user, absent) == nil
	})
}

func (h *host) cannotBlock(work string) bool {
	return h.suffering(componentOf(work), absent, crashing, closed) != nil
}

// move blocks or releases some work, as its stores and its incidents require.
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
	kind, trouble := workKinds[parentOf(work)], h.suffering(work, stuck, polling, crawling)
	blocked, where := trouble != nil || h.waiting[work], h.whereWaits(work, trouble)
	// The work must end and begin again when it turns healthy or stops being so. It must also when its wait becomes
	// hidden, since no step can take a wait back.
	anew := trouble != h.troubles[work] && (isHealthy(trouble) || isHealthy(h.troubles[work]) || where == wait{} && where != h.waits[work])
	if h.blocked[work] && (!blocked || anew) {
		h.blocked[work] = false
		h.take(ctx, work, step{Do: kind.release, Count: h.inFlight[work]})
	}
	h.troubles[work] = trouble
	if !blocked || h.blocked[work] && where == h.waits[work] {
		return
	}
	if !h.blocked[work] {
		h.blockedAt[work] = h.session.Now()
	}
	h.blocked[work], h.waits[work] = true, where
	begin := step{Do: kind.block, Wait: where}
	if parentOf(work) == commands {
		begin.Count = h.habits.commands
	}
	h.take(ctx, work, begin)
	if parentOf(work) == messages.PathRoutes && h.callerLeaves(trouble, where) {
		h.take(ctx, work, step{Do: scenario.RequestLeave})
	}
}

func isHealthy(i *incident) bool { return i != nil && i.cause == checker.Healthy }

// callerLeaves reports whether a blocked request's caller leaves. If the caller stayed, most faults would pass for a
// long poll. A lock or an outage would not, so then the host's habit decides.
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
