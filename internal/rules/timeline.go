package rules

import (
	"math"
	"time"
)

// Never is the deadline that does not come.
const Never = time.Duration(math.MaxInt64)

// Timeline turns monotonic time into watched time. Watched time runs only while the runtime is started. A gap between
// two ticks adds at most two ticks to it, and the rest of the gap is a pause. A process that was frozen therefore does
// not find all its work overdue when it wakes.
//
// A Timeline is a value, so that the ticker can publish each step to readers that take no lock.
type Timeline struct {
	Tick    time.Duration
	Started bool
	Ticks   uint64

	Paused    time.Duration // all the time lost to pauses
	LastPause time.Duration // the whole gap between the ticks around the latest pause

	monotonic time.Duration // the monotonic time at the last tick
	watched   time.Duration // the watched time at the last tick
	pauseEnd  moment
}

// At converts a monotonic time to watched time.
func (t *Timeline) At(monotonic time.Duration) time.Duration {
	if !t.Started {
		return t.watched
	}
	return t.watched + min(max(monotonic-t.monotonic, 0), 2*t.Tick)
}

// NextTick is the watched time at which the next tick is expected.
func (t *Timeline) NextTick() time.Duration { return t.watched + t.Tick }

// Unsettled reports whether a pause may have caused a failure that comes now. Deadlines that passed during a pause all
// fire when the process wakes, and say nothing about the store.
func (t *Timeline) Unsettled(monotonic time.Duration) bool {
	return monotonic-t.monotonic > 2*t.Tick || t.pauseEnd.set && t.At(monotonic)-t.pauseEnd.at <= 2*t.Tick
}

// Ticked returns the timeline after a tick.
func (t Timeline) Ticked(monotonic time.Duration) Timeline {
	t.watched = t.At(monotonic)
	if lost := monotonic - t.monotonic - 2*t.Tick; t.Started && lost > 0 {
		t.Paused += lost
		t.LastPause = monotonic - t.monotonic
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

// Paced returns the timeline with a new length of tick. The time so far is counted with the old length.
func (t Timeline) Paced(monotonic, tick time.Duration) Timeline {
	t = t.Ticked(monotonic)
	t.Tick = tick
	return t
}

// maxExcusedTicks bounds for how long pauses can excuse failures. It is well above the few ticks that one pause
// affects.
const maxExcusedTicks = 10

// Excuses decides which of a component's failures are blamed on a pause. The excuses are bounded, because a process
// that is paused again and again must still learn of an outage.
type Excuses struct {
	first moment // the first excused failure since the last Reset
}

// Grant reports whether a failure at a monotonic time is excused.
func (e *Excuses) Grant(t *Timeline, monotonic time.Duration) bool {
	now := t.At(monotonic)
	e.first.keepWhile(t.Started && t.Unsettled(monotonic), now)
	return e.first.within(now, maxExcusedTicks*t.Tick)
}

// Reset notes a success, or that the timeline has settled.
func (e *Excuses) Reset() { e.first = moment{} }

// Stamp is one moment, both in watched time for measuring and on the wall clock for showing.
type Stamp struct {
	At   time.Duration
	Wall time.Time
}

// Period dates a failure on the wall clock. A time that is not known, or has not come, is zero.
type Period struct{ Began, Ended time.Time }

// moment is the time at which something happened. The zero value means that it has not happened.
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

// since returns the moment's time, or Never if the moment is not set.
func (m moment) since() time.Duration {
	if !m.set {
		return Never
	}
	return m.at
}

// aged reports whether the moment is set, and is at least age ago.
func (m moment) aged(now, age time.Duration) bool { return m.set && now-m.at >= age }

// within reports whether the moment is set, and is less than window ago.
func (m moment) within(now, window time.Duration) bool { return m.set && now-m.at < window }

// due returns when the moment will be age ago. It returns Never if the moment is not set, or is that old already.
func (m moment) due(now, age time.Duration) time.Duration {
	if !m.within(now, age) {
		return Never
	}
	return later(m.at, age)
}

// later adds wait to start, and returns Never on overflow. A host may switch a threshold off with a huge value.
func later(start, wait time.Duration) time.Duration {
	if wait > Never-start {
		return Never
	}
	return start + wait
}
