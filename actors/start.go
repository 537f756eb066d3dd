package actors

import (
	"context"
	"errors"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
)

// minSampleInterval keeps a tiny SampleInterval from taking a core.
const minSampleInterval = time.Millisecond

// Start starts the ticks and the sampling, and takes a sample at once. A second Start does nothing.
func (h *NodeHealth) Start() {
	h.switching.Lock()
	defer h.switching.Unlock()
	if h.Running() {
		return
	}
	next := &session{}
	next.ctx, next.cancel = context.WithCancel(context.Background())
	h.session.Store(next)
	h.switchTimeline(true)
	h.setLife(h.life().with(started, true))
	h.recording.follow()
	h.inquest.start()
	h.takePeriodicSample()
	next.stopTicks = h.scheduler.Every(h.options.Tick(), h.ticker.tick)
	next.stopSamples = h.scheduler.Every(max(h.options.SampleInterval, minSampleInterval), h.takePeriodicSample)
}

// Close stops the ticks and the sampling, and drops the probes in flight without counting them as
// failures. It leaves no goroutine but those inside a callback of the host that ignores its context. It
// gives those a second, and returns an error that names them.
//
// A closed runtime still answers, as unready. Start starts it again.
func (h *NodeHealth) Close() error {
	h.stop()
	h.scheduler.AwaitBriefly(h.joinRound().done) // so that the last changes are logged
	h.recording.follow()
	h.scheduler.AwaitBriefly(h.callbacks.Idle())
	return errors.Join(h.callbacks.Stragglers(), h.inquest.stop())
}

func (h *NodeHealth) stop() {
	h.switching.Lock()
	defer h.switching.Unlock()
	if !h.Running() {
		return
	}
	current := h.session.Load()
	current.stopTicks()
	current.stopSamples()
	h.switchTimeline(false)
	h.setLife(h.life().with(started, false))
	h.ticker.measure(0, rules.Never, "") // no tick will come to say that the runtime stall has ended
	current.cancel()
	for _, c := range h.roster.all() {
		if c.sampler != nil {
			c.update(func(rules.Stamp) { c.sampler.drop() })
		}
	}
}

// Running reports whether the runtime is started and not closed.
func (h *NodeHealth) Running() bool { return h.life().has(started) }

func (h *NodeHealth) switchTimeline(isStarted bool) {
	timeline := h.timeline.Load().Switched(h.scheduler.Monotonic(), isStarted)
	h.timeline.Store(&timeline)
}
