package rules

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// StallReading is what the clocks of one source show.
type StallReading struct {
	Running     bool
	Age         time.Duration     // of the furthest
	StillSince  time.Duration     // of the work that the finding is of
	Checkpoints int               // that the furthest has passed; at three the stall holds
	Suspected   bool              // at the first checkpoint or beyond
	Held        bool              // some clock has stood for more than two ticks
	Trial       bool              // it holds only because the work has been unclear for too long
	Finding     waitgraph.Finding // of the work that is nearest to a restart
	TrialIn     time.Duration     // while that is unclear; Never with trials off
}

// Holds reports whether the stall holds.
func (r StallReading) Holds() bool { return r.Checkpoints == checkpoints }

// Unclear reports whether the work is on its way to a trial.
func (r StallReading) Unclear() bool { return !r.Holds() && r.Finding.Kind == messages.FindingUnclear }

// Reading shows the furthest clock.
func (s *Stall[S]) Reading(now time.Duration) (r StallReading) {
	var shown *stallClock
	for i := range s.clocks {
		c := &s.clocks[i]
		r.Running, r.Age, r.Suspected = true, max(r.Age, c.ageAt(now)), r.Suspected || c.suspected(now, s.Timeout)
		r.Checkpoints = max(r.Checkpoints, min(c.passed, checkpoints-1))
		found, held := c.finding, c.standing.aged(now, 2*s.Tick+1) && c.suspected(now, s.Timeout) && (c.excused || !c.probed.set)
		if held && !c.excused {
			found = waitgraph.Finding{Kind: messages.FindingOutside, Fact: "a store that it waits on does not answer its probe"}
		}
		r.Held = r.Held || held
		if shown == nil || c.holds && (!shown.holds || shown.trial && !c.trial) || !shown.holds && found.GraverThan(r.Finding) {
			shown, r.Finding, r.StillSince = c, found, c.since
		}
	}
	switch {
	case shown == nil:
	case shown.holds:
		r.Checkpoints, r.Trial = checkpoints, shown.trial
	case shown.trialAt == Never:
		r.TrialIn = Never
	default:
		r.TrialIn = max(shown.trialAt-now, 0)
	}
	return r
}

// HeldBy lists, in no order, the stores that have failed the round or not answered it yet, and the
// names of those that answer and excuse the work all the same.
func (s *Stall[S]) HeldBy() (unanswered []S, excusing []string) {
	for i := range s.clocks {
		if c := &s.clocks[i]; c.excused {
			excusing = append(excusing, c.finding.Store)
		}
	}
	return s.round.missing(), excusing
}

// Unexcused is the reading of a clock that waits on no store, and so stands at no checkpoint.
func Unexcused(age, timeout time.Duration) StallReading {
	reading := StallReading{Running: true, Age: max(age, 0), Checkpoints: checkpoints}
	if reading.Age < timeout {
		reading.Checkpoints = min(int(reading.Age/max(timeout/checkpoints, 1)), checkpoints-1)
	}
	reading.Suspected = reading.Checkpoints > 0
	return reading
}
