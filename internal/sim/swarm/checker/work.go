package checker

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// work is something that can stall. It has two clocks, between which the runtime's must lie.
type work struct {
	*Checker
	kind  messages.StallKind
	name  string
	waits []*store

	blocked                      bool
	since                        time.Duration // when its clocks started, or never
	soonest                      stallClock
	latest                       stallClock
	answered                     storeSet // since the soonest clock stopped
	outages                      outages
	heldAt, refusedAt, unclearAt time.Duration // when it last may have been
	blame                        blame

	// Of a pool or a dispatcher.
	behindSince time.Duration // when it last failed a tick after passing one
	longAt      time.Duration // when it last may have been overloaded
	promptTicks int
}

// storeSet has a bit for each of a list of stores.
type storeSet uint64

type stallClock struct {
	passed  int // checkpoints, or -1 while it stands at its start
	resumed time.Duration
}

// checkpoint is when the clock stops next: "at a third, at two thirds and at the whole of stallTimeout".
func (c stallClock) checkpoint(timeout time.Duration) time.Duration {
	switch c.passed {
	case -1:
		return c.resumed
	case 2:
		return c.resumed + timeout - timeout/3*2
	default:
		return c.resumed + timeout/3
	}
}

func (c stallClock) holds() bool { return c.passed == 3 }

func (w *work) still() bool { return w.blocked }

// move notes that the work has moved, and whether it is then blocked.
func (w *work) move(blocked bool) {
	w.blocked, w.blame = blocked, blame{}
	w.zero()
}

func (w *work) setBlocked(blocked bool) {
	if blocked != w.blocked {
		w.move(blocked)
	}
}

func (w *work) zero() {
	w.since, w.soonest, w.latest, w.answered = never, stallClock{}, stallClock{}, 0
	w.heldAt, w.refusedAt, w.unclearAt = longAgo, longAgo, longAgo
	w.liveness.stall(w.kind).zeroed(w.now)
}

// retries is false for those that a refusal never excuses.
func (w *work) retries() bool {
	return w.kind == messages.StallReconcile || w.kind == messages.StallKernel || w.kind == messages.StallActor
}

// mayWaitOn takes in the pool's stores, as a round does "while a pool's tick has been outstanding".
func (w *work) mayWaitOn() []*store {
	if pool := &w.liveness; w.kind != messages.StallRuntime && pool.jammedAt >= w.since {
		return pool.drivers.waits
	}
	return w.waits
}

func (w *work) review() {
	if !w.blocked || !w.node.watched() {
		if w.since != never {
			w.zero()
		}
		return
	}
	if w.since == never {
		w.since, w.soonest.resumed, w.latest.resumed = w.now, w.now, w.now
		w.outages = outages{counted: map[*store]int{}, clearSince: never}
	}
	w.noteTurns()
	w.noteIf(&w.heldAt, w.mayBeHeld(w.mayWaitOn()))
	w.noteIf(&w.unclearAt, w.mayBeUnclear())
	if zeroed := w.mayZero(); !w.latest.holds() && (zeroed || w.unclearAt == w.now) {
		w.latest = stallClock{-1, w.now}
	}
	if w.mustZero() && !w.soonest.holds() {
		w.soonest, w.answered = stallClock{-1, w.now}, 0
	}
	for passed := true; passed; {
		passed = !w.soonest.holds() && w.passSoonest() || !w.latest.holds() && w.passLatest()
	}
}

// passSoonest goes on as soon as each store could have answered a fresh probe, if only for an instant.
func (w *work) passSoonest() bool {
	checkpoint := w.soonest.checkpoint(w.options.StallTimeout)
	if w.now < checkpoint {
		return false
	}
	excused := false
	for i, s := range w.waits {
		if !s.present || !s.away {
			w.answered |= 1 << i
		}
		if _, refused := s.refuses(w.options.StallTimeout); refused && w.retries() {
			excused = true
		}
	}
	if excused || w.answered != 1<<len(w.waits)-1 {
		return false
	}
	w.soonest, w.answered = stallClock{w.soonest.passed + 1, max(checkpoint, w.before)}, 0
	return true
}

// passLatest goes on only once a round has surely succeeded. A round may wait for a running probe and
// then for its own, a slow one is followed by a second, and a failed one "is repeated at the next sample".
func (w *work) passLatest() bool {
	calm, slowest := longAgo, time.Duration(0)
	for _, s := range w.mayWaitOn() {
		if calm = max(calm, s.removedAt+w.options.SampleInterval); !s.present {
			continue
		}
		if s.failsProbes() {
			return false
		}
		calm, slowest = max(calm, s.probedBy()), max(slowest, s.latency)
		refused, _ := s.refuses(w.options.StallTimeout)
		w.noteIf(&w.refusedAt, refused && w.retries())
	}
	calm = max(calm, w.refusedAt+w.noticing())
	passed := max(w.latest.checkpoint(w.options.StallTimeout)+4*slowest, calm+6*slowest)
	if !w.aged(passed, 5*w.tick) { // promise 3 gives these five once, and not for each checkpoint
		return false
	}
	w.latest = stallClock{w.latest.passed + 1, passed}
	return true
}

// mayBeHeld reports whether one of these stores may be keeping the clock at a checkpoint.
func (w *work) mayBeHeld(stores []*store) bool {
	return slices.ContainsFunc(stores, func(s *store) bool {
		refused, _ := s.refuses(w.options.StallTimeout)
		return refused && w.retries() || s.failsProbes() || w.now <= max(s.probedBy()+6*s.latency, s.removedAt+w.options.SampleInterval) || s.latency > 0
	})
}

// mayBeUnclear is for commands, which may be behind a dispatcher that waits for a store of the pool's.
func (w *work) mayBeUnclear() bool {
	d := w.liveness.dispatcher
	others := slices.DeleteFunc(slices.Clone(d.mayWaitOn()), func(s *store) bool { return slices.Contains(w.waits, s) })
	return w.kind == messages.StallKernel && d.since != never && d.mayBeHeld(others)
}

// mayHold and mustHold are the two sides of promises 1 and 3.
func (w *work) mayHold() bool  { return w.soonest.holds() && !w.blame.onOutageAlone() }
func (w *work) mustHold() bool { return w.latest.holds() }
