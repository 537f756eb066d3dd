package rules

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// CallEnding says how a call that failed came to its end.
type CallEnding uint8

// The endings.
const (
	Refused        CallEnding = iota // it got an error
	TimedOut                         // it waited in vain
	GivenUp                          // its caller cancelled it after a long wait
	ConnectionDead                   // it waited in vain, on a connection that is known to carry nothing
)

// Silence is a stretch in which a store's probes, or the calls to it, get no answer. Such a wait may never have left
// the process, so a silence alone does not show whose fault it is.
type Silence struct {
	Since      time.Duration // or Never
	AnsweredAt time.Duration // the last success before it

	OfProbes       bool // otherwise calls time out, and no probe fails
	Abandoned      bool // a probe has outlasted its timeout, and has still not returned
	ProbePasses    bool // while calls time out
	ConnectionDead bool // and the probe passes all the same
}

// silence is what a store remembers in order to work out its [Silence].
type silence struct {
	probes, calls moment // the first of each that got no answer
	answeredAt    time.Duration
	wantedAt      time.Duration // the latest time at which a call got no answer, or the store's verdict kept calls away
	ending        CallEnding    // of the latest call that failed
	dead          bool          // the latest call that got no answer had a dead connection
	probePassed   bool          // since calls began to get no answer
	confirmed     bool          // the store has said since then that calls wait within it
}

func (q *silence) begin(answeredAt time.Duration) {
	if !q.probes.set && !q.calls.set {
		q.answeredAt = answeredAt
	}
}

func (q *silence) endForCalls() {
	q.calls, q.dead, q.probePassed, q.confirmed = moment{}, false, false, false
}

// CallEnded records how a failed call ended. It follows [Store.CallFailed].
func (s *Store) CallEnded(now time.Duration, ending CallEnding) {
	q := &s.silence
	q.ending = ending
	if ending == Refused {
		return
	}
	if !q.calls.set {
		q.endForCalls()
	}
	q.begin(s.succeededAt)
	q.calls.keepWhile(true, now)
	q.wantedAt = now
	if ending != GivenUp {
		q.dead = ending == ConnectionDead
	}
}

// Silence returns the one that is going on. A probe counts once it has run for patience. Calls count until none has
// timed out for lapse, apart from the time in which their failures kept the store DOWN.
func (s *Store) Silence(now, patience, lapse time.Duration) Silence {
	q := &s.silence
	if s.probe.aged(now, patience) {
		q.begin(s.succeededAt)
		q.probes.keepWhile(true, s.probe.at)
	}
	if s.run.spans(s.DownAfter) {
		q.wantedAt = now
	}
	if now-q.wantedAt >= lapse {
		q.endForCalls()
	}
	switch {
	case q.probes.set && (s.failedProbes > 0 || !q.calls.set):
		return Silence{Since: q.probes.at, AnsweredAt: q.answeredAt, OfProbes: true}
	case q.calls.set && s.failedProbes == 0 && !q.confirmed:
		return Silence{Since: q.calls.at, AnsweredAt: q.answeredAt, ProbePasses: q.probePassed, ConnectionDead: q.dead && q.probePassed}
	default:
		return Silence{Since: Never}
	}
}

// ProbeEnding records how the running probe has failed. [Store.ProbeFailed] follows.
func (s *Store) ProbeEnding(now, patience time.Duration) {
	s.silence.begin(s.succeededAt)
	s.silence.probes.keepWhile(s.probe.aged(now, patience), s.probe.at)
}

// NoProbeOut records that every probe has returned. Their silence is over if a call has succeeded since.
func (s *Store) NoProbeOut() {
	if !s.failing.set {
		s.silence.probes = moment{}
	}
}

// unconfirmed reports whether nothing speaks against the store but waits, which may be this node's own fault.
func (s *Store) unconfirmed(now time.Duration) bool {
	q := &s.silence
	if s.failedProbes > 0 || s.server.Kind == messages.FindingOutside || q.calls.set && q.confirmed {
		return false
	}
	failing := s.run.first.set || s.failures.latest().within(now, s.FailureWindow)
	return failing && q.ending != Refused || s.hanging().aged(now, s.HangAfter)
}
