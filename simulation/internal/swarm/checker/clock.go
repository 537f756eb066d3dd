package checker

import (
	"math"
	"time"
)

// Times that do not come, or were long ago. Both leave room to add and subtract.
const (
	never   = time.Duration(math.MaxInt64 / 4)
	longAgo = -never
)

// clock keeps watched time: "monotonic time while the runtime is started, where the gap between two
// ticks counts for two ticks at most".
type clock struct {
	tick    time.Duration
	started bool

	now, before time.Duration // watched, at this look and at the previous one
	monotonic   time.Duration

	tickedAt, tickedAtWatched time.Duration
	pauseEnd                  time.Duration // watched
	settledAt                 time.Duration // the last tick that was not near a pause
}

func (c *clock) moveTo(monotonic time.Duration) {
	c.before, c.monotonic = c.now, monotonic
	if c.started {
		c.now = c.tickedAtWatched + min(monotonic-c.tickedAt, 2*c.tick)
	}
}

func (c *clock) ticked() {
	if c.started && c.tickIsLate() {
		c.pauseEnd = c.now
	}
	c.tickedAt, c.tickedAtWatched = c.monotonic, c.now
	c.noteIf(&c.settledAt, c.started && !c.nearPause())
}

func (c *clock) tickIsLate() bool { return c.monotonic-c.tickedAt > 2*c.tick }

// nearPause is when "a probe or call that fails ... is not recorded". A closed runtime has no pauses,
// since its last tick does not age.
func (c *clock) nearPause() bool {
	return c.started && (c.tickIsLate() || c.now-c.pauseEnd <= 2*c.tick)
}

// pausedOften is when such a failure may be recorded after all. If a pause excused failures for ever,
// a process that is paused again and again would stay ready through any outage, against promise 6.
func (c *clock) pausedOften() bool { return c.aged(c.settledAt, 10*c.tick) }

// aged reports whether a time, which may be never, is that long ago. "Every threshold is reached at >=."
func (c *clock) aged(since, age time.Duration) bool { return c.now-since >= age }

// keepWhile keeps since at the time when something began to hold, and at never while it does not.
func (c *clock) keepWhile(since *time.Duration, holds bool) {
	if holds {
		*since = min(*since, c.now)
	} else {
		*since = never
	}
}

// noteIf keeps last at the latest time when something held.
func (c *clock) noteIf(last *time.Duration, holds bool) {
	if holds {
		*last = c.now
	}
}

// noticing is the most watched time that can pass before the next tick, which a pause may delay.
func (c *clock) noticing() time.Duration { return 2 * c.tick }
