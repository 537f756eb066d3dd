package rules

import "time"

// Request follows a request that has lasted past a tick. A request may be long on purpose. So its stall clock runs in
// only two cases: the request waits on a lock, or its caller has left before the response began to stream.
type Request struct {
	began               time.Duration
	quiet, left, locked moment
	elsewhere           bool // since the request went quiet, it has been seen not waiting on a lock
}

// NewRequest returns a request that has just been seen for the first time.
func NewRequest(now time.Duration) *Request { return &Request{began: now} }

// Observe takes whether the request has moved since the last call, and whether it is abandoned. A request is abandoned
// if its caller left before the response began to stream.
func (r *Request) Observe(now time.Duration, moved, abandoned bool) {
	if moved {
		*r = Request{began: r.began}
	}
	r.quiet.keepWhile(true, now)
	r.left.keepWhile(abandoned, now)
}

// SeenElsewhere notes that the request was not waiting on a lock at the given time.
func (r *Request) SeenElsewhere(then time.Duration) {
	if then > r.quiet.at && (!r.locked.set || then > r.locked.at) {
		r.locked, r.elsewhere = moment{}, true
	}
}

// SeenOnLock notes that the request was waiting on a lock at the given time. The wait dates from when the request went
// quiet, unless the request has been seen elsewhere since.
func (r *Request) SeenOnLock(then time.Duration) {
	switch {
	case then < r.quiet.at:
	case r.elsewhere:
		r.locked.keepWhile(true, then)
	default:
		r.locked.keepWhile(true, r.quiet.at)
	}
}

// Began returns when the request was first seen.
func (r *Request) Began() time.Duration { return r.began }

// QuietSince returns when the request was first seen not to move.
func (r *Request) QuietSince() time.Duration { return r.quiet.since() }

// StillSince returns the time from which the request's stall clock runs, or Never.
func (r *Request) StillSince() time.Duration { return min(r.locked.since(), r.left.since()) }
