package actors

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/telemetry"
)

// ErrNotRunning is returned by [NodeHealth.Sample] when the runtime is not started.
var ErrNotRunning = errors.New("the health runtime is not started")

// sampler is the part of a cell that a sample sets to work. All but post run under the cell's mutex.
type sampler interface {
	// post leaves a sample for the cell's next step.
	post(*sample)
	// take does the cell's part in a sample.
	take(now rules.Stamp, s *sample)
	// inFlight is closed when the probe that is running has been recorded. It is nil when none runs.
	inFlight() <-chan struct{}
	// drop forgets the probe that is running, and the sample that waits.
	drop()
}

// sample is one pass over the samplers. It ends when the probes that it started have.
type sample struct {
	health *NodeHealth
	start  time.Time
	parts  atomic.Int64

	mu     sync.Mutex
	probes []telemetry.Probe
}

// takeSample hands a new sample to each cell that has a part in it.
func (h *NodeHealth) takeSample(hand func(*cell, *sample)) {
	s := &sample{health: h, start: h.wall()}
	s.parts.Store(1)
	h.samples.Add(1)
	for _, c := range h.roster.all() {
		switch {
		case c.sampler != nil:
			s.parts.Add(1)
			hand(c, s)
			c.wake()
		case c.clockRuns():
			c.wake() // to repeat a failed round
		}
	}
	s.partDone()
}

func (h *NodeHealth) takePeriodicSample() {
	h.takeSample(func(c *cell, s *sample) { c.sampler.post(s) })
}

// Sample takes one sample now: it probes the stores, reads the subscriptions and checks the conditions,
// each on its own. It returns when their verdicts are published, or when ctx ends. A probe that is already
// running is waited for, and not repeated.
func (h *NodeHealth) Sample(ctx context.Context) error {
	if !h.Running() {
		return ErrNotRunning
	}
	var inFlight []<-chan struct{}
	h.takeSample(func(c *cell, s *sample) {
		c.locked(func(now rules.Stamp) {
			c.sampler.take(now, s)
			if done := c.sampler.inFlight(); done != nil {
				inFlight = append(inFlight, done)
			}
		})
	})
	for _, done := range inFlight {
		if err := h.scheduler.Await(ctx, done); err != nil {
			return err
		}
	}
	if !h.Running() {
		return ErrNotRunning
	}
	for _, c := range h.roster.all() {
		if c.sampler == nil {
			c.wake() // a lease group must look at its store again
		}
	}
	return h.scheduler.Await(ctx, h.joinRound().done)
}

func (s *sample) record(probe telemetry.Probe) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.probes = append(s.probes, probe)
}

// partDone may be called on nil, which is the sample of a probe that belongs to none.
func (s *sample) partDone() {
	if s == nil || s.parts.Add(-1) > 0 {
		return
	}
	h := s.health
	taken := messages.Sample{Start: s.start, End: h.wall()}
	h.events.sampled(taken)
	if h.recording.recorder.Active() {
		h.recording.span(1+len(s.probes), func(r *telemetry.Recorder) { r.Sample(taken, s.probes) })
	}
}
