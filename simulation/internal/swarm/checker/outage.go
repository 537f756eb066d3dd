package checker

import "time"

// maxStores is more than the swarm gives a node.
const maxStores = 8

// outage is what the runtime may make of a store's failed probes.
type outage struct {
	failing  bool // probes may fail now
	possible bool // it may think that one is going on
	number   int  // changes whenever it may take what follows for another
}

// split is for a success, which ends an outage even while probes go on failing.
func (o *outage) split() { o.number++ }

func (s *store) reviewOutage() {
	mayFail := s.failsProbes() || s.now <= s.oldProbesEnd && s.now <= s.failsUntil || s.latency > 0 && s.nearPause() && s.pausedOften()
	if mayFail && (!s.outage.failing || !s.away) { // a slow probe may or may not beat its timeout
		s.outage.split()
	}
	s.outage.failing = mayFail
	s.outage.possible = s.present && (mayFail || s.outage.possible && s.now <= s.answersBy()+s.noticing())
}

// surelyOut is when two probes have failed "with no success between them".
func (s *store) surelyOut() bool {
	return s.away && !s.hasLeaked && s.now > s.lostBy()+s.options.SampleInterval+s.timeout()
}

// outages are those that one standstill has met. "Each outage after the first in one standstill zeroes the clock."
type outages struct {
	possible int
	zeroing  bool           // one that is not the first may be going on
	counted  [maxStores]int // the number of each store's latest
	jam      time.Duration  // the pool's standstill in which its stores were counted

	sure       bool          // there has been one
	clearSince time.Duration // or never, while there may be one
	ended      bool          // the runtime has surely seen it end
}

func newOutages() outages { return outages{clearSince: never} }

// mayZero reports whether an outage that is not the first may be going on.
func (w *work) mayZero() bool {
	o, going := &w.outages, false
	waits, rejammed := w.mayWaitOn(), w.liveness.drivers.since != o.jam
	o.jam = w.liveness.drivers.since
	for i, s := range w.stores {
		if waits&s.bit == 0 || !s.outage.possible {
			continue
		}
		if going = true; o.counted[i] != s.outage.number || rejammed && o.jam != never && w.waits&s.bit == 0 {
			o.possible++
			o.counted[i] = s.outage.number
		}
	}
	w.keepWhile(&o.clearSince, !going)
	return going && o.possible > 1
}

// mustZero reports, once, that the runtime has surely seen another outage begin.
func (w *work) mustZero() bool {
	o := &w.outages
	if w.unsure {
		o.sure, o.ended = false, false
	}
	o.ended = o.ended || o.sure && w.aged(o.clearSince, 2*w.noticing())
	if !w.aged(w.sureSince, 3*w.noticing()) || !w.anyOf(w.waits, (*store).surelyOut) {
		return false
	}
	again := o.ended
	o.sure, o.ended = true, false
	return again
}
