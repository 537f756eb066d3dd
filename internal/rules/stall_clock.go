package rules

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// stallClock measures the work that has not moved since one moment. The clock runs for a third of the timeout, and then
// stands at a checkpoint. It runs again once the stores have answered and the work's finding allows it.
type stallClock struct {
	since   time.Duration // when the work stopped; this identifies the clock
	resumed time.Duration // when the clock last began to run
	age     time.Duration // the clock's age when it last began to run
	trialAt time.Duration

	trialFrom time.Duration // when the work stopped, plus the time for which the clock was held
	moved     moment        // the next checkpoint, if new thresholds or a withdrawn stall have moved it
	redated   bool          // Redate has changed since, and Tune has not run yet

	// These fields describe a clock at a checkpoint. They are set in this order.
	standing moment
	inRound  bool   // the round of probes began after the clock stopped, so its answers count
	probed   moment // when all the stores had answered
	excused  bool   // the stores answered, but the finding shows that the work waits for a store

	passed       int  // the checkpoints passed
	unexcused    int  // the latest checkpoints in a row at which nothing pointed outside the process
	zeroed       bool // an outage has reset the clock, which waits for a round to start again
	holds, trial bool
	finding      waitgraph.Finding
	decided      time.Duration // when the clock got its finding

	inOutage, hadOutage bool
	wasExcused          bool // the clock was excused at some checkpoint
}

// suspected reports whether the work has been still for a third of the timeout. It ignores the clock's own age, which
// an outage may have reset.
func (c *stallClock) suspected(now, timeout time.Duration) bool {
	return now-c.since >= timeout/checkpoints
}

func (c *stallClock) nextCheckpoint(timeout time.Duration) time.Duration {
	if c.standing.set || c.holds {
		return Never
	}
	stretch := timeout / checkpoints
	if c.unexcused == checkpoints-1 {
		stretch = timeout - stretch*(checkpoints-1) // the last third takes the remainder of the division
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

// provedAt is when the stall holds, if nothing excuses the work at the checkpoints that are left.
func (c *stallClock) provedAt(timeout time.Duration) time.Duration {
	next := min(c.nextCheckpoint(timeout), c.standing.since())
	return later(next, time.Duration(max(checkpoints-1-c.unexcused, 0))*(timeout/checkpoints))
}

// after is how long after the work stopped a time comes, or Never.
func (c *stallClock) after(when time.Duration) time.Duration {
	if when == Never {
		return Never
	}
	return when - c.since
}

func (c *stallClock) ageAt(now time.Duration) time.Duration {
	if c.standing.set {
		now = c.standing.at
	}
	return c.age + max(now-c.resumed, 0)
}

// noteOutage resets the clock at each outage after the first. Otherwise a store that fails for most of each minute
// could happen to answer at every checkpoint, and the node would be restarted for the store's fault.
func (c *stallClock) noteOutage(now time.Duration, away bool) {
	begins := away && !c.inOutage
	if begins && c.hadOutage && !c.holds {
		c.standing.keepWhile(true, now) // a clock that was already standing still shows as held
		*c = stallClock{since: c.since, resumed: now, standing: c.standing, zeroed: true}
	}
	c.inOutage, c.hadOutage = away, c.hadOutage || away
}

// pass lets the clock go on from a checkpoint. The clock resumes from the time at which the stores answered, so that
// the wait for the stacks does not delay a restart.
func (c *stallClock) pass(now time.Duration, limits StallLimits, found waitgraph.Finding) {
	if waited := c.probed.at - c.standing.at; waited > 2*limits.Tick {
		// Time for which the clock was held does not count, or a long outage would end in a trial on every node at
		// once.
		c.trialAt, c.trialFrom = later(c.trialAt, waited), c.trialFrom+waited
	}
	dueForTrial := c.probed.at >= c.trialAt
	c.age, c.resumed, c.passed = c.ageAt(now), c.probed.at, c.passed+1
	switch {
	case found.Missing: // this checkpoint proves nothing, and undoes no proof
	case found.Kind == messages.FindingInside:
		// An unrelated goroutine may have made the earlier checkpoints unclear, and has since gone. If the evidence
		// proves that the work was stuck then too, those checkpoints count after all.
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

// reconsider takes a stall back if later evidence shows that its chain of waits leaves the process. There are two
// exceptions. Work whose finding was unknown has no chain to reconsider. Unclear work that is due for its trial keeps
// its stall, because a trial would take its place.
func (c *stallClock) reconsider(now time.Duration, found waitgraph.Finding) {
	c.decided = now
	leaves := found.Kind == messages.FindingOutside || found.Kind == messages.FindingUnclear && !found.Missing && !c.trial
	if !leaves || c.finding.Kind == messages.FindingUnknown {
		return
	}
	if found.Kind == messages.FindingUnclear && now >= c.trialAt {
		c.trial, c.unexcused, c.finding = true, 0, found
		return
	}
	c.age, c.resumed, c.moved = c.ageAt(now), now, at(now)
	c.holds, c.trial, c.unexcused, c.finding = false, false, 0, found
}
