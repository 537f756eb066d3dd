package rules

import "time"

// ScreenEvery is how often requests that do not move are looked at for a wait on a lock. At half the time to
// the first checkpoint, one is found before that.
func ScreenEvery(stallTimeout time.Duration) time.Duration { return stallTimeout / (2 * checkpoints) }

// Request follows one that has lasted past a tick. It may be long on purpose, so its clock runs only while it
// waits on a lock, or once its caller has left and it has not begun to stream.
type Request struct {
	began               time.Duration
	still, left, locked moment

	wait         Wait          // at the latest look since it moved
	waitingSince time.Duration // the first look that found it so
	queueMoved   time.Duration
}

// NewRequest returns one that has just been seen for the first time.
func NewRequest(now time.Duration) *Request { return &Request{began: now} }

// Turns are the requests that have got through a wait: for each way to wait, when the oldest of them went quiet.
type Turns map[Wait]time.Duration

// Observe takes whether it has moved since the last time, and whether its caller has left with no stream begun.
func (r *Request) Observe(now time.Duration, moved, abandoned bool, turns Turns) {
	if moved {
		r.GotThrough(turns)
		*r = Request{began: r.began}
	}
	r.still.keepWhile(true, now)
	r.left.keepWhile(abandoned, now)
}

// Screened takes what a look found it waiting for.
func (r *Request) Screened(now time.Duration, wait Wait, turns Turns) {
	// One that an earlier look found elsewhere came to the lock since, however long it has been quiet.
	since := now
	if r.wait == Unseen {
		since = r.still.at
	}
	if wait != r.wait {
		r.GotThrough(turns)
		r.wait, r.waitingSince = wait, now
	}
	r.locked.keepWhile(wait == OnLock, since)
}

// GotThrough notes that its wait has ended.
func (r *Request) GotThrough(turns Turns) {
	if oldest, some := turns[r.wait]; r.WaitsForOthers() && (!some || r.still.at < oldest) {
		turns[r.wait] = r.still.at
	}
}

// Follow zeroes its clock if its queue has moved. Go serves those that wait on a lock or a channel in order, so
// a request that came later was in another queue. That keeps a busy lock from hiding a deadlock for ever.
func (r *Request) Follow(now time.Duration, turns Turns) {
	if oldest, some := turns[r.wait]; some && oldest <= r.waitingSince {
		r.queueMoved = now
	}
}

// WaitsForOthers reports whether its clock runs, in a wait that only another goroutine can end.
func (r *Request) WaitsForOthers() bool { return r.StillSince() != Never && r.wait.onOtherWork() }

// Began is when it was first seen.
func (r *Request) Began() time.Duration { return r.began }

// QuietSince is when it was first seen not to move.
func (r *Request) QuietSince() time.Duration { return r.still.since() }

// WaitingSince is the latest time at which it can have come to its present wait.
func (r *Request) WaitingSince() time.Duration { return r.waitingSince }

// StillSince is the time of its clock, or Never.
func (r *Request) StillSince() time.Duration {
	return max(min(r.locked.since(), r.left.since()), r.queueMoved)
}
