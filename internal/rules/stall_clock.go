package rules

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// stallClock measures the work that has not moved since one moment. It runs for a third of the timeout,
// stands at a checkpoint until the work has a finding that lets it go on, and runs again.
type stallClock struct {
	since   time.Duration // identifies it
	resumed time.Duration // when it last began to run
	age     time.Duration // at that time
	trialAt time.Duration

	trialFrom time.Duration // when the work stopped, moved on by the time for which it was held
	moved     moment        // its next checkpoint, if new thresholds have moved that
	redated   bool          // and not yet tuned

	// At a checkpoint, in the order in which they are set.
	standing moment
	inRound  bool   // the round began after it stopped, and so can vouch for it
	probed   moment // its stores have answered
	excused  bool   // and the finding was outside all the same

	passed       int  // checkpoints
	unexcused    int  // the latest of those in a row at which nothing pointed beyond the process
	zeroed       bool // by an outage: it stands at its start
	holds, trial bool
	finding      waitgraph.Finding
	decided      time.Duration // when it got that finding

	inOutage, hadOutage bool
	wasExcused          bool // at some checkpoint
}

// suspected goes by the work and not by the clock, which an outage may have zeroed.
func (c *stallClock) suspected(now, timeout time.Duration) bool {
	return now-c.since >= timeout/checkpoints
}

func (c *stallClock) nextCheckpoint(timeout time.Duration) time.Duration {
	if c.standing.set || c.holds {
		return Never
	}
	stretch := timeout / checkpoints
	if c.unexcused == checkpoints-1 {
		stretch = timeout - stretch*(checkpoints-1)
	}
	next := later(c.resumed, stretch)
	if c.moved.set {
		next = c.moved.at
	}
	if c.finding.Kind == messages.FindingUnclear {
		return min(next, max(c.trialAt, c.resumed))
	}
	return next
}

func (c *stallClock) ageAt(now time.Duration) time.Duration {
	if c.standing.set {
		now = c.standing.at
	}
	return c.age + max(now-c.resumed, 0)
}

// noteOutage zeroes the clock at each outage but the first. Otherwise a store that is away for most of
// each minute could be there at every checkpoint.
func (c *stallClock) noteOutage(now time.Duration, away bool) {
	begins := away && !c.inOutage
	if begins && c.hadOutage && !c.holds {
		c.standing.keepWhile(true, now) // one that stood already goes on showing as held
		*c = stallClock{since: c.since, resumed: now, standing: c.standing, zeroed: true}
	}
	c.inOutage, c.hadOutage = away, c.hadOutage || away
}

// pass lets the clock go on from a checkpoint. It does so from when the stores answered, so that the
// wait for a look costs no time.
func (c *stallClock) pass(now time.Duration, limits StallLimits, found waitgraph.Finding) {
	if waited := c.probed.at - c.standing.at; waited > 2*limits.Tick {
		c.trialAt, c.trialFrom = later(c.trialAt, waited), c.trialFrom+waited // or a long outage would end in a trial on every node at once
	}
	dueForTrial := c.probed.at >= c.trialAt
	c.age, c.resumed, c.passed = c.ageAt(now), c.probed.at, c.passed+1
	switch {
	case found.Missing: // this checkpoint proves nothing, and undoes no proof
	case found.Kind == messages.FindingInside:
		// A bystander that has since left may have made the earlier checkpoints unclear. Then they count after all.
		c.unexcused = max(c.unexcused+1, min(c.passed, checkpoints, 1+int(found.Proved/(limits.Timeout/checkpoints))))
	case found.Kind == messages.FindingUnknown:
		c.unexcused++
	default:
		c.unexcused = 0
	}
	c.trial = c.unexcused < checkpoints && c.unexcused < c.passed && dueForTrial
	c.holds = c.trial || c.unexcused >= checkpoints
	if c.holds {
		c.resumed = now
	}
	c.finding, c.decided, c.standing, c.probed, c.moved = found, now, moment{}, moment{}, moment{}
}

// reconsider takes a stall back if later evidence shows that its chain leaves the process. Work that was never seen
// has no chain, and a trial is of work that was unclear already.
func (c *stallClock) reconsider(now time.Duration, found waitgraph.Finding) {
	c.decided = now
	leaves := found.Kind == messages.FindingOutside || found.Kind == messages.FindingUnclear && !found.Missing && !c.trial
	if !leaves || c.finding.Kind == messages.FindingUnknown {
		return
	}
	c.age, c.resumed, c.moved = c.ageAt(now), now, at(now)
	c.holds, c.trial, c.unexcused, c.finding = false, false, 0, found
}
