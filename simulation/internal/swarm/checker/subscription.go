package checker

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// subscription is the truth of one whose log moves only in partition 0, as the swarm's do.
type subscription struct {
	*Checker
	produce, consume, lag float64
	loggedTo              time.Duration // monotonic
	loggedAt              time.Duration // when the log last ran, which it does not in a pause
	parked                int64
	paused, failing, away bool

	failingSince, stillSince, behindSince time.Duration
	foundBehindAt                         time.Duration // by when a sample has surely found it at this position, or never
	unreadAt, grewAt                      time.Duration // the last time of each
	stuck, lagging, crowded               sampled
}

// sampled is a fact that the runtime learns only at a sample.
type sampled struct {
	trueAt, falseAt time.Duration
	wasTrue         bool // at the previous look, and so at any time up to this one
}

func newSubscription(c *Checker) *subscription {
	unknown := sampled{trueAt: longAgo}
	return &subscription{Checker: c, stuck: unknown, lagging: unknown, crowded: unknown, grewAt: longAgo, stillSince: never}
}

func (s *subscription) add() {
	s.paused, s.failingSince, s.behindSince, s.foundBehindAt, s.unreadAt = false, never, never, never, longAgo
}

func (s *subscription) do(step scenario.Step) {
	switch step.Do {
	case scenario.SubscriptionRates:
		s.produce, s.consume = step.Produce, step.Consume
	case scenario.SubscriptionParked:
		s.noteIf(&s.grewAt, int64(step.Count) > s.parked)
		s.parked = int64(step.Count)
	case scenario.SubscriptionPause, scenario.SubscriptionResume:
		s.paused = step.Do == scenario.SubscriptionPause
	case scenario.SubscriptionRevoke, scenario.SubscriptionAssign:
		s.away = step.Do == scenario.SubscriptionRevoke
	default:
		s.failing = step.Do == scenario.SubscriptionFail
	}
}

func (s *subscription) follow() {
	if s.monotonic > s.loggedTo {
		if s.loggedAt = s.now; s.consume > 0 {
			s.stillSince = never
		}
		s.lag, s.loggedTo = max(s.lag+(s.produce-s.consume)*(s.monotonic-s.loggedTo).Seconds(), 0), s.monotonic
	}
	s.keepWhile(&s.failingSince, s.failing && s.started && !s.nearPause())
	if s.consume == 0 && s.produce > 0 {
		s.stillSince = min(s.stillSince, s.loggedAt)
	}
	behind := s.consume == 0 && s.lag >= 2 && !s.failing
	s.keepWhile(&s.behindSince, behind && !s.away)
	if !behind || s.away && s.aged(s.foundBehindAt, time.Hour) { // "remembered for an hour"
		s.foundBehindAt = never
	} else if s.aged(s.behindSince, s.options.SampleInterval) {
		s.foundBehindAt = min(s.foundBehindAt, s.behindSince+s.options.SampleInterval)
	}
	s.noteIf(&s.unreadAt, s.failing || !s.started)
	if s.failing && s.grewAt != longAgo {
		s.grewAt = s.now // the growth may show only at the next good read
	}
}

// rule adds one that a sample decides: it may match if it did at any time since the last, and must if it
// did at all times. After a failed read it is not known how old the last is.
func (s *subscription) rule(r *ruling, fact *sampled, may, must bool, reason messages.Reason) {
	interval := s.options.SampleInterval
	unread := s.now-s.unreadAt <= interval
	s.noteIf(&fact.trueAt, may || fact.wasTrue)
	fact.wasTrue = may
	s.noteIf(&fact.falseAt, !must)
	r.perhaps(s.now-fact.trueAt <= interval || unread && fact.trueAt != longAgo, s.now-fact.falseAt > interval && !unread, messages.Degraded, reason)
}

func (s *subscription) judge(r *ruling) {
	s.follow()
	o := &s.options
	limit := float64(o.LagDegradedAt) // the reader counts whole entries, so it may be one off
	r.when(s.paused, messages.Degraded, messages.ReasonPaused)
	r.perhaps(s.now-s.unreadAt <= o.SampleInterval, s.aged(s.failingSince, o.SampleInterval+1), messages.Degraded, messages.ReasonUnknown)
	s.rule(r, &s.stuck, !s.away && s.aged(s.stillSince, o.SubscriptionStuckAfter), !s.away && s.aged(s.foundBehindAt, o.SubscriptionStuckAfter), messages.ReasonStuck)
	s.rule(r, &s.lagging, !s.away && s.lag > 0 && s.lag >= limit-1, !s.away && s.lag >= limit+1, messages.ReasonLagging)
	s.rule(r, &s.crowded, s.parked >= o.ParkedDegradedAt || s.now-s.grewAt <= o.FailureWindow, s.parked >= o.ParkedDegradedAt, messages.ReasonParked)
	r.otherwiseUp()
}
