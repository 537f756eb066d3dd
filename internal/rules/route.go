package rules

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// ScreenEvery is how often requests that do not move are looked at for a wait on a lock. At half the time to
// the first checkpoint, one is found before that.
func ScreenEvery(stallTimeout time.Duration) time.Duration { return stallTimeout / (2 * checkpoints) }

// Request follows one that has lasted past a tick. It may be long on purpose, so its clock runs only while it
// waits on a lock, or once its caller has left and it has not begun to stream.
type Request struct {
	moves               uint32
	still, left, locked moment
	screened            bool // since it last moved
}

// Observe takes its count of moves, and whether its caller has left with no stream begun.
func (r *Request) Observe(now time.Duration, moves uint32, abandoned bool) {
	if moves != r.moves {
		*r = Request{moves: moves}
	}
	r.still.keepWhile(true, now)
	r.left.keepWhile(abandoned, now)
}

// QuietSince is when it was first seen not to move.
func (r *Request) QuietSince() time.Duration { return r.still.since() }

// Screened takes whether a look found it on a lock.
func (r *Request) Screened(now time.Duration, onLock bool) {
	// One that an earlier look found elsewhere came to the lock since, however long it has been quiet.
	if !r.screened {
		now = r.still.at
	}
	r.locked.keepWhile(onLock, now)
	r.screened = true
}

// OnLock reports whether the latest look found it on one.
func (r *Request) OnLock() bool { return r.locked.set }

// StillSince is the time of its clock, or Never. A lock that has let another request of its route through
// since is a queue that moves.
func (r *Request) StillSince(lockGaveOutAt time.Duration) time.Duration {
	if r.locked.set {
		return min(max(r.locked.at, lockGaveOutAt), r.left.since())
	}
	return r.left.since()
}

// Route judges one route of a server.
type Route struct {
	Name         string
	StallTimeout time.Duration
	Required     bool
	Outcomes     Outcomes
	StillSince   time.Duration // of its stillest request whose clock runs, or Never
}

// Verdict judges the route, given whether its stall holds.
func (r *Route) Verdict(now time.Duration, stalled bool) messages.Verdict {
	share, failing := r.Outcomes.Failing(now)
	switch {
	case stalled:
		return down(messages.ReasonStuck, "A request to %s has not moved for at least %s, with no store to blame.", r.Name, r.StallTimeout)
	case failing && r.Required:
		return down(messages.ReasonMostlyFailing, "%.0f%% of the recent requests to %s have failed.", 100*share, r.Name)
	case now-r.StillSince >= r.StallTimeout/checkpoints:
		return degraded(messages.ReasonStuck, "A request to %s has not moved for at least %s.", r.Name, third(r.StallTimeout))
	case failing:
		return degraded(messages.ReasonMostlyFailing, "%.0f%% of the recent requests to %s have failed.", 100*share, r.Name)
	default:
		return up
	}
}

// WorseRoute picks the verdict that a server shows of two: the graver, and a route that is stuck before one that fails.
func WorseRoute(a, b messages.Verdict) messages.Verdict {
	if b.Status.WorseThan(a.Status) || b.Status == a.Status && b.Reason == messages.ReasonStuck && a.Reason != b.Reason {
		return b
	}
	return a
}
