package component

import (
	"sync"
	"sync/atomic"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/telemetry"
)

// Sampler is the part of a component that a sample sets to work. All but Post run under the cell's mutex.
type Sampler interface {
	// Post leaves a sample for the cell's next step.
	Post(*Sample)
	// Take does the cell's part in a sample.
	Take(now rules.Stamp, s *Sample)
	// InFlight is closed when the probe that is running has been recorded. It is nil when none runs.
	InFlight() <-chan struct{}
	// Drop forgets the probe that is running, and the sample that waits.
	Drop()
}

// Sample is one pass over the samplers. It ends when the probes that it started have.
type Sample struct {
	ended func([]telemetry.Probe)
	parts atomic.Int64

	mu     sync.Mutex // guards probes
	probes []telemetry.Probe
}

// NewSample returns one with a single part, the caller's.
func NewSample(ended func([]telemetry.Probe)) *Sample {
	s := &Sample{ended: ended}
	s.parts.Store(1)
	return s
}

// AddPart has the sample wait for one more PartDone.
func (s *Sample) AddPart() { s.parts.Add(1) }

// Record keeps the span of a probe.
func (s *Sample) Record(probe telemetry.Probe) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.probes = append(s.probes, probe)
}

// PartDone may be called on nil, which is the sample of a probe that belongs to none.
func (s *Sample) PartDone() {
	if s != nil && s.parts.Add(-1) == 0 {
		s.ended(s.probes)
	}
}
