// Package background runs work that may hang for good, such as a write to a disk, so that its owner never does.
package background

import (
	"sync"
	"time"
)

// Loop calls a step on one goroutine: when started, when woken, once a period, and once more when stopped. However
// often the loop is started and stopped, a hung step costs one goroutine.
type Loop struct {
	period time.Duration
	step   func(last bool)
	wake   chan struct{}

	mu        sync.Mutex
	started   bool
	done      chan struct{} // nil when there is no goroutine
	busySince time.Time     // zero between steps
}

// NewLoop returns a stopped loop. With a period of zero, the loop has no periodic steps.
func NewLoop(period time.Duration, step func(last bool)) *Loop {
	return &Loop{period: period, step: step, wake: make(chan struct{}, 1)}
}

// Start starts the loop. If a hung step has kept an earlier Stop from taking effect, Start cancels that Stop.
func (l *Loop) Start() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.started = true
	if l.done == nil {
		l.done = make(chan struct{})
		go l.run()
	}
	l.Wake()
}

// Wake asks for a step soon. It never blocks.
func (l *Loop) Wake() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// Stop asks for the last step, and reports whether that step ended within patience. The time that the current step has
// already taken counts against patience, so Stop does not wait for a loop that is known to hang.
func (l *Loop) Stop(patience time.Duration) bool {
	l.mu.Lock()
	l.started = false
	done := l.done
	l.mu.Unlock()
	if done == nil {
		return true
	}
	l.Wake()
	select {
	case <-done:
		return true
	case <-time.After(patience - l.BusyFor()):
		return false
	}
}

// BusyFor returns how long the current step has taken, or zero between steps.
func (l *Loop) BusyFor() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.busySince.IsZero() {
		return 0
	}
	return time.Since(l.busySince)
}

func (l *Loop) run() {
	ticks := time.Tick(l.period)
	for over := false; !over; {
		select {
		case <-l.wake:
		case <-ticks:
		}
		last := l.beginStep()
		l.step(last)
		over = l.endStep(last)
	}
}

func (l *Loop) beginStep() (last bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.busySince = time.Now()
	return !l.started
}

func (l *Loop) endStep(last bool) (over bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.busySince = time.Time{}
	if !last || l.started {
		return false
	}
	close(l.done)
	l.done = nil
	return true
}
