package rules

import (
	"cmp"
	"slices"
	"time"
)

// Tune gives the clocks new limits. Each clock keeps its age. It also keeps as many of its checkpoints as the new
// timeout would have had by that age.
//
// Shorter limits make no stall hold within a third of the new timeout, unless the old limits would have. A restart must
// rest on a checkpoint that was taken under the limits that call for the restart.
func (s *Stall[S]) Tune(now time.Duration, limits StallLimits) {
	old := s.StallLimits
	s.StallLimits = limits
	for i := range s.clocks {
		if c := &s.clocks[i]; c.redated || old.Timeout != limits.Timeout || old.TrialAfter != limits.TrialAfter {
			c.tune(now, old.Timeout, limits)
		}
	}
}

// Redate changes the time from which one clock counts. The caller needs that when a new threshold moves the start of a
// standstill. [Stall.Tune] must follow.
func (s *Stall[S]) Redate(now, from, to time.Duration) {
	i := slices.IndexFunc(s.clocks, func(c stallClock) bool { return c.since == from })
	if i < 0 || s.some(func(c *stallClock) bool { return c.since == to }) {
		return
	}
	c := &s.clocks[i]
	c.since, c.age, c.trialFrom = to, max(c.age+from-to, c.age-c.ageAt(now)), c.trialFrom+to-from
	c.redated = true
	slices.SortFunc(s.clocks, func(a, b stallClock) int { return cmp.Compare(a.since, b.since) })
}

func (c *stallClock) tune(now, oldTimeout time.Duration, limits StallLimits) {
	c.redated = false
	if c.zeroed {
		return // the clock has not started again yet, and will start under the new limits
	}
	third, age, oldNext := limits.Timeout/checkpoints, c.ageAt(now), c.nextCheckpoint(oldTimeout)
	grace := later(now, third)
	c.trialAt = max(later(c.trialFrom, limits.TrialAfter), min(c.trialAt, grace))
	if c.holds && (c.trial && now >= c.trialAt || !c.trial && age >= limits.Timeout) {
		return
	}
	earned := int(age / third)
	c.passed, c.unexcused = min(c.passed, earned), min(c.unexcused, earned, checkpoints-1)

	dueAt, soonest := third*time.Duration(c.unexcused+1), now
	if c.unexcused == checkpoints-1 {
		dueAt, soonest = limits.Timeout, min(oldNext, grace)
	}
	if c.standing.set && age >= dueAt {
		return // the new limits have a checkpoint here too
	}
	if c.standing.set {
		held := now - c.standing.at
		c.trialFrom, c.trialAt = c.trialFrom+held, later(c.trialAt, held)
	}
	c.holds, c.trial, c.inRound, c.excused, c.standing, c.probed = false, false, false, false, moment{}, moment{}
	c.age, c.resumed, c.moved = age, now, at(max(later(now, max(dueAt-age, 0)), soonest))
}

// Timeout is the limit of a clock that stands at no checkpoint.
type Timeout struct {
	Length time.Duration

	notBefore time.Duration
}

// Tune takes a new length. As in [Stall.Tune], a shorter length does not end a running clock at once: the clock gets at
// least a third of the new length.
func (t *Timeout) Tune(now, length time.Duration, ranOut bool) {
	if length < t.Length && !ranOut && now >= t.notBefore {
		t.notBefore = later(now, length/checkpoints)
	}
	t.Length = length
}

// For returns the limit of a clock that began at the given time.
func (t *Timeout) For(since time.Duration) time.Duration { return max(t.Length, t.notBefore-since) }
