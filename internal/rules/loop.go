package rules

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// Loop judges a loop that must last as long as the node. Several may run under one name, and the last to end counts.
type Loop struct {
	running int
	ended   uint64
	absent  moment
}

// Began counts a start of the loop.
func (l *Loop) Began() { l.running, l.absent = l.running+1, moment{} }

// Ended counts an end of the loop.
func (l *Loop) Ended() { l.running, l.ended = l.running-1, l.ended+1 }

// Observe takes whether the node still needs the loop, as it does until it drains.
func (l *Loop) Observe(now time.Duration, needed bool) {
	l.absent.keepWhile(needed && l.running == 0 && l.ended > 0, now)
}

// AbsentSince is since when the node has lacked the loop, or Never.
func (l *Loop) AbsentSince() time.Duration { return l.absent.since() }

// Verdict judges the loop, given whether its stall holds.
func (l *Loop) Verdict(stalled bool) messages.Verdict {
	switch {
	case stalled:
		return down(messages.ReasonLoopEnded, "The loop has ended, and has not been run again in time.")
	case l.absent.set:
		return degraded(messages.ReasonLoopEnded, "The loop has ended, and the node is not draining.")
	default:
		return up
	}
}

// Details are those that the rule knows: all but the last error.
func (l *Loop) Details() *messages.LoopDetails {
	return &messages.LoopDetails{Running: l.running, Ended: l.ended}
}
