package rules

import (
	"cmp"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// LeastBacklog is the length below which a mailbox is not worth following.
const LeastBacklog = 4

// Backlog follows the mailbox of an actor that is behind. It tells a mailbox that only grows from a burst that drains.
//
// The actor's pace and the mailbox's trend are measured over strides, each a twelfth of stallTimeout long. A backlog
// lasts for as long as a new message would wait for a tick or more.
type Backlog struct {
	stride stride // the current stride

	began      moment
	earlyPeak  int // the greatest length in the backlog's first two strides
	length     int
	trend      messages.Trend
	wait       time.Duration
	overloaded bool
}

type stride struct {
	began  moment
	taken  uint32 // the actor's count of messages at the start of the stride
	length int    // the mailbox's length at the start of the stride
	busy   bool   // the actor has been seen in a message
}

// Observe takes a reading of the actor, with the length of its mailbox.
func (b *Backlog) Observe(now, stallTimeout, tick time.Duration, c ActorCounts, length int) {
	s := &b.stride
	if !s.began.set {
		*s = stride{began: at(now), taken: c.User, length: length}
	}
	s.busy = s.busy || c.Inside()
	taken := (c.User - s.taken) / 2
	if !s.began.aged(now, stallTimeout/12) || taken == 0 && s.busy {
		return // a stride lasts until a slow actor has finished a message
	}
	// A mailbox that drops messages still counts them, so only an actor that is busy can be behind.
	b.length, b.wait = length, 0
	if s.busy {
		b.wait = time.Duration(min(float64(now-s.began.at)*float64(length)/float64(taken), float64(Never/2)))
	}
	switch {
	case length > s.length:
		b.trend = messages.TrendFallingBehind
	case length < s.length:
		b.trend = messages.TrendCatchingUp
	default:
		b.trend = messages.TrendKeepingUp
	}
	b.judge(now, stallTimeout, tick)
	*s = stride{began: at(now), taken: c.User, length: length}
}

// judge decides whether the backlog overloads the actor. A burst reaches its peak early and then drains. So after a
// third of stallTimeout, the mailbox must be a quarter above its early peak, or be very slow and no shorter than that
// peak.
func (b *Backlog) judge(now, stallTimeout, tick time.Duration) {
	if b.wait < tick {
		b.began, b.earlyPeak, b.overloaded = moment{}, 0, false
		return
	}
	b.began.keepWhile(true, b.stride.began.at)
	long := b.wait >= stallTimeout/3
	switch {
	case b.earlyPeak == 0 || now-b.began.at <= stallTimeout/6:
		b.earlyPeak = max(b.earlyPeak, b.length)
	case !b.began.aged(now, stallTimeout/3):
	case b.trend == messages.TrendCatchingUp:
		b.overloaded = b.overloaded && (long || b.length > b.earlyPeak)
	case b.length > b.earlyPeak+b.earlyPeak/4, long && b.length >= b.earlyPeak:
		b.overloaded = true
	}
}

// Reading describes the backlog, or returns nil if the actor keeps up.
func (b *Backlog) Reading(pid string) *messages.Backlog {
	if !b.began.set {
		return nil
	}
	return &messages.Backlog{PID: pid, Length: b.length, Trend: b.trend, Wait: seconds(b.wait)}
}

// WorseThan orders backlogs by whether they overload their actors, and then by how long a message waits.
func (b *Backlog) WorseThan(other *Backlog) bool {
	return cmp.Or(TrueFirst(b.overloaded, other.overloaded), cmp.Compare(other.wait, b.wait)) < 0
}

// Overloaded reports whether the backlog has lasted for a third of stallTimeout, and has grown or stayed very long.
func (b *Backlog) Overloaded() bool { return b.overloaded }

var trendWords = map[messages.Trend]string{
	messages.TrendFallingBehind: "is growing", messages.TrendCatchingUp: "is shrinking", messages.TrendKeepingUp: "is not shrinking",
}

func overloadedMailbox(b *messages.Backlog) messages.Verdict {
	return degraded(messages.ReasonOverloaded, "The actor %q is working, but its mailbox has %d messages and %s. A message waits about %s.", b.PID, b.Length, trendWords[b.Trend], rounded(b.Wait.Duration()))
}
