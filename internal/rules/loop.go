package rules

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// Loop judges a loop that must last as long as the node. Several loops may run under one name. The name is in trouble
// only once all of them have ended.
type Loop struct {
	running int
	ended   uint64
	absent  moment
}

// Began counts a start of the loop.
func (l *Loop) Began() { l.running, l.absent = l.running+1, moment{} }

// Ended counts an end of the loop.
func (l *Loop) Ended() { l.running, l.ended = l.running-1, l.ended+1 }

// Observe takes whether the node still needs the loop. A node needs its loops until it drains.
func (l *Loop) Observe(now time.Duration, needed bool) {
	l.absent.keepWhile(needed && l.running == 0 && l.ended > 0, now)
}

// AbsentSince returns the time since which the node has lacked the loop, or Never.
func (l *Loop) AbsentSince() time.Duration { return l.absent.since() }

// Verdict judges the loop, given whether its stall holds.
func (l *Loop) Verdict(stalled bool) messages.Verdict {
	switch {
	case stalled:
		return down(messages.ReasonLoopEnded, "The loop has ended, and has not been started again.")
	case l.absent.set:
		return degraded(messages.ReasonLoopEnded, "The loop has ended, although the node is not shutting down.")
	default:
		return up
	}
}

// Details describes the loop. The caller adds the last error.
func (l *Loop) Details() *messages.LoopDetails {
	return &messages.LoopDetails{Running: l.running, Ended: l.ended}
}
