package checker

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/model"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// work is one piece of work that can stand still.
type work struct {
	*source
	name model.Work

	blocked    bool
	stillSince time.Duration // as early as the runtime can date it, or never
	unsure     bool          // the runtime may have seen it move since
	quiet      bool          // "it shows only once that is overdue"
	wait       scenario.Wait
	placedAt   time.Duration // when it began to wait there
	waitBegan  time.Duration // the same, in monotonic time
	blame      blame

	// When other work may last have been excused by it: as one of its kind or a queue, and as an actor.
	lentAt, outwardAt time.Duration

	standstill
}

// standstill is what is known of work since its clock started.
type standstill struct {
	since     time.Duration // or never
	sureSince time.Duration // as late as the runtime can have dated it
	cause
	outages outages
	soonest soonest
	latest  latest
}

// move notes that the work has moved, and whether it is then blocked.
func (w *work) move(blocked bool) {
	w.blocked, w.stillSince, w.blame = blocked, never, blame{}
	if w.keepWhile(&w.stillSince, blocked); !blocked {
		w.wait = scenario.Wait{}
	}
	w.zero()
}

func (w *work) setBlocked(blocked bool) {
	if blocked != w.blocked {
		w.move(blocked)
	}
}

// progressed is a move that leaves the work where it is.
func (w *work) progressed() {
	stuck := w.blame.stuck
	w.move(w.blocked)
	w.blame.stuck = stuck
}

// block blocks the work or, if it is, has it wait elsewhere.
func (w *work) block(wait scenario.Wait) {
	if w.setBlocked(true); wait != (scenario.Wait{}) && wait != w.wait {
		w.wait, w.placedAt, w.waitBegan = wait, w.now, w.monotonic
		if w.aged(w.since, w.third()) { // it may have been looked at
			w.changed()
		}
	}
}

func (w *work) zero() {
	if w.standstill = (standstill{since: never}); w.stall != nil {
		w.stall.zeroed(w.now)
	}
}

func (s *source) third() time.Duration { return s.timeout / 3 }

func (s *source) isQueue() bool {
	return s.kind == messages.StallDispatcher || s.kind == messages.StallDrivers
}

// mayWaitOn takes in the pool's stores, as a round does "while a pool is more than two ticks behind", and
// those that the work "was seen to be calling".
func (w *work) mayWaitOn() storeSet {
	switch pool := w.liveness.drivers; {
	case w.kind == messages.StallRuntime, w.kind == messages.StallRestart:
		return 0
	case pool.jammedAt >= w.since:
		return w.waits | w.called | pool.waits
	default:
		return w.waits | w.called
	}
}

func (w *work) review() {
	if w.now < w.stillSince || !w.node.watched() {
		if w.since != never {
			w.zero()
		}
		return
	}
	if w.since == never {
		since := max(w.stillSince, w.node.watchedSince)
		w.standstill = standstill{since: since, sureSince: since, cause: newCause(), outages: newOutages()}
		w.soonest, w.latest = newSoonest(since, 0), newLatest(since, 0)
	}
	if w.noteIf(&w.sureSince, w.unsure); w.unsure {
		w.stall.zeroed(w.now)
	}
	w.noteTurns()
	w.outages.zeroing = w.mayZero()
	w.reviewCause()
	w.reviewSoonest()
	w.reviewLatest()
}

// mayHold and mustHold are the two sides of promises 1 and 3.
func (w *work) mayHold() bool  { return w.soonest.holds && !w.blame.beyondTheProcess() }
func (w *work) mustHold() bool { return w.latest.holds }

// suspected is whether the work has visibly stood still for a third of its timeout.
func (w *work) suspected() (may, must bool) {
	third := w.third()
	if w.kind == messages.StallRestart {
		third = 0
	}
	return !w.quiet && w.aged(w.since, third), !w.quiet && w.since != never && w.aged(w.sureSince, third+w.noticing())
}
