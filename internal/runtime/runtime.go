// Package runtime runs components: it has their cells, the ticker, watched time and the lifecycle. It knows no
// kind of component.
package runtime

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/errlog"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/notify"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/internal/tree"
	"github.com/nodehealth/nodehealth/internal/wakeup"
	"github.com/nodehealth/nodehealth/messages"
)

// Config wires a runtime. Its functions must not block.
type Config struct {
	ID        string
	Options   rules.Options // the initial options
	Scheduler seam.Scheduler
	Calls     *hostcall.Calls
	Errors    *errlog.Budget
	Tree      *tree.Tree
	Telemetry *notify.Telemetry

	// Started is called by Start, before the first sample.
	Started func()
	// LifeChanged is called before the cells are woken for a change of lifecycle.
	LifeChanged func()
	// Ticked is called at each tick, before any actor is woken.
	Ticked func(now time.Duration)
	// Sampled is told of each sample that has ended.
	Sampled func(messages.Sample)
	// Unanswered is told at each tick which of the runtime's actors has left a wake-up unanswered for longest, and
	// since when. The time is Never if every actor has answered, and at Close.
	Unanswered func(now, since time.Duration, path string)
}

// Runtime implements [component.Node].
type Runtime struct {
	life atomic.Uint64 // a rules.Life

	// Set by Init.
	config Config
	*notify.Telemetry
	system wakeup.System

	// The ticker writes timeline. While the ticker is stopped, the holder of switching writes it.
	timeline atomic.Pointer[rules.Timeline]
	armedAt  atomic.Int64
	samples  atomic.Uint64
	session  atomic.Pointer[context.Context] // lasts from one Start to its Close

	switching                          sync.Mutex // orders the changes of lifecycle, Start and Close among them, and guards the next three
	endSession, stopTicks, stopSamples func()

	drained   chan struct{}
	drainOnce sync.Once

	tuning  sync.Mutex // orders the changes of thresholds, and guards each cell's followers; taken before any other
	options atomic.Pointer[rules.Options]

	registry registry
	ticked   []*Cell // a buffer that only the ticker uses
}

// Init sets up a runtime that is NEW and not started. It is not a constructor, because the parts in the Config need the
// runtime's address first.
func (r *Runtime) Init(config Config) {
	r.config, r.Telemetry, r.drained = config, config.Telemetry, make(chan struct{})
	r.options.Store(&config.Options)
	r.registry.byPath = map[string]*Cell{}
	r.system = wakeup.System{Scheduler: config.Scheduler, Panicked: config.Telemetry.Panicked}
	r.timeline.Store(new(rules.Timeline{Tick: config.Options.Tick()}.Switched(config.Scheduler.Monotonic(), false)))
}

// System returns the actor system of the runtime's own actors.
func (r *Runtime) System() *wakeup.System { return &r.system }

// ID implements [component.Node].
func (r *Runtime) ID() string { return r.config.ID }

// Simulated implements [component.Node].
func (r *Runtime) Simulated() bool { return seam.Simulated(r.config.Scheduler) }

// ReadsStacks implements [component.Node].
func (r *Runtime) ReadsStacks() bool { return !r.config.Options.NoStacks && !r.Simulated() }

// Watched implements [component.Node].
func (r *Runtime) Watched() time.Duration { return r.timeline.Load().At(r.Monotonic()) }

// Wall implements [component.Node].
func (r *Runtime) Wall() time.Time { return r.config.Scheduler.Now().UTC() }

// Monotonic implements [component.Node].
func (r *Runtime) Monotonic() time.Duration { return r.config.Scheduler.Monotonic() }

// Timeline implements [component.Node].
func (r *Runtime) Timeline() *rules.Timeline { return r.timeline.Load() }

// ArmedAt implements [component.Node].
func (r *Runtime) ArmedAt() time.Duration { return time.Duration(r.armedAt.Load()) }

// Samples implements [component.Node].
func (r *Runtime) Samples() uint64 { return r.samples.Load() }

// Scrub implements [component.Node].
func (r *Runtime) Scrub(text string) string { return r.config.Errors.Scrub(text) }

func (r *Runtime) now() rules.Stamp { return rules.Stamp{At: r.Watched(), Wall: r.Wall()} }
