package checker

import (
	"slices"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// "Go does not say who holds a lock or owes a reply", so work is also unclear while it may be behind other work.

func (w *work) mayBeBehindAnActor() bool {
	return w.in(scenario.OnReply) || w.in("") && (w.kind == messages.StallKernel || w.isQueue())
}

func (w *work) mayBeInAQueue() bool { return w.onOtherWork() && !w.in(scenario.OnLock) && !w.isQueue() }

func (w *work) mayBorrowFrom(other *work) bool {
	return other != w && !w.aged(other.lentAt, w.noticing()+1)
}

func (w *work) mayBorrow() bool {
	if w.onOtherWork() && slices.ContainsFunc(w.works, w.mayBorrowFrom) {
		return true
	}
	if w.mayBeBehindAnActor() && w.anyActor(func(a *work) bool { return !w.aged(a.outwardAt, w.stale()) }) {
		return true
	}
	return w.anyQueue(func(q *queue) bool {
		// A round includes the pool's stores, and not the dispatcher's.
		heldElsewhere := q.kind == messages.StallDispatcher && q.since != never && q.mayBeHeldBy(q.mayWaitOn()&^w.waits)
		return (w.mayBeInAQueue() || w.kind == messages.StallKernel) && (w.mayBorrowFrom(q.work) || heldElsewhere) || w.mayBeInAQueue() && q.long.may
	})
}

func (w *work) mustBorrow() bool {
	if dispatcher := w.liveness.dispatcher; dispatcher.runs(w) {
		return dispatcher.surelyUnclear()
	}
	if w.vague() || !w.aged(w.outsideAt, w.stale()) { // its look may be an old one
		return false
	}
	behindMate := func(mate *work) bool {
		return mate != w && mate.outward() && mate.ownUnclear && w.aged(mate.sureSince, w.third()+w.noticing())
	}
	behindActor := func(a *work) bool {
		recent := w.kind != messages.StallKernel || a.stillSince >= w.since-w.third()+2*w.noticing()
		blocked := a.in(scenario.InCall) && w.mayBeConfirmedInside() // by this node, as the store says
		return a.outward() && !blocked && a.wait.Reports == 0 && recent && w.aged(max(a.stillSince, a.placedAt), w.third()/2+2*w.noticing())
	}
	return w.onOtherWork() && slices.ContainsFunc(w.works, behindMate) ||
		w.mayBeBehindAnActor() && w.anyActor(behindActor) ||
		w.anyQueue(func(q *queue) bool {
			return (w.mayBeInAQueue() || w.kind == messages.StallKernel) && q.surelyUnclear() || w.mayBeInAQueue() && q.long.must
		})
}

// surelyUnclear reports whether a queue's latest checkpoint has found it so, by its own evidence.
func (q *queue) surelyUnclear() bool {
	return q.outward() && q.ownUnclear && q.latest.unclear.passed > 0 && q.soonest.inside.passed < 3 && !q.mayHaveDeadlocked()
}

func (c *Checker) anyActor(matches func(*work) bool) bool {
	return slices.ContainsFunc(c.kinds, func(k *kind) bool { return slices.ContainsFunc(k.works, matches) })
}

func (c *Checker) anyQueue(matches func(*queue) bool) bool {
	return matches(c.liveness.dispatcher) || matches(c.liveness.drivers)
}
