package runtime

import (
	"context"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// minSampleInterval keeps a tiny sample interval from taking a core.
const minSampleInterval = time.Millisecond

// Life implements [component.Node].
func (r *Runtime) Life() rules.Life { return rules.Life(r.life.Load()) }

// Running reports whether the runtime is started and not closed.
func (r *Runtime) Running() bool { return r.Life().Has(rules.Started) }

// Session implements [component.Node].
func (r *Runtime) Session() context.Context {
	if s := r.session.Load(); s != nil {
		return *s
	}
	return nil
}

// setLife publishes a change of lifecycle. The caller holds switching.
func (r *Runtime) setLife(change func(rules.Life) rules.Life) {
	before := r.Life()
	if change(before) == before {
		return
	}
	if change(before).Epoch() != before.Epoch() {
		r.armedAt.Store(int64(r.Watched())) // first, so that no clock of the new epoch starts in the old epoch
	}
	for !r.life.CompareAndSwap(uint64(before), uint64(change(before))) {
		before = r.Life() // a fatal error came in between
	}
	r.announceLife()
}

func (r *Runtime) announceLife() {
	r.config.LifeChanged()
	for _, c := range r.Cells() {
		// A large node has mostly cells with a sampler and no clock. The lifecycle does not change their verdicts.
		if c.sampler == nil || c.clocks.Load() != nil {
			c.Wake()
		}
	}
}

// SetState moves the lifecycle forward.
func (r *Runtime) SetState(state messages.State) {
	r.switching.Lock()
	defer r.switching.Unlock()
	r.setLife(func(life rules.Life) rules.Life { return life.Entering(state) })
}

// SetStandby says whether the node is on standby.
func (r *Runtime) SetStandby(onStandby bool) {
	r.switching.Lock()
	defer r.switching.Unlock()
	r.setLife(func(life rules.Life) rules.Life { return life.With(rules.Standby, onStandby) })
}

// Fail publishes that there was a fatal error. It takes no mutex, because a Close that hangs would be holding it.
func (r *Runtime) Fail() {
	r.life.Or(uint64(rules.Failed))
	r.announceLife()
}

// Drain sets STOPPING, waits, and closes [Runtime.Drained].
func (r *Runtime) Drain(ctx context.Context, delay time.Duration) error {
	r.SetState(messages.Stopping)
	defer r.drainOnce.Do(func() { close(r.drained) })
	if delay <= 0 {
		return nil
	}
	waited := make(chan struct{})
	defer r.config.Scheduler.Once(delay, func() { close(waited) })()
	return r.config.Scheduler.Await(ctx, waited)
}

// AwaitEnd blocks until ctx ends, and lets a simulation go on meanwhile.
func (r *Runtime) AwaitEnd(ctx context.Context) { _ = r.config.Scheduler.Await(ctx, nil) }

// Drained returns a channel that is closed at the end of a drain.
func (r *Runtime) Drained() <-chan struct{} { return r.drained }

// Start starts the ticks and the sampling, unless they are running.
func (r *Runtime) Start() {
	r.switching.Lock()
	defer r.switching.Unlock()
	if r.Running() {
		return
	}
	session, cancel := context.WithCancel(context.Background())
	r.endSession = cancel
	r.session.Store(&session) // before any cell can see that the runtime is started
	r.switchOn(true)
	r.Follow(r.Running)
	r.config.Started()
	r.takePeriodicSample()
	r.startTicks()
	r.startSamples()
}

func (r *Runtime) startTicks() { r.stopTicks = r.config.Scheduler.Every(r.Timeline().Tick, r.tick) }

func (r *Runtime) startSamples() {
	r.stopSamples = r.config.Scheduler.Every(max(r.Options().SampleInterval, minSampleInterval), r.takePeriodicSample)
}

// Close stops the ticks and the sampling. Its error names the host's code that has not returned.
func (r *Runtime) Close() error {
	r.stop()
	r.config.Scheduler.AwaitBriefly(r.config.Tree.NextPoll().Done()) // so that the last changes are logged
	r.Follow(r.Running)
	return r.config.Calls.Await(r.config.Scheduler.AwaitBriefly)
}

func (r *Runtime) stop() {
	r.switching.Lock()
	defer r.switching.Unlock()
	if !r.Running() {
		return
	}
	r.stopTicks() // first, since the ticker owns the timeline until then
	r.stopSamples()
	r.switchOn(false)
	r.config.Unanswered(0, rules.Never, "") // no tick will come to say that the runtime stall has ended
	r.endSession()
	for _, c := range r.Cells() {
		if c.sampler != nil {
			c.Handle().Update(func(rules.Stamp) { c.sampler.Drop() })
		}
	}
}

func (r *Runtime) switchOn(started bool) {
	r.timeline.Store(new(r.Timeline().Switched(r.Monotonic(), started)))
	r.setLife(func(life rules.Life) rules.Life { return life.With(rules.Started, started) })
}
