package rules

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// CallFailure says how a failed call ended.
type CallFailure uint8

// The ways in which a call can fail.
const (
	Refused        CallFailure = iota // the call got an error
	TimedOut                          // the call got no answer in time
	GivenUp                           // the caller cancelled the call after a long wait
	ConnectionDead                    // the call timed out on a connection that is known to carry nothing
)

// Silence is a stretch of time in which a store's probes or calls get no answer. They may be waiting inside this
// process, so a silence alone does not show whose fault it is.
type Silence struct {
	Since      time.Duration // when the silence began, or Never
	AnsweredAt time.Duration // the last success before the silence
	ProbedAt   time.Duration // when the latest probe began

	OfProbes       bool // probes get no answer; if false, calls time out and no probe fails
	Abandoned      bool // a probe has outlasted its timeout, and has still not returned
	ProbePasses    bool // a probe has passed while calls time out
	ConnectionDead bool // the calls' connection carries nothing, although the probe passes
}

// silence is what a store remembers in order to work out its [Silence].
type silence struct {
	probes, calls moment // when the first probe, and the first call, got no answer
	answeredAt    time.Duration
	probedAt      time.Duration
	wantedAt      time.Duration // the latest time at which a call got no answer, or the store's verdict kept calls away
	ending        CallFailure   // how the latest failed call ended
	dead          bool          // the latest call that got no answer had a dead connection
	probePassed   bool          // a probe has passed since calls began to get no answer
	confirmed     bool          // the store has confirmed, during this silence, that calls wait within it
}

func (q *silence) begin(answeredAt time.Duration) {
	if !q.probes.set && !q.calls.set {
		q.answeredAt = answeredAt
	}
}

func (q *silence) endForCalls() {
	q.calls, q.dead, q.probePassed, q.confirmed = moment{}, false, false, false
}

// CallEnded records how a failed call ended. Call it after [Store.CallFailed].
func (s *Store) CallEnded(now time.Duration, ending CallFailure) {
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

// Silence returns the current silence. A probe counts as unanswered once it has run for patience. A silence of calls
// ends when no call has timed out for lapse. Time in which failed calls keep the store DOWN does not count towards
// lapse, because an unready node makes no calls.
func (s *Store) Silence(now, patience, lapse time.Duration) Silence {
	q := &s.silence
	if s.probe.set {
		q.probedAt = s.probe.at
	}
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
		return Silence{Since: q.probes.at, AnsweredAt: q.answeredAt, ProbedAt: q.probedAt, OfProbes: true}
	case q.calls.set && s.failedProbes == 0 && !q.confirmed:
		return Silence{Since: q.calls.at, AnsweredAt: q.answeredAt, ProbePasses: q.probePassed, ConnectionDead: q.dead && q.probePassed}
	default:
		return Silence{Since: Never}
	}
}

// ProbeEnding records whether the failing probe got no answer, or was refused quickly. Call it before
// [Store.ProbeFailed].
func (s *Store) ProbeEnding(now, patience time.Duration) {
	s.silence.begin(s.succeededAt)
	s.silence.probes.keepWhile(s.probe.aged(now, patience), s.probe.at)
}

// NoProbeOut records that every probe has returned. That ends the probes' silence, if the store has succeeded since its
// last failure.
func (s *Store) NoProbeOut() {
	if !s.failing.set {
		s.silence.probes = moment{}
	}
}

// unconfirmed reports whether the only evidence against the store is calls that wait. This node may itself be the cause
// of those waits.
func (s *Store) unconfirmed(now time.Duration) bool {
	q := &s.silence
	if s.failedProbes > 0 || s.server.Kind == messages.FindingOutside || q.calls.set && q.confirmed {
		return false
	}
	failing := s.run.first.set || s.failures.latest().within(now, s.FailureWindow)
	return failing && q.ending != Refused || s.hanging().aged(now, s.HangAfter)
}
