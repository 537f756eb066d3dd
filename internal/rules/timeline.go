package rules

import (
	"math"
	"time"
)

// Never is the deadline that does not come.
const Never = time.Duration(math.MaxInt64)

// Timeline turns monotonic time into watched time: the time while the runtime is started, in which
// the gap between two ticks counts for two ticks at most. The rest of a gap is a pause.
//
// It is a value, so that the ticker can publish each step to readers that take no lock.
type Timeline struct {
	Tick    time.Duration
	Started bool
	Ticks   uint64

	Paused    time.Duration // all the time lost to pauses
	LastPause time.Duration // what the latest pause lost

	monotonic time.Duration // at the last tick
	watched   time.Duration // at the last tick
	pauseEnd  moment
}

// At is the watched time at a monotonic time.
func (t *Timeline) At(monotonic time.Duration) time.Duration {
	if !t.Started {
		return t.watched
	}
	return t.watched + min(max(monotonic-t.monotonic, 0), 2*t.Tick)
}

// NextTick is the watched time at which the next tick is expected.
func (t *Timeline) NextTick() time.Duration { return t.watched + t.Tick }

// Unsettled reports whether a failure now may be the doing of a pause: deadlines that passed while
// the process slept all fire when it wakes, and say nothing of the other side.
func (t *Timeline) Unsettled(monotonic time.Duration) bool {
	return monotonic-t.monotonic > 2*t.Tick || t.pauseEnd.set && t.At(monotonic)-t.pauseEnd.at <= 2*t.Tick
}

// Ticked returns the timeline after a tick.
func (t Timeline) Ticked(monotonic time.Duration) Timeline {
	t.watched = t.At(monotonic)
	if lost := monotonic - t.monotonic - 2*t.Tick; t.Started && lost > 0 {
		t.Paused += lost
		t.LastPause = lost
		t.pauseEnd = at(t.watched)
	}
	t.monotonic = monotonic
	t.Ticks++
	return t
}

// Switched returns the timeline after the runtime is started or closed.
func (t Timeline) Switched(monotonic time.Duration, started bool) Timeline {
	t = t.Ticked(monotonic)
	t.Started = started
	return t
}

// Paced returns the timeline with another tick. The time so far counts by the old one.
func (t Timeline) Paced(monotonic, tick time.Duration) Timeline {
	t = t.Ticked(monotonic)
	t.Tick = tick
	return t
}

// maxExcusedTicks is well past the few ticks around one pause.
const maxExcusedTicks = 10

// Excuses decides which of a component's failures are put down to a pause. A process that is paused again
// and again never settles, and must still learn of an outage.
type Excuses struct {
	first moment // of those since the last success, and since the timeline was last settled
}

// Grant reports whether a failure at a monotonic time is excused.
func (e *Excuses) Grant(t *Timeline, monotonic time.Duration) bool {
	now := t.At(monotonic)
	e.first.keepWhile(t.Started && t.Unsettled(monotonic), now)
	return e.first.within(now, maxExcusedTicks*t.Tick)
}

// Reset notes a success, or that the timeline has settled.
func (e *Excuses) Reset() { e.first = moment{} }

// Stamp is a time that is both measured from and shown.
type Stamp struct {
	At   time.Duration
	Wall time.Time
}

// moment is when something happened, if it has.
type moment struct {
	at  time.Duration
	set bool
}

func at(now time.Duration) moment { return moment{at: now, set: true} }

// keepWhile starts the moment when a condition begins to hold, and clears it when it ends.
func (m *moment) keepWhile(holds bool, now time.Duration) {
	if holds != m.set {
		*m = moment{at: now, set: holds}
	}
}

// advanceTo moves it to a later time. Never leaves it alone.
func (m *moment) advanceTo(when time.Duration) {
	if when != Never && (!m.set || when > m.at) {
		*m = at(when)
	}
}

// since is when it happened, or Never.
func (m moment) since() time.Duration {
	if !m.set {
		return Never
	}
	return m.at
}

// aged reports whether it happened at least age ago.
func (m moment) aged(now, age time.Duration) bool { return m.set && now-m.at >= age }

// within reports whether it happened less than window ago.
func (m moment) within(now, window time.Duration) bool { return m.set && now-m.at < window }

// due is when it will be age old, or Never if it has not happened or is that old already.
func (m moment) due(now, age time.Duration) time.Duration {
	if !m.within(now, age) {
		return Never
	}
	return later(m.at, age)
}

// later adds without overflow, since a host may switch a threshold off with a huge value.
func later(start, wait time.Duration) time.Duration {
	if wait > Never-start {
		return Never
	}
	return start + wait
}
