package checker

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// The runtime's clock must lie between two that the checker keeps: the soonest and the latest.

type stallClock struct {
	passed  int // checkpoints, or atItsStart
	resumed time.Duration
}

// atItsStart is where an outage leaves a clock that it has zeroed.
const atItsStart = -1

// checkpoint is when the clock stops next: "after each third of stallTimeout".
func (c stallClock) checkpoint(timeout time.Duration) time.Duration {
	switch c.passed {
	case atItsStart:
		return c.resumed
	case 2:
		return c.resumed + timeout - timeout/3*2
	default:
		return c.resumed + timeout/3
	}
}

// trialAfter is the least for any node. "Each node adds up to as much again."
func (s *source) trialAfter() time.Duration {
	switch o := &s.options; {
	case o.NoTrials:
		return never / 2
	case o.TrialAfter == 0:
		return 5 * s.timeout
	default:
		return max(o.TrialAfter, s.timeout)
	}
}

// soonest goes on as soon as each store could have answered a fresh probe, if only for an instant.
type soonest struct {
	running eagerClock // passes every checkpoint at which the work is not outside
	inside  eagerClock // nor unclear
	trial   eagerClock // has one checkpoint, at trialAfter less the time for which the work was held
	holds   bool
}

type eagerClock struct {
	stallClock
	answered storeSet // since it stopped
}

func newSoonest(since time.Duration, passed int) soonest {
	start := eagerClock{stallClock: stallClock{passed, since}}
	return soonest{running: start, inside: start, trial: start}
}

func (w *work) reviewSoonest() {
	s := &w.soonest
	if w.mustZero() && !s.holds {
		*s, w.heldFor = newSoonest(w.now, atItsStart), 0
	}
	w.hurry(&s.running, w.outside.must)
	w.hurry(&s.inside, w.outside.must || w.unclear.must)
	s.holds = s.holds || s.inside.passed == 3 || s.running.passed == 3 && w.mayHaveDeadlocked() ||
		w.unclearAt != longAgo && w.pass(&s.trial, s.trial.resumed+w.trialAfter()+w.heldFor, w.outside.must)
}

func (w *work) hurry(c *eagerClock, excused bool) {
	for passed := true; passed && c.passed < 3; {
		passed = w.pass(c, c.checkpoint(w.timeout), excused)
	}
}

func (w *work) pass(c *eagerClock, checkpoint time.Duration, excused bool) bool {
	if w.now < checkpoint {
		return false
	}
	for _, s := range w.stores {
		if !s.present || !s.away {
			c.answered |= s.bit
		}
	}
	if excused || w.surelyWaitsOn()&^c.answered != 0 {
		return false
	}
	*c = eagerClock{stallClock: stallClock{c.passed + 1, max(checkpoint, w.before)}}
	return true
}

// latest goes on only once a round has surely succeeded. Each of its clocks counts the checkpoints in a row
// at which something has surely been so.
type latest struct {
	looked  stallClock // the work was looked at, where it waits now
	running stallClock // it was not outside
	inside  stallClock // nor unclear
	unclear stallClock // it was unclear
	holds   bool
}

func newLatest(since time.Duration, passed int) latest {
	start := stallClock{passed, since}
	return latest{looked: start, running: start, inside: start, unclear: start}
}

func (w *work) reviewLatest() {
	l := &w.latest
	if w.outages.zeroing && !l.holds || w.unsure {
		*l = newLatest(w.now, atItsStart)
	}
	if w.unclear.may {
		l.inside = stallClock{0, w.now}
	}
	if !w.unclear.must || w.outside.may {
		l.unclear = stallClock{0, w.now}
	}
	calm, round := w.calm()
	w.catchUpWith(&l.looked, calm, round)
	for _, c := range [...]*stallClock{&l.running, &l.inside, &l.unclear} {
		w.catchUpWith(c, max(calm, w.outsideAt+w.noticing()), round)
	}
	if w.lookedAt == never && l.looked.passed > 0 {
		w.looked()
	}
	ran := time.Duration(l.running.passed-1) * w.third()
	l.holds = l.holds || l.inside.passed >= 3 || l.running.passed > 3 && ran >= 2*w.trialAfter()
}

// calm is from when every round will succeed, if the stores stay as they are, and round how long one probe
// can take. A failed round "is repeated at the next sample".
func (w *work) calm() (calm, round time.Duration) {
	calm, waits := longAgo, w.mayWaitOn()
	for _, s := range w.stores {
		if waits&s.bit == 0 {
			continue
		}
		if calm = max(calm, s.removedAt+w.options.SampleInterval); !s.present {
			continue
		}
		if s.failsProbes() {
			return never, 0
		}
		calm, round = max(calm, s.probedBy()), max(round, s.latency)
	}
	if len(w.works) > 1 {
		round *= 2 // it may wait for the round of another of its kind
	}
	return calm, round
}

// catchUpWith allows for a round that waits for a running probe and then for its own, and for a slow one that
// is followed by a second.
func (w *work) catchUpWith(c *stallClock, calm, round time.Duration) {
	for c.passed < 3 || w.kind != messages.StallRestart {
		passed := max(c.checkpoint(w.timeout)+4*round, calm+6*round)
		if !w.aged(passed, 5*w.tick) { // promise 3 gives these five once, and not for each checkpoint
			return
		}
		*c = stallClock{c.passed + 1, passed}
	}
}
