// Package fake has stores, pools and logs on simulated time, into which a test can inject faults.
package fake

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/sim/engine"
)

// World is a simulated process: an engine, and the probes that are waiting in it.
type World struct {
	*engine.Engine
	paused  time.Duration
	waiting []*probe
}

// NewWorld returns a world at time zero. The caller must close it.
func NewWorld(seed uint64) *World { return &World{Engine: engine.New(seed)} }

// Pause stops the process while the monotonic clock moves on. It fires no timer.
func (w *World) Pause(length time.Duration) {
	w.Jump(length)
	w.paused += max(length, 0)
}

// FailProbes fails the probes in flight, as the deadlines that passed during a pause do.
func (w *World) FailProbes() {
	w.answer(func(*probe) bool { return true }, errTimedOut)
}

// awake is the time for which the process has run.
func (w *World) awake() time.Duration { return w.Monotonic() - w.paused }

func (w *World) answer(chosen func(*probe) bool, err error) {
	w.waiting = slices.DeleteFunc(w.waiting, func(p *probe) bool {
		if !chosen(p) {
			return false
		}
		p.err = err
		close(p.answered)
		return true
	})
}
