package engine

import (
	"math"
	"time"
)

type timer struct {
	due     time.Duration
	created uint64
	period  time.Duration // zero for one that fires once
	fn      func()
}

// before orders timers by when they are due, and then by age.
func (t *timer) before(other *timer) bool {
	return t.due < other.due || t.due == other.due && t.created < other.created
}

// Monotonic is the simulated time since the engine was made.
func (e *Engine) Monotonic() time.Duration { return time.Duration(e.elapsed.Load()) }

// Every implements [seam.Scheduler]. Like a time.Ticker, it keeps its phase when it is late.
func (e *Engine) Every(period time.Duration, fn func()) (stop func()) {
	if period <= 0 {
		panic("simulation: a period must be positive")
	}
	return e.arm(&timer{due: later(e.Monotonic(), period), period: period, fn: fn})
}

// Once implements [seam.Scheduler].
func (e *Engine) Once(delay time.Duration, fn func()) (stop func()) {
	return e.arm(&timer{due: later(e.Monotonic(), delay), fn: fn})
}

// later adds a delay to a time. It neither goes back nor overflows.
func later(at, delay time.Duration) time.Duration {
	return at + min(max(delay, 0), math.MaxInt64-at)
}

func (e *Engine) arm(t *timer) (stop func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return func() {}
	}
	e.created++
	t.created = e.created
	e.timers.ReplaceOrInsert(t)
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.timers.Delete(t)
	}
}

// AdvanceTo moves time forward to at. It fires every timer that is due by then, and settles after each timer.
func (e *Engine) AdvanceTo(at time.Duration) { e.AdvanceUntil(at, func() bool { return false }) }

// AdvanceUntil is AdvanceTo that stops early, and returns true, as soon as reached returns true. It calls reached once
// everything has settled, and again after each timer.
func (e *Engine) AdvanceUntil(limit time.Duration, reached func() bool) bool {
	e.Settle()
	for !reached() {
		fired := e.fireNext(max(limit, e.Monotonic()))
		if !fired {
			e.moveTo(limit)
			return reached()
		}
	}
	return true
}

// Jump moves time on while nothing runs, as when the process is paused. The timers that it passes
// fire, late, at the next advance.
func (e *Engine) Jump(by time.Duration) {
	e.Settle()
	e.elapsed.Store(int64(later(e.Monotonic(), by)))
}

func (e *Engine) fireNext(limit time.Duration) bool {
	fn, due := e.takeDue(limit)
	if fn == nil {
		return false
	}
	e.enter()
	defer e.leave()
	e.moveTo(due)
	fn()
	e.settle()
	return true
}

func (e *Engine) takeDue(limit time.Duration) (fn func(), due time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	t, found := e.timers.Min()
	if !found || t.due > limit {
		return nil, 0
	}
	e.timers.DeleteMin()
	due = max(t.due, e.Monotonic())
	if t.period > 0 {
		t.due = later(due, t.period-(due-t.due)%t.period)
		e.timers.ReplaceOrInsert(t)
	}
	return t.fn, due
}

func (e *Engine) moveTo(at time.Duration) {
	if at > e.Monotonic() {
		e.elapsed.Store(int64(at))
	}
	if mock := e.mock.Load(); mock != nil {
		e.catchUp(mock)
	}
}
