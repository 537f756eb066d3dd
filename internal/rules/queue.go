package rules

import (
	"slices"
	"time"
)

const (
	// MaxWaitingTicks bounds the ticks that a pool has been given and has not run. At one each thirtieth
	// of the stall timeout, they follow a queue that takes five times that timeout to get through.
	MaxWaitingTicks = 128
	// promptTicks in a row show that a queue which was overloaded, or shed load, has caught up. One alone
	// may have been lucky.
	promptTicks = 3
)

// Queue follows a pool or a dispatcher by the ticks that it is offered. It stands still only while
// nothing at all comes out of it, however long each tick takes to get through.
type Queue struct {
	StallTimeout, Tick time.Duration

	offered uint64
	waiting []offer // oldest first
	refused moment  // since when it has taken none
	still   moment  // since when it has had a tick and given nothing out

	behind     moment // since when its ticks have not come straight back
	prompt     int    // ticks in a row that did
	late       bool   // since one last ran, a tick has been refused or found waiting
	shed       bool   // one has been refused while it is behind
	gaveOut    moment // when something last came out
	overloaded bool
}

type offer struct {
	number uint64
	at     time.Duration
}

// Offer returns the number of a tick to hand over now, or zero if none is due. Call it at each of the
// runtime's ticks, with the number of hand-overs that have not returned.
func (q *Queue) Offer(now time.Duration, handingOver int) (number uint64) {
	q.still.keepWhile(true, now)
	if handingOver >= MaxWaitingTicks {
		return 0
	}
	if n := len(q.waiting); n > 0 {
		// The runtime's own ticks come a little early or late.
		if n >= MaxWaitingTicks || now-q.waiting[n-1].at < max(q.StallTimeout/30, q.Tick)-q.Tick/2 {
			return 0
		}
	}
	q.offered++
	q.waiting = append(q.waiting, offer{q.offered, now})
	q.behind.keepWhile(true, now)
	return q.offered
}

// Refused notes that a tick was not taken.
func (q *Queue) Refused(now time.Duration, number uint64) {
	q.waiting = slices.DeleteFunc(q.waiting, func(o offer) bool { return o.number == number })
	q.refused.keepWhile(true, now)
	q.prompt, q.late, q.shed = 0, true, true
}

// Taken notes that the hand-over of a tick has returned after a wait. A queue that had no room, and now
// has, has given something out.
func (q *Queue) Taken(now, waited time.Duration) {
	if q.refused.set || waited > q.Tick {
		q.refused = moment{}
		q.GaveOut(now)
	}
}

// Ran notes that a tick has been run. Those before it are waited for no longer: a pool that sheds its
// oldest work has dropped them.
func (q *Queue) Ran(now time.Duration, number uint64) {
	q.prompt++
	if q.late {
		q.prompt, q.late = 0, false
	}
	q.waiting = slices.DeleteFunc(q.waiting, func(o offer) bool { return o.number <= number })
	q.GaveOut(now)
	if q.prompt >= promptTicks || q.prompt > 0 && !q.overloaded && !q.shed {
		q.catchUp()
	}
}

func (q *Queue) catchUp() { q.behind, q.shed, q.overloaded = moment{}, false, false }

// GaveOut notes any other sign that work comes out of the queue.
func (q *Queue) GaveOut(now time.Duration) {
	if q.still.aged(now, q.StallTimeout/checkpoints) && len(q.waiting) == 0 && !q.refused.set {
		q.catchUp() // it was stuck and has emptied, which says nothing of its load
	}
	q.still, q.gaveOut = moment{}, at(now)
}

// Forget is for when the runtime stops watching. A pool is free to drop the ticks that it has.
func (q *Queue) Forget() { *q = Queue{StallTimeout: q.StallTimeout, Tick: q.Tick, offered: q.offered} }

// StillSince is since when nothing has come out, or Never.
func (q *Queue) StillSince() time.Duration { return q.still.since() }

// WaitingSince is since when the oldest tick has waited or been refused, or Never.
func (q *Queue) WaitingSince() time.Duration {
	if len(q.waiting) == 0 {
		return q.refused.since()
	}
	return min(q.refused.since(), q.waiting[0].at)
}

// CaughtUp reports whether the latest tick came straight back.
func (q *Queue) CaughtUp() bool { return q.prompt > 0 && len(q.waiting) == 0 }

// Overloaded reports whether the queue has been behind for a third of the stall timeout, and still moves.
func (q *Queue) Overloaded(now time.Duration) bool {
	third := q.StallTimeout / checkpoints
	// A tick is late only if it is seen to wait. That it has run may be noticed late, as after a pause.
	q.late = q.late || len(q.waiting) > 0 && now-q.waiting[0].at >= q.Tick/2
	moves := q.gaveOut.within(now, third/2) && q.gaveOut.at > q.behind.at
	q.overloaded = q.overloaded || q.late && q.behind.aged(now, third) && moves
	return q.overloaded && !q.still.aged(now, third)
}
