package checker

import (
	"math"
	"time"
)

// A time that does not come, and a time that was long ago. Both leave room to add and subtract.
const (
	never   = time.Duration(math.MaxInt64 / 4)
	longAgo = -never
)

// clock keeps watched time, which runs only while the runtime is started, and gains two ticks at most in a pause.
type clock struct {
	tick    time.Duration
	started bool

	// In watched time.
	now, before time.Duration // this moment, and the previous moment that the checker saw
	tickedAt    time.Duration
	wokeAt      time.Duration // the end of the latest pause, or the latest start
	paused      bool          // wokeAt is the end of a pause
	steadyAt    time.Duration // the last tick that came well after wokeAt

	monotonic, tickedAtMonotonic time.Duration
	resumesAt                    time.Duration // the monotonic end of the latest pause
}

func (c *clock) moveTo(monotonic time.Duration) {
	c.before, c.monotonic = c.now, monotonic
	if !c.started {
		return
	}
	gap := monotonic - c.tickedAtMonotonic
	c.now = c.tickedAt + min(gap, 2*c.tick)
	if gap > 2*c.tick {
		c.wokeAt, c.paused = c.now, true
	}
}

func (c *clock) ticked() {
	c.tickedAt, c.tickedAtMonotonic = c.now, c.monotonic
	if c.now > c.wokeAt+2*c.tick {
		c.steadyAt = c.now
	}
}

// keepsPausing reports whether pauses come so closely that the runtime must count failures, or it would never see an outage.
func (c *clock) keepsPausing() bool { return c.now-c.steadyAt >= 8*c.tick }

// justWoke reports whether a pause has just ended. Every deadline fires then, so a failure says nothing of a store.
func (c *clock) justWoke() bool { return c.paused && c.now <= c.wokeAt+c.tick && !c.keepsPausing() }

func (c *clock) setStarted(started bool) {
	c.started, c.wokeAt, c.paused = started, c.now, false
	c.ticked()
}
