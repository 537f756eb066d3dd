package store

import (
	"cmp"
	"slices"
	"time"
)

// longWait is how long a probe or a call must have taken to count as one that got no answer.
func (s *Store) longWait() time.Duration { return min(patience, s.Node.Timeline().Tick) }

// trackSilence has the probes or the calls that get no answer followed through the wait graph.
func (s *Store) trackSilence(now time.Duration) {
	abandoned := s.prober.Ignored()
	waiting := abandoned || s.probing.Load()
	if !waiting {
		s.rule.NoProbeOut()
	}
	silence := s.rule.Silence(now, s.longWait(), s.stallTimeout)
	if silence.OfProbes {
		silence.Abandoned, s.firstProbe = abandoned, cmp.Or(s.firstProbe, s.latestProbe.Load())
	} else {
		s.firstProbe = 0
		waiting = slices.ContainsFunc(s.allOperations(), func(o *Operation) bool { return !o.Blocks() && o.calls.any() })
	}
	s.blame.Track(now, silence, [...]uint64{s.firstProbe, s.latestProbe.Load()}, waiting)
	if silence.OfProbes && s.blame.OnProcess() {
		s.prober.Offer() // only a probe that returns can end the stall, and calls that succeed would keep probes away
	}
}
