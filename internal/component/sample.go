package component

import (
	"sync"
	"sync/atomic"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/telemetry"
)

// Sampler is the part of a component that calls the host at each sample. Its methods run under the cell's mutex, except
// for Post.
type Sampler interface {
	// Post leaves a sample for the cell's next step.
	Post(*Sample)
	// Take does the cell's part in a sample.
	Take(now rules.Stamp, s *Sample)
	// InFlight returns a channel that is closed once the running probe has been recorded. It returns nil if no probe
	// runs.
	InFlight() <-chan struct{}
	// Drop forgets the probe that is running, and the sample that waits.
	Drop()
}

// Sample is one pass over the samplers. It ends when all the probes that it started have ended.
type Sample struct {
	ended func([]telemetry.Probe)
	parts atomic.Int64

	mu     sync.Mutex // guards probes
	probes []telemetry.Probe
}

// NewSample returns a sample that waits for one call of PartDone, which the caller must make.
func NewSample(ended func([]telemetry.Probe)) *Sample {
	s := &Sample{ended: ended}
	s.parts.Store(1)
	return s
}

// AddPart makes the sample wait for one more call of PartDone.
func (s *Sample) AddPart() { s.parts.Add(1) }

// Record keeps the span of a probe.
func (s *Sample) Record(probe telemetry.Probe) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.probes = append(s.probes, probe)
}

// PartDone ends one part of the sample, and ends the sample after its last part. It does nothing on nil, which stands
// for a probe that no sample started.
func (s *Sample) PartDone() {
	if s == nil {
		return
	}
	left := s.parts.Add(-1)
	if left == 0 {
		s.ended(s.probes)
	}
}
