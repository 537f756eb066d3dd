package rules

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// Listener judges an accept loop. One that waits in Accept is well, however long no connection comes.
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

// Observe takes a reading, and whether the node expects the loop to run. A server closes its listener when its
// loop ends, so a closed one is no excuse.
func (l *Listener) Observe(now time.Duration, expected bool, c ListenerCounts) {
	l.absent.Observe(now, expected && !c.Accepting, c.Accepted != l.accepted)
	l.accepted, l.closed = c.Accepted, c.Closed
}

// StillSince is since when nothing has accepted, or Never.
func (l *Listener) StillSince() time.Duration { return l.absent.StillSince() }

// Verdict judges the listener, given whether its stall holds.
func (l *Listener) Verdict(now time.Duration, stalled bool) messages.Verdict {
	switch {
	case stalled:
		return down(messages.ReasonNotAccepting, "Nothing has accepted its connections for at least %s.", l.StallTimeout)
	case l.closed && l.absent.still.set:
		return degraded(messages.ReasonNotAccepting, "It is closed, and the node is still RUNNING.")
	case l.absent.still.aged(now, l.StallTimeout/checkpoints):
		return degraded(messages.ReasonNotAccepting, "Nothing has accepted its connections for at least %s.", third(l.StallTimeout))
	default:
		return up
	}
}

// Deadline is when an absent loop shows.
func (l *Listener) Deadline(now time.Duration) time.Duration {
	return l.absent.still.due(now, l.StallTimeout/checkpoints)
}
