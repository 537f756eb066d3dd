package engine

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
)

// coroutine runs one piece of work after another, and only while the driver waits for it.
type coroutine struct {
	next      func() (struct{}, bool)
	stop      func()
	yield     func(struct{}) bool
	work      func()
	wait      wait // while it is parked
	goroutine uint64
}

// Go implements [seam.Scheduler]. As in a real process, a panic in fn ends everything: the panic is raised again on the
// driver.
func (e *Engine) Go(fn func()) { e.enqueue(turn{start: fn}) }

// Schedule is the same as Go. With Throughput, it makes the engine a dispatcher for the host's actors, which may then
// wait inside a message.
func (e *Engine) Schedule(fn func()) { e.Go(fn) }

// Throughput implements Proto.Actor's dispatcher. A mailbox gains nothing here by yielding its thread.
func (*Engine) Throughput() int { return maxTurns }

func (e *Engine) coroutineFor(work func()) *coroutine {
	var c *coroutine
	if last := len(e.idle) - 1; last >= 0 {
		c, e.idle = e.idle[last], e.idle[:last]
	} else {
		c = &coroutine{}
		c.next, c.stop = iter.Pull(func(yield func(struct{}) bool) {
			c.yield, c.goroutine = yield, evidence.GoroutineID()
			e.running.Store(c.goroutine)
			e.serve(c)
		})
		e.all = append(e.all, c)
	}
	c.work = work
	return c
}

func (e *Engine) serve(c *coroutine) {
	defer func() {
		if value := recover(); value != nil {
			// iter.Pull would pass the panic on without the stack that explains it.
			panic(fmt.Sprintf("%v\n\n%s", value, debug.Stack()))
		}
		// iter.Pull would pass a runtime.Goexit on too, though it should end this work alone.
		// Staying parked until Close holds it back.
		c.yield(struct{}{})
	}()
	for {
		c.work()
		c.work = nil
		e.idle = append(e.idle, c)
		if !c.yield(struct{}{}) {
			return
		}
	}
}

func (e *Engine) switchTo(c *coroutine) {
	e.current = c
	e.running.Store(c.goroutine)
	e.switches.Add(1)
	defer func() {
		e.current = nil
		e.running.Store(0)
	}()
	c.next()
}

// suspend hands control to the driver. If the run ends meanwhile it does not return: a panic would
// not do, since a loop that recovers from it could go on for ever.
func (c *coroutine) suspend() {
	if !c.yield(struct{}{}) {
		runtime.Goexit()
	}
}

func (e *Engine) unwind() {
	for _, c := range e.all {
		e.current = c
		if c.work == nil {
			c.stop()
			continue
		}
		// The coroutine's Goexit ends whichever goroutine stopped it.
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			c.stop()
		}()
		<-ended
	}
	e.current, e.all, e.idle, e.polled, e.patient = nil, nil, nil, nil, nil
}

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
