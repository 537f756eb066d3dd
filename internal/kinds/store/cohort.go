package store

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
)

const (
	// maxCohorts bounds the cohorts of an operation. At the bound, later calls join the newest cohort.
	maxCohorts = 256
	// The first timedCalls calls of each tick read the clock, and then one call in timedEvery. Reading the clock costs
	// more than counting.
	timedCalls, timedEvery = 1024, 256
)

// cohort counts the calls of one operation that began in one tick. So the runtime knows since when calls
// have been under way, and keeps no record of each.
type cohort struct {
	begun, succeeded, dropped atomic.Uint64
	begunBefore               atomic.Uint64 // the value of begun at the start of this tick
	latestStart               atomic.Int64  // the latest start of a call that did not read the clock

	seen time.Duration // when it was first found with calls under way; under the store's mutex
}

// untimed is what begin returns to a call that must read the clock.
const untimed time.Duration = -1

// begin counts a call, and returns the latest time at which it can have begun.
func (c *cohort) begin() time.Duration {
	n := c.begun.Add(1)
	if n-c.begunBefore.Load() <= timedCalls || n%timedEvery == 0 {
		return untimed
	}
	return time.Duration(c.latestStart.Load())
}

func (c *cohort) time(node component.Node) time.Duration {
	now := node.Watched()
	c.latestStart.Store(int64(now + node.Timeline().Tick))
	return now
}

func (c *cohort) open() bool {
	ended := c.succeeded.Load() + c.dropped.Load() // first, so that a call between the reads is not missed
	return int64(c.begun.Load()-ended) > 0
}

// callsUnderWay are an operation's cohorts. No cohort is ever freed, since a call that is about to begin may still hold
// it. A cohort that has emptied is used again.
type callsUnderWay struct {
	current atomic.Pointer[cohort]
	first   cohort
	all     atomic.Pointer[[]*cohort] // replaced, never changed in place
}

func (u *callsUnderWay) init() {
	u.current.Store(&u.first)
	u.all.Store(&[]*cohort{&u.first})
}

func (u *callsUnderWay) succeeded() (total uint64) {
	for _, c := range *u.all.Load() {
		total += c.succeeded.Load()
	}
	return total
}

func (u *callsUnderWay) any() bool { return slices.ContainsFunc(*u.all.Load(), (*cohort).open) }

// nextTick leaves the calls that are under way in their cohort, and has later ones join another.
func (u *callsUnderWay) nextTick(now time.Duration) {
	all, next := *u.all.Load(), u.current.Load()
	if current := next; current.open() {
		if i := slices.IndexFunc(all, func(c *cohort) bool { return !c.open() }); i >= 0 {
			next = all[i]
		} else if len(all) < maxCohorts {
			next = &cohort{}
			u.all.Store(new(append(slices.Clip(all), next)))
		}
		current.seen = now
	}
	next.begunBefore.Store(next.begun.Load())
	u.current.Store(next)
}

// appendSeen appends the time at which each cohort was first seen, for the cohorts whose calls have been open since a
// time.
func (u *callsUnderWay) appendSeen(times []time.Duration, since time.Duration) []time.Duration {
	for _, c := range *u.all.Load() {
		if c != u.current.Load() && c.seen <= since && c.open() {
			times = append(times, c.seen)
		}
	}
	return times
}
