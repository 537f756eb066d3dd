package rules

import (
	"math"
	"time"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// checkpoints is how many checks in a row must find no excuse for work that stands still. The stall holds once the last
// check has passed.
const checkpoints = 3

// StallLimits are the thresholds of one source of work.
type StallLimits struct {
	Timeout, Tick time.Duration
	TrialAfter    time.Duration // includes the time that this node adds; Never if trials are off
	RetryAfter    time.Duration // the first wait after a restart that did not help, without the time that this node adds
}

// TrialAfter returns how long a node lets work stay unclear. Each node adds up to 100% to the base, by a hash of its
// id, so that a fleet does not restart at once. A base of zero means five times the timeout.
func TrialAfter(node string, base, timeout time.Duration) time.Duration {
	return withShare(node, trialBase(base, timeout))
}

func trialBase(option, timeout time.Duration) time.Duration {
	if option == 0 {
		return times(timeout, 5)
	}
	return max(option, timeout)
}

func withShare(node string, wait time.Duration) time.Duration {
	return times(wait, 1+float64(Weight(node, 0))/math.MaxUint64)
}

// times multiplies a length of time. It returns Never if the product overflows.
func times(length time.Duration, factor float64) time.Duration {
	if product := float64(length) * factor; product < float64(Never) {
		return time.Duration(product)
	}
	return Never
}

// Stall measures one source of work, such as a pool or a kind of actor. Each piece of work that does not move has a
// clock, and all the clocks share their rounds of probes. The type S identifies a store.
//
// A clock stops at a checkpoint after each third of the timeout. The caller then probes the stores (see
// [Stall.BeginRound]). Once all the stores have answered, [Stall.Decide] looks at what the work waits for.
type Stall[S comparable] struct {
	StallLimits

	clocks []stallClock // sorted by the time since which their work has been still
	spare  []stallClock // so that Track, which runs every tick, allocates nothing
	round  round[S]
	ended  LongestStill // the longest standstills that have ended since the last TakeEnded
}

// Track moves the clocks to now. The argument still lists the times since which some work has not moved, in ascending
// order and without repeats. A clock whose time is no longer listed is dropped.
func (s *Stall[S]) Track(now time.Duration, still []time.Duration) {
	old, kept := s.clocks, s.spare[:0]
	for _, since := range still {
		for len(old) > 0 && old[0].since < since {
			s.end(now, &old[0])
			old = old[1:]
		}
		clock := stallClock{since: since, resumed: since, trialFrom: since, trialAt: later(since, s.TrialAfter)}
		if len(old) > 0 && old[0].since == since {
			clock, old = old[0], old[1:]
		}
		if next := clock.nextCheckpoint(s.Timeout); now >= next {
			clock.standing = at(next)
		}
		kept = append(kept, clock)
	}
	for i := range old {
		s.end(now, &old[i])
	}
	s.clocks, s.spare = kept, s.clocks
	if !s.some(func(c *stallClock) bool { return c.inRound }) {
		s.round.cancel()
	}
}

// end records how long a clock ran, for the advice, unless a store was to blame. It ignores clocks younger than two
// ticks, because healthy work that moves at every tick gets a new clock each time.
func (s *Stall[S]) end(now time.Duration, c *stallClock) {
	switch age := c.ageAt(now); {
	case age < 2*s.Tick || c.hadOutage || c.wasExcused:
	case c.trial || c.finding.Kind == messages.FindingUnclear:
		s.ended.Unclear = max(s.ended.Unclear, age)
	default:
		s.ended.Plain = max(s.ended.Plain, age)
	}
}

// TakeEnded returns the longest standstills that have ended since the last call.
func (s *Stall[S]) TakeEnded() LongestStill {
	ended := s.ended
	s.ended = LongestStill{}
	return ended
}

func (s *Stall[S]) some(matches func(*stallClock) bool) bool {
	for i := range s.clocks {
		if matches(&s.clocks[i]) {
			return true
		}
	}
	return false
}

// Lasting reports whether some work has been still for so long that the state of its stores matters.
func (s *Stall[S]) Lasting(now time.Duration) bool {
	return len(s.clocks) > 0 && now-s.clocks[0].since >= min(2*s.Tick, s.Timeout/checkpoints)
}

// NoteOutages takes whether some store that the work waits on is failing. Outages that overlap count as one outage.
func (s *Stall[S]) NoteOutages(now time.Duration, away bool) {
	for i := range s.clocks {
		s.clocks[i].noteOutage(now, away)
	}
}

func wantsProbes(c *stallClock) bool { return c.standing.set && !c.probed.set }

// WantsRound reports whether the stores must be probed now. The argument is the number of samples taken so far.
func (s *Stall[S]) WantsRound(samples uint64) bool {
	return s.round.canBegin(samples) && s.some(wantsProbes)
}

// BeginRound notes that each of these stores is being asked for a fresh probe, and returns the id
// that their answers must carry.
func (s *Stall[S]) BeginRound(now time.Duration, stores []S) (id uint64) {
	if !s.round.confirming {
		for i := range s.clocks {
			s.clocks[i].inRound = wantsProbes(&s.clocks[i])
		}
	}
	s.round.begin(now, stores)
	s.settle(now)
	return s.round.id
}

// Answer records one store's answer to a round. An answer to an earlier round is ignored.
func (s *Stall[S]) Answer(now time.Duration, samples, id uint64, store S, ok bool) {
	awaited := s.round.answer(samples, id, store, ok)
	if awaited {
		s.settle(now)
	}
}

func (s *Stall[S]) settle(now time.Duration) {
	passed := s.round.conclude(now, s.Tick)
	if !passed {
		return
	}
	for i := range s.clocks {
		switch c := &s.clocks[i]; {
		case !c.inRound:
		case c.zeroed:
			c.inRound, c.zeroed, c.standing, c.resumed = false, false, moment{}, now
			c.trialFrom, c.trialAt = now, later(now, s.TrialAfter)
		default:
			c.inRound, c.probed = false, at(now)
		}
	}
}

// Finder says what the work of one clock waits for. The time since identifies the clock. The evidence must be no older
// than notBefore, and ok is false if there is no such evidence yet.
type Finder func(since, notBefore time.Duration) (found waitgraph.Finding, ok bool)

// Decide takes a finding for each clock whose stores have all answered. The clock goes on from its checkpoint, unless
// the finding shows that the work still waits for a store. Decide also reconsiders the stalls that hold.
func (s *Stall[S]) Decide(now time.Duration, find Finder) {
	for i := range s.clocks {
		switch c := &s.clocks[i]; {
		case c.holds:
			if found, ok := find(c.since, c.decided+1); ok {
				c.reconsider(now, found)
			}
		case c.probed.set:
			s.decide(now, c, find)
		}
	}
}

func (s *Stall[S]) decide(now time.Duration, c *stallClock, find Finder) {
	found, ok := find(c.since, c.probed.at-2*s.Tick)
	switch {
	case !ok && (c.excused || now < s.lookEnds(c)):
	case !ok:
		c.pass(now, s.StallLimits, waitgraph.Missing("its stack has not been read in time"))
	case found.Kind == messages.FindingOutside:
		c.finding, c.excused, c.wasExcused = found, true, true
	case c.excused:
		c.excused, c.probed = false, moment{} // the excuse has ended, but the last round of probes is stale by now
	default:
		c.pass(now, s.StallLimits, found)
	}
}

// lookEnds returns when a clock stops waiting for the stacks to be read.
func (s *Stall[S]) lookEnds(c *stallClock) time.Duration {
	return later(c.probed.at, s.Timeout/checkpoints)
}

// AwaitsLook reports whether some clock is waiting only for a fresh reading of the stacks.
func (s *Stall[S]) AwaitsLook() bool {
	return s.some(func(c *stallClock) bool { return c.probed.set && !c.excused })
}

// Verging reports whether some work may fail liveness within two checkpoints. The stacks are then recorded without a
// break, so that a timer which wakes the work only now and then is not missed.
func (s *Stall[S]) Verging(now time.Duration) bool {
	return s.some(func(c *stallClock) bool {
		nearTrial := c.finding.Kind == messages.FindingUnclear && !c.finding.Missing && c.trialAt-now <= s.Timeout-s.Timeout/checkpoints
		return !c.holds && !c.standing.aged(now, 2*s.Tick+1) && (nearTrial || c.finding.Kind == messages.FindingInside)
	})
}

// AwaitsStores reports whether a failed probe is stopping every clock. Reading the stacks would then decide nothing.
func (s *Stall[S]) AwaitsStores() bool {
	return len(s.round.failed) > 0 && !s.some(func(c *stallClock) bool { return c.holds || c.probed.set })
}

// Deadline returns the time of the next checkpoint, or the end of the wait for the stacks. A clock that becomes held
// needs no deadline, because the next tick notices it.
func (s *Stall[S]) Deadline() time.Duration {
	deadline := Never
	for i := range s.clocks {
		c := &s.clocks[i]
		deadline = min(deadline, c.nextCheckpoint(s.Timeout))
		if c.probed.set && !c.excused {
			deadline = min(deadline, s.lookEnds(c))
		}
	}
	return deadline
}
