package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/benbjohnson/clock"
)

// Epoch is what the wall clock shows when a run starts.
var Epoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// Now is the wall clock.
func (e *Engine) Now() time.Time {
	return Epoch.Add(e.Monotonic()).Add(time.Duration(e.wallOffset.Load()))
}

// StepClock moves the wall clock alone.
func (e *Engine) StepClock(by time.Duration) { e.wallOffset.Add(int64(by)) }

// Since implements [clock.Clock].
func (e *Engine) Since(t time.Time) time.Duration { return e.Now().Sub(t) }

// Until implements [clock.Clock].
func (e *Engine) Until(t time.Time) time.Duration { return t.Sub(e.Now()) }

// Sleep implements [clock.Clock].
func (e *Engine) Sleep(d time.Duration) { _ = e.Delay(context.Background(), d) }

// After implements [clock.Clock].
func (e *Engine) After(d time.Duration) <-chan time.Time { return e.hostTimers().After(d) }

// AfterFunc implements [clock.Clock]. The mock's goroutine only hands fn to the engine.
func (e *Engine) AfterFunc(d time.Duration, fn func()) *clock.Timer {
	return e.hostTimers().AfterFunc(d, func() { e.Go(fn) })
}

// Tick implements [clock.Clock].
func (e *Engine) Tick(d time.Duration) <-chan time.Time { return e.hostTimers().Tick(d) }

// Ticker implements [clock.Clock].
func (e *Engine) Ticker(d time.Duration) *clock.Ticker { return e.hostTimers().Ticker(d) }

// Timer implements [clock.Clock].
func (e *Engine) Timer(d time.Duration) *clock.Timer { return e.hostTimers().Timer(d) }

// hostTimers returns the mock that makes clock.Timer and clock.Ticker values, which nothing outside
// their package can. It sleeps a real millisecond whenever it is moved, so it is made on first use.
func (e *Engine) hostTimers() *clock.Mock {
	if e.mock.Load() == nil {
		mock := clock.NewMock()
		e.catchUp(mock)
		e.mock.CompareAndSwap(nil, mock)
	}
	return e.mock.Load()
}

// catchUp leaves out the steps of the wall clock, which move no timer.
func (e *Engine) catchUp(mock *clock.Mock) {
	if now := Epoch.Add(e.Monotonic()); now.After(mock.Now()) {
		mock.Set(now)
	}
}

// WithDeadline implements [clock.Clock].
func (e *Engine) WithDeadline(parent context.Context, deadline time.Time) (context.Context, context.CancelFunc) {
	return e.WithTimeout(parent, e.Until(deadline))
}

// WithTimeout implements [clock.Clock], with no goroutine and no real timer.
func (e *Engine) WithTimeout(parent context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	a := &alarm{Context: parent, deadline: e.Now().Add(timeout), done: make(chan struct{})}
	if sooner, ok := parent.Deadline(); ok && sooner.Before(a.deadline) {
		a.deadline = sooner
	}
	ctx, cancel := context.WithCancel(a)
	if parent.Err() != nil || timeout <= 0 {
		a.ring()
		return ctx, cancel
	}
	stop := e.Once(timeout, a.ring)
	e.Go(func() {
		defer stop()
		if err := e.Await(parent, ctx.Done()); err != nil {
			a.ring()
		}
	})
	return ctx, cancel
}

// alarm is the parent of exactly one context. It lets that context end with [context.DeadlineExceeded] on simulated
// time, which no cancel function can do.
type alarm struct {
	context.Context
	deadline time.Time
	done     chan struct{} // never closed, since the child is told through ring
	ring     func()        // ends the child with the alarm's Err
}

func (a *alarm) Deadline() (time.Time, bool) { return a.deadline, true }

func (a *alarm) Done() <-chan struct{} { return a.done }

// Err is asked only when the alarm rings.
func (a *alarm) Err() error { return cmp.Or(a.Context.Err(), context.DeadlineExceeded) }

// AfterFunc is how package context ties the child to the alarm. Without it, the child would be
// cancelled from a goroutine of its own, at a moment that no seed decides.
func (a *alarm) AfterFunc(endChild func()) (stop func() bool) {
	a.ring = endChild
	return func() bool { return true }
}
