package rules

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// DeadTarget follows the messages for one actor that does not exist.
type DeadTarget struct {
	letters, ticks window
	began          moment
}

// Count takes the number of messages that have arrived in one tick. The number must be above zero.
func (d *DeadTarget) Count(now, failureWindow time.Duration, letters int64) {
	d.letters.addMany(now, failureWindow, letters)
	d.ticks.add(now, failureWindow)
	// A sender needs a moment to learn that an actor has stopped, however many messages it sends meanwhile.
	if !d.began.set && d.ticks.count(now, failureWindow) >= leastFailures {
		d.began = at(now)
	}
}

// AskedSince returns the time since which messages have kept arriving, or Never if there were only stray messages.
func (d *DeadTarget) AskedSince() time.Duration { return d.began.since() }

// Recent counts the messages within the failure window. If there are none, the target can be forgotten.
func (d *DeadTarget) Recent(now, failureWindow time.Duration) int64 {
	return d.letters.count(now, failureWindow)
}

// ActorSystem judges the trouble of an actor system that belongs to no single kind of actor.
type ActorSystem struct {
	DeadLetters messages.DeadLetters
	Unwatched   messages.UnwatchedActors
	Remote      Replies // the replies of actors on other nodes
}

// Verdict judges the system.
func (s *ActorSystem) Verdict() messages.Verdict {
	switch dead := s.DeadLetters; {
	case dead.PID != "":
		return degraded(messages.ReasonDeadLetters, "The actor %q is not running, and %s messages go on arriving for it: %d lately.", dead.PID, dead.Message, dead.Recent)
	case s.Remote.Worst() != nil:
		return unansweredRequests(s.Remote.Worst())
	case s.Unwatched.Count > s.Unwatched.Earlier:
		return degraded(messages.ReasonUnwatched, "The actor %q is not watched. It does not descend from an actor that `system.Root` spawned after `WatchSystem`, or the spawn middleware of `system.Root` was replaced.", s.Unwatched.PID)
	default:
		return up
	}
}
