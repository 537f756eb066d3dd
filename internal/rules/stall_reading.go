package rules

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// StallReading sums up the clocks of one source of work.
type StallReading struct {
	Running     bool
	Age         time.Duration     // the age of the oldest clock
	StillSince  time.Duration     // when the work that Finding describes stopped
	Checkpoints int               // the most checkpoints that any clock has passed; at three the stall holds
	Suspected   bool              // some work has been still for a third of the timeout
	Held        bool              // some clock has stood at a checkpoint for more than two ticks
	Trial       bool              // the stall holds only because the work has been unclear for too long
	Finding     waitgraph.Finding // the finding of the work that is nearest to a restart
	TrialIn     time.Duration     // the time until a trial, while the work is unclear; Never if trials are off

	// How long after StillSince the stall holds, if the work stays still: by proof, and as a trial. Either may be Never.
	provedAfter, trialAfter time.Duration
}

// Holds reports whether the stall holds.
func (r StallReading) Holds() bool { return r.Checkpoints == checkpoints }

// Unclear reports whether the work is on its way to a trial.
func (r StallReading) Unclear() bool { return !r.Holds() && r.Finding.Kind == messages.FindingUnclear }

// Reading sums up the clocks. It shows the finding of the clock that is nearest to a restart.
func (s *Stall[S]) Reading(now time.Duration) (r StallReading) {
	var shown *stallClock
	for i := range s.clocks {
		c := &s.clocks[i]
		r.Running, r.Age, r.Suspected = true, max(r.Age, c.ageAt(now)), r.Suspected || c.suspected(now, s.Timeout)
		r.Checkpoints = max(r.Checkpoints, min(c.passed, checkpoints-1))
		found, held := c.finding, c.standing.aged(now, 2*s.Tick+1) && c.suspected(now, s.Timeout) && (c.excused || !c.probed.set)
		if held && !c.excused {
			found = waitgraph.Finding{Kind: messages.FindingOutside, Fact: "it may be waiting for a database or service that does not answer"}
		}
		r.Held = r.Held || held
		if shown == nil || c.holds && (!shown.holds || shown.trial && !c.trial) || !shown.holds && found.GraverThan(r.Finding) {
			shown, r.Finding, r.StillSince = c, found, c.since
		}
	}
	if shown == nil {
		return r
	}
	r.provedAfter, r.trialAfter = shown.after(shown.provedAt(s.Timeout)), shown.after(shown.trialAt)
	switch {
	case shown.holds:
		r.Checkpoints, r.Trial = checkpoints, shown.trial
	case shown.trialAt == Never:
		r.TrialIn = Never
	default:
		r.TrialIn = max(shown.trialAt-now, 0)
	}
	return r
}

// HeldBy returns the stores that stop the clocks, in no order. The unanswered stores have failed their probe, or have
// not answered it yet. The excusing stores answer their probe, but the work was found to wait for them.
func (s *Stall[S]) HeldBy() (unanswered []S, excusing []string) {
	for i := range s.clocks {
		if c := &s.clocks[i]; c.excused {
			excusing = append(excusing, c.finding.Store)
		}
	}
	return s.round.missing(), excusing
}

// Unexcused returns the reading of a clock that no store can excuse. Such a clock never stands at a checkpoint.
func Unexcused(age, timeout time.Duration) StallReading {
	reading := StallReading{Running: true, Age: max(age, 0), Checkpoints: checkpoints, provedAfter: timeout}
	if reading.Age < timeout {
		reading.Checkpoints = min(int(reading.Age/max(timeout/checkpoints, 1)), checkpoints-1)
	}
	reading.Suspected = reading.Checkpoints > 0
	return reading
}
