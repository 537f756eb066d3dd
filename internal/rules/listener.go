package rules

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// Listener judges an accept loop. A loop that waits in Accept is healthy, however long no connection comes.
type Listener struct {
	StallTimeout time.Duration

	accepted uint64
	closed   bool
	absent   Progress
}

// ListenerCounts are one reading of a listener.
type ListenerCounts struct {
	Accepting, Closed bool
	Accepted          uint64
}

// Observe takes a reading, and whether the node expects the loop to run. A closed listener is no excuse, because a
// server closes its listener when its accept loop dies.
func (l *Listener) Observe(now time.Duration, expected bool, c ListenerCounts) {
	l.absent.Observe(now, expected && !c.Accepting, c.Accepted != l.accepted)
	l.accepted, l.closed = c.Accepted, c.Closed
}

// StillSince returns the time since which nothing has called Accept, or Never.
func (l *Listener) StillSince() time.Duration { return l.absent.StillSince() }

// Verdict judges the listener, given whether its stall holds.
func (l *Listener) Verdict(now time.Duration, stalled bool) messages.Verdict {
	switch {
	case stalled:
		return down(messages.ReasonNotAccepting, "Nothing accepts its connections.")
	case l.closed && l.absent.still.set:
		return degraded(messages.ReasonNotAccepting, "It is closed, although the node is not shutting down.")
	case l.absent.still.aged(now, l.StallTimeout/checkpoints):
		return degraded(messages.ReasonNotAccepting, "Nothing accepts its connections.")
	default:
		return up
	}
}

// Deadline returns when a missing accept loop makes the listener DEGRADED.
func (l *Listener) Deadline(now time.Duration) time.Duration {
	return l.absent.still.due(now, l.StallTimeout/checkpoints)
}
