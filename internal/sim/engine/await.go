package engine

import (
	"context"
	"errors"
	"slices"
	"time"
)

// patience is how far the driver moves time for one Await, so that waiting for what never comes is
// an error and not a hang.
const patience = 24 * time.Hour

var errNeverDone = errors.New("simulation: still waiting after a simulated day")

// wait is what a piece of work waits for. Either channel may be nil.
type wait struct {
	done, cancelled <-chan struct{}
	finished        bool // done ended the wait, and not cancelled
}

func (w *wait) over() bool {
	w.finished = w.finished || signalled(w.done)
	return w.finished || signalled(w.cancelled)
}

func signalled(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

// Await implements [seam.Scheduler]. On a coroutine it parks until ctx ends or done is closed. On the driver it runs
// the simulation until then.
func (e *Engine) Await(ctx context.Context, done <-chan struct{}) error {
	return e.await(ctx, done, patience)
}

func (e *Engine) await(ctx context.Context, done <-chan struct{}, limit time.Duration) error {
	w := wait{done: done, cancelled: ctx.Done()}
	switch c := e.current; {
	case w.over():
	case c != nil:
		c.wait = w
		if w.done != nil || w.cancelled != nil {
			e.polled = append(e.polled, c)
		}
		c.suspend()
		w, c.wait = c.wait, wait{}
	default:
		ended := e.AdvanceUntil(later(e.Monotonic(), limit), w.over)
		if !ended {
			return errNeverDone
		}
	}
	if w.finished {
		return nil
	}
	return ctx.Err()
}

// AwaitBriefly implements [seam.Scheduler]: it lets everything else run, and moves no time.
func (e *Engine) AwaitBriefly(done <-chan struct{}) bool {
	if c := e.current; c != nil {
		e.patient = append(e.patient, c)
		c.suspend()
	} else {
		e.Settle()
	}
	return signalled(done)
}

// Delay waits for d of simulated time, or until ctx ends.
func (e *Engine) Delay(ctx context.Context, d time.Duration) error {
	done := make(chan struct{})
	defer e.Once(d, func() { close(done) })()
	return e.await(ctx, done, d)
}

// wakeSignalled readies the coroutines whose wait is over. Nothing tells us when a channel is
// closed, so it looks at each.
func (e *Engine) wakeSignalled() bool {
	before := len(e.polled)
	e.polled = slices.DeleteFunc(e.polled, func(c *coroutine) bool {
		over := c.wait.over()
		if over {
			e.enqueue(turn{resume: c})
		}
		return over
	})
	return len(e.polled) < before
}

func (e *Engine) wakePatient() bool {
	if len(e.patient) == 0 {
		return false
	}
	e.enqueue(turn{resume: e.patient[0]})
	e.patient = slices.Delete(e.patient, 0, 1)
	return true
}
