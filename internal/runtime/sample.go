package runtime

import (
	"context"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/telemetry"
)

// takeSample hands a new sample to each cell that has a part in it.
func (r *Runtime) takeSample(hand func(*Cell, *component.Sample)) {
	start := r.Wall()
	s := component.NewSample(func(probes []telemetry.Probe) {
		taken := messages.Sample{Start: start, End: r.Wall()}
		r.config.Sampled(taken)
		if r.Tracing() {
			r.Span(1+len(probes), func(recorder *telemetry.Recorder) { recorder.Sample(taken, probes) })
		}
	})
	r.samples.Add(1)
	for _, c := range r.Cells() {
		switch {
		case c.sampler != nil:
			s.AddPart()
			hand(c, s)
			c.Wake()
		case c.clockRuns():
			c.Wake() // to repeat a failed round
		}
	}
	s.PartDone()
}

func (r *Runtime) takePeriodicSample() {
	r.takeSample(func(c *Cell, s *component.Sample) { c.sampler.Post(s) })
}

// Sample takes a sample now, and waits until its verdicts are published. It returns false if the runtime is not
// started, or is closed meanwhile.
func (r *Runtime) Sample(ctx context.Context) (running bool, err error) {
	if !r.Running() {
		return false, nil
	}
	var inFlight []<-chan struct{}
	r.takeSample(func(c *Cell, s *component.Sample) {
		c.Handle().Locked(func(now rules.Stamp) {
			c.sampler.Take(now, s)
			if done := c.sampler.InFlight(); done != nil {
				inFlight = append(inFlight, done)
			}
		})
	})
	for _, done := range inFlight {
		if err := r.config.Scheduler.Await(ctx, done); err != nil {
			return true, err
		}
	}
	if !r.Running() {
		return false, nil
	}
	for _, c := range r.Cells() {
		if c.sampler == nil {
			c.Wake() // a lease group must look at its store again
		}
	}
	return true, r.config.Scheduler.Await(ctx, r.config.Tree.NextPoll().Done())
}
