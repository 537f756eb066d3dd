package rules

import (
	"slices"
	"time"
)

const (
	// MaxWaitingTicks bounds the ticks that a pool has been given and has not run. One tick is offered each thirtieth
	// of the stall timeout, so the bound covers a queue whose wait is over four stall timeouts.
	MaxWaitingTicks = 128
	// promptTicks is how many ticks in a row must come straight back to show that an overloaded queue has caught up. A
	// single tick may have been lucky.
	promptTicks = 3
)

// Queue follows a pool or a dispatcher by offering it small tasks, called ticks. The queue stands still only while
// nothing at all comes out of it, however long each tick takes to get through.
type Queue struct {
	StallTimeout, Tick time.Duration

	offered uint64
	waiting []offer // oldest first
	refused moment  // since when the queue has refused every tick
	still   moment  // since when the queue has had a tick and given nothing out

	behind     moment // since when ticks have not come straight back
	prompt     int    // how many ticks in a row have come straight back
	late       bool   // a tick has been refused or found waiting since a tick last ran
	shed       bool   // a tick has been refused since the queue fell behind
	gaveOut    moment // when something last came out
	overloaded bool
}

type offer struct {
	number uint64
	at     time.Duration
}

// Offer returns the number of a tick to hand over now, or zero if no tick is due. Call it each time that the runtime
// looks at the node, with the number of hand-overs that have not returned.
func (q *Queue) Offer(now time.Duration, handingOver int) (number uint64) {
	q.still.keepWhile(true, now)
	if handingOver >= MaxWaitingTicks {
		return 0
	}
	if n := len(q.waiting); n > 0 {
		// Half a tick is subtracted because the runtime's own timer fires a little early or late.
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

// Taken notes that the queue has accepted a tick, after the hand-over waited for some time. If the queue had no room
// before, something must have come out of it.
func (q *Queue) Taken(now, waited time.Duration) {
	if q.refused.set || waited > q.Tick {
		q.refused = moment{}
		q.GaveOut(now)
	}
}

// Ran notes that a tick has been run. Earlier ticks are no longer waited for, because a pool that sheds its oldest work
// may have dropped them.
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
		q.catchUp() // the queue was stuck and has emptied, which says nothing about its load
	}
	q.still, q.gaveOut = moment{}, at(now)
}

// Forget drops the ticks that are waiting. Call it when the runtime stops watching, because the pool may then drop
// those ticks too.
func (q *Queue) Forget() { *q = Queue{StallTimeout: q.StallTimeout, Tick: q.Tick, offered: q.offered} }

// StillSince returns the time since which nothing has come out of the queue, or Never.
func (q *Queue) StillSince() time.Duration { return q.still.since() }

// WaitingSince returns the time since which the oldest tick has waited or been refused, or Never.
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
	// A tick is late only if it is seen waiting. The time at which it is seen to have run proves nothing, because a
	// pause can delay that.
	q.late = q.late || len(q.waiting) > 0 && now-q.waiting[0].at >= q.Tick/2
	moves := q.gaveOut.within(now, third/2) && q.gaveOut.at > q.behind.at
	q.overloaded = q.overloaded || q.late && q.behind.aged(now, third) && moves
	return q.overloaded && !q.still.aged(now, third)
}
