package rules

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

const (
	// MaxPartitions bounds the partitions of a lease group, and the paused partitions of a subscription.
	MaxPartitions = 1 << 16
	// maxReconciles bounds the open reconciles that are timed. The oldest are kept, because they decide the verdict.
	maxReconciles = 1024
)

// LeaseGroup judges the node's part in a lease group. The type R identifies who runs a reconcile.
type LeaseGroup[R any] struct {
	HandoverGrace, ReconcileTimeout time.Duration

	facts             GroupFacts
	ownsNone, differs moment
	reconciles        []*Reconcile[R] // oldest first
}

// GroupFacts are what the host has reported about a lease group. The lists are sorted, and never changed in place.
type GroupFacts struct {
	Running      bool
	Members      []string
	Owned, Share []int
}

// Handover reports whether what the node owns differs from its share.
func (f GroupFacts) Handover() bool { return !slices.Equal(f.Owned, f.Share) }

// Reconcile is a reconcile that has not ended.
type Reconcile[R any] struct {
	Runner R

	began moment // when the reconcile began, or last reported progress
	told  bool   // the host has been told that the reconcile is overdue
}

// Facts returns the host's latest report.
func (g *LeaseGroup[R]) Facts() GroupFacts { return g.facts }

// Report takes the host's report, and starts or clears the timers.
func (g *LeaseGroup[R]) Report(now time.Duration, facts GroupFacts) {
	g.facts = facts
	ownsSome := slices.ContainsFunc(facts.Owned, func(partition int) bool { return inSorted(facts.Share, partition) })
	g.ownsNone.keepWhile(facts.Running && len(facts.Share) > 0 && !ownsSome, now)
	g.differs.keepWhile(facts.Running && facts.Handover(), now)
}

// BeginReconcile records a reconcile's start.
func (g *LeaseGroup[R]) BeginReconcile(now time.Duration, runner R) *Reconcile[R] {
	reconcile := &Reconcile[R]{Runner: runner, began: at(now)}
	if len(g.reconciles) < maxReconciles {
		g.reconciles = append(g.reconciles, reconcile)
	}
	return reconcile
}

// EndReconcile records a reconcile's end. A second call for the same reconcile does nothing.
func (g *LeaseGroup[R]) EndReconcile(reconcile *Reconcile[R]) {
	g.reconciles = slices.DeleteFunc(g.reconciles, func(r *Reconcile[R]) bool { return r == reconcile })
}

// Reconciles returns the reconciles that have not ended, oldest first.
func (g *LeaseGroup[R]) Reconciles() []*Reconcile[R] { return g.reconciles }

// StillSince returns when the reconcile began, or last made progress.
func (r *Reconcile[R]) StillSince() time.Duration { return r.began.at }

// Progress resets the age of every open reconcile to zero.
func (g *LeaseGroup[R]) Progress(now time.Duration) {
	for _, reconcile := range g.reconciles {
		reconcile.began = at(now)
	}
}

// TakeOverdue reports whether a reconcile has become overdue since the last call.
func (g *LeaseGroup[R]) TakeOverdue(now time.Duration) (overdue bool) {
	for _, reconcile := range g.reconciles {
		if !reconcile.told && reconcile.began.aged(now, g.ReconcileTimeout) {
			reconcile.told, overdue = true, true
		}
	}
	return overdue
}

// Verdict judges the group, given the node's standby flag and the lease store's status.
func (g *LeaseGroup[R]) Verdict(now time.Duration, standby bool, leases messages.Status) messages.Verdict {
	switch {
	case !g.facts.Running && standby:
		return up
	case !g.facts.Running:
		return down(messages.ReasonNotRunning, "The node does not run this lease group.")
	case leases == messages.Down:
		return down(messages.ReasonLeaseStoreDown, "The group's lease store is down.")
	case g.ownsNone.aged(now, g.HandoverGrace):
		return down(messages.ReasonOwnsNone, "The node owns none of the partitions that it should own.")
	case g.differs.aged(now, g.HandoverGrace):
		return degraded(messages.ReasonHandoverOverdue, "The partitions that the node owns are still not those that it should own.")
	case len(g.reconciles) > 0 && g.reconciles[0].began.aged(now, g.ReconcileTimeout):
		return degraded(messages.ReasonReconcileOverdue, "A reconcile is taking too long.")
	case leases == messages.Degraded:
		return degraded(messages.ReasonLeaseStoreFailing, "The group's lease store is failing or slow.")
	default:
		return up
	}
}

// Deadline returns when a grace period ends, or a reconcile becomes overdue.
func (g *LeaseGroup[R]) Deadline(now time.Duration) time.Duration {
	deadline := min(g.ownsNone.due(now, g.HandoverGrace), g.differs.due(now, g.HandoverGrace))
	for _, reconcile := range g.reconciles {
		deadline = min(deadline, reconcile.began.due(now, g.ReconcileTimeout))
	}
	return deadline
}

// LeaseStoreRemoved is the verdict that a group shows for a lease store that is gone.
func LeaseStoreRemoved() messages.Verdict {
	return down(messages.ReasonUnknown, "The lease store was removed.")
}
