package rules

import (
	"cmp"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// CommandGroup follows one named group of commands.
type CommandGroup struct {
	Name         string
	StallTimeout time.Duration
	Critical     bool // commands that other groups finish do not show that this group moves
	OwnClock     bool // the group is critical, or has thresholds of its own
	InFlight     int64
	Outcomes     Outcomes

	ended, reports uint64
	unmatched      int64 // the ends that had no begin; they must not hide later commands
	progress       Progress
	kernel         Progress // still while the group has commands in flight and no group moves
}

// StillSince returns the time from which the group's own stall clock runs, or Never.
func (c *CommandGroup) StillSince() time.Duration {
	if c.Critical {
		return c.progress.StillSince()
	}
	return c.kernel.StillSince()
}

// StuckSince returns the time since which the group has had commands in flight and finished none, or Never.
func (c *CommandGroup) StuckSince() time.Duration { return c.progress.StillSince() }

// Count takes the totals of commands begun, commands ended and reports of progress. It reports whether a command has
// ended or reported progress since the last count.
func (c *CommandGroup) Count(now time.Duration, begun, ended, reports uint64) (moved bool) {
	moved, c.ended, c.reports = ended != c.ended || reports != c.reports, ended, reports
	balance := int64(begun - ended)
	c.unmatched = max(c.unmatched, -balance)
	c.InFlight = balance + c.unmatched
	c.progress.Observe(now, c.InFlight > 0, moved)
	return moved
}

// Executor judges the commands in flight. It is never DOWN: commands that stand still fail liveness through the stall
// "kernel".
type Executor struct {
	MaxInFlight int
	Saturation  float64

	InFlight int64
	Kernel   Progress // the progress of the groups that have no clock of their own

	stuck     moment // when the first group becomes stuck; this may be in the future
	stuckName string
	failing   messages.Verdict // the verdict of the first group whose commands mostly fail
}

// Observe takes the groups, which have just been counted, and whether any of them moved.
func (e *Executor) Observe(now time.Duration, groups []*CommandGroup, moved bool) {
	e.InFlight, e.stuck, e.failing = 0, moment{}, messages.Verdict{}
	sharedInFlight := false
	for _, c := range groups {
		e.InFlight += c.InFlight
		sharedInFlight = sharedInFlight || c.InFlight > 0 && !c.OwnClock
		if share, failing := c.Outcomes.Failing(now); failing && e.failing.Status == "" {
			e.failing = degraded(messages.ReasonMostlyFailing, "%.0f%% of the recent commands of %q have failed.", 100*share, c.Name)
		}
		c.kernel.Observe(now, c.InFlight > 0, moved)
		if stuck := later(c.progress.StillSince(), c.StallTimeout/3); stuck < e.stuck.since() {
			e.stuck, e.stuckName = at(stuck), c.Name
		}
	}
	e.Kernel.Observe(now, sharedInFlight, moved)
}

// StuckGroup names the group that has been stuck longest. It returns the empty string if no group is stuck.
func (e *Executor) StuckGroup(now time.Duration) string {
	if !e.stuck.aged(now, 0) {
		return ""
	}
	return e.stuckName
}

// Verdict judges the executor.
func (e *Executor) Verdict(now time.Duration) messages.Verdict {
	// Dividing keeps the threshold exact where multiplying would not: 100 * 0.07 is more than 7.
	if float64(e.InFlight)/float64(e.MaxInFlight) >= e.Saturation {
		return degraded(messages.ReasonSaturated, "Commands in flight are at %.4g%% or more of the %d allowed.", 100*e.Saturation, e.MaxInFlight)
	}
	if stuck := e.StuckGroup(now); stuck != "" {
		return degraded(messages.ReasonContextStuck, "Commands of %q are in flight, and none finishes.", stuck)
	}
	return cmp.Or(e.failing, up)
}

// Deadline returns when a group becomes stuck.
func (e *Executor) Deadline(now time.Duration) time.Duration {
	return e.stuck.due(now, 0)
}
