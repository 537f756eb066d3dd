package rules

import (
	"math"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// checkpoints is how many in a row must find nothing to excuse the work. Passing the last is the stall.
const checkpoints = 3

// StallLimits are the thresholds of one source of work.
type StallLimits struct {
	Timeout, Tick time.Duration
	TrialAfter    time.Duration // this node's, or Never
	RetryAfter    time.Duration // the first wait after a restart that did not help, before this node's share
}

// TrialAfter is how long a node lets work stay unclear. Each adds a share of its own, so that a fleet
// does not try at once. A base of zero is five times the timeout.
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

// times multiplies without overflow.
func times(length time.Duration, factor float64) time.Duration {
	if product := float64(length) * factor; product < float64(Never) {
		return time.Duration(product)
	}
	return Never
}

// Stall measures one source of work, such as a pool or a kind of actor. Each piece of it that does not
// move has a clock, and all the clocks share their rounds of probes and their looks. S identifies a store.
//
// At a checkpoint the caller probes the stores ([Stall.BeginRound]), then looks at the work
// ([Stall.TakeLook]), and then [Stall.Decide] says what it waits for.
type Stall[S comparable] struct {
	StallLimits
	Work Work

	clocks []stallClock // by the time since which their work has been still
	spare  []stallClock // so that Track, which runs every tick, allocates nothing
	round  round[S]
	ended  Standstills // since the last TakeEnded
}

// Track moves the clocks to now. still lists, in ascending order and without repeats, the times since
// which some work has not moved. A clock whose time is no longer listed is zeroed.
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

// end notes how long a clock ran, unless a store was to blame. Work that moves at every tick has a clock for each.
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
func (s *Stall[S]) TakeEnded() Standstills {
	ended := s.ended
	s.ended = Standstills{}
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

// Lasting reports whether some work has been still for long enough that its stores' news matters.
func (s *Stall[S]) Lasting(now time.Duration) bool {
	return len(s.clocks) > 0 && now-s.clocks[0].since >= min(2*s.Tick, s.Timeout/checkpoints)
}

// NoteOutages takes the news of the stores that the work waits on. Outages that overlap are one.
func (s *Stall[S]) NoteOutages(now time.Duration, stores []*StoreFacts) {
	away := slices.ContainsFunc(stores, func(store *StoreFacts) bool { return store.outage })
	for i := range s.clocks {
		s.clocks[i].noteOutage(now, away)
	}
}

func wantsProbes(c *stallClock) bool { return c.standing.set && !c.probed.set }

// WantsRound reports whether the stores must be probed now. samples is how many have been taken.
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

// Answer records one store's answer to a round. One to an earlier round is ignored.
func (s *Stall[S]) Answer(now time.Duration, samples, id uint64, store S, ok bool) {
	if s.round.answer(samples, id, store, ok) {
		s.settle(now)
	}
}

func (s *Stall[S]) settle(now time.Duration) {
	if !s.round.conclude(now, s.Tick) {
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

// TakeLook lists, by their times, the clocks whose work must be looked at now. The caller answers for
// each with [Stall.Seen], when it can. Work that is held by a failed probe needs no look.
func (s *Stall[S]) TakeLook(now time.Duration) (clocks []time.Duration) {
	if !s.some(func(c *stallClock) bool {
		return c.probed.set && (!c.asked.within(now, s.Timeout/checkpoints) || c.asked.at < c.standing.at)
	}) {
		return nil
	}
	for i := range s.clocks {
		if c := &s.clocks[i]; c.suspected(now, s.Timeout) { // even between its checkpoints, since others may wait for it
			c.asked, clocks = at(now), append(clocks, c.since)
		}
	}
	return clocks
}

// Seen records a look at the work of one clock. With no sights, those of an earlier look stand. traced
// says that its goroutines are known, and that [Stall.Called] will be told of their calls.
func (s *Stall[S]) Seen(now, since time.Duration, sights []Sight, traced bool) {
	c := s.clock(since)
	if c == nil {
		return
	}
	if c.seen = at(now); len(sights) > 0 {
		c.sights, c.calls.traced = sights, traced
		c.wasOutward = c.wasOutward || slices.ContainsFunc(sights, func(sight Sight) bool { return sight.Wait.Outward() })
	}
}

// Called records when the work of one clock last made a call that succeeded, and one that was refused.
// Either may be Never.
func (s *Stall[S]) Called(since, succeeded, refused time.Duration) {
	if c := s.clock(since); c != nil {
		c.calls.latest.advanceTo(succeeded)
		c.calls.refused.advanceTo(refused)
	}
}

func (s *Stall[S]) clock(since time.Duration) *stallClock {
	if i := slices.IndexFunc(s.clocks, func(c stallClock) bool { return c.since == since }); i >= 0 {
		return &s.clocks[i]
	}
	return nil
}

// WantsDecision reports whether [Stall.Decide] has anything to do.
func (s *Stall[S]) WantsDecision() bool {
	return s.some(func(c *stallClock) bool { return c.probed.set })
}

// Decide finds out what the work at each checkpoint waits for, and lets its clock go on unless that is outside.
func (s *Stall[S]) Decide(now time.Duration, around Surroundings) {
	mate := s.some(func(c *stallClock) bool {
		return slices.ContainsFunc(c.sights, func(sight Sight) bool { return s.findOne(now, c, sight, around, false).Excuses() })
	})
	for i := range s.clocks {
		c := &s.clocks[i]
		if !c.probed.set || !c.excused && now < s.lookEnds(c) {
			continue
		}
		switch found := s.find(now, c, around, mate); {
		case found.Kind == messages.FindingOutside:
			c.finding, c.excused, c.wasExcused = found, true, true
		case c.excused:
			c.excused, c.probed = false, moment{} // its round is stale by now
		default:
			c.pass(now, s.Tick, found)
		}
	}
}

// lookEnds is when a clock stops waiting for its look. Only at a checkpoint that can end in a stall
// does that wait delay anything, so only there is it short.
func (s *Stall[S]) lookEnds(c *stallClock) time.Duration {
	switch {
	case c.asked.set && c.asked.at >= c.standing.at && c.seen.set && c.seen.at >= c.asked.at:
		return c.probed.at
	case c.unexcused == checkpoints-1 || c.probed.at >= c.trialAt:
		return c.probed.at + 2*s.Tick
	default:
		return later(c.probed.at, s.Timeout/checkpoints)
	}
}

// find gives a clock the gravest finding among the pieces of work that share it.
func (s *Stall[S]) find(now time.Duration, c *stallClock, around Surroundings, mate bool) (gravest Finding) {
	if len(c.sights) == 0 {
		return s.findOne(now, c, Sight{}, around, mate)
	}
	for _, sight := range c.sights {
		if found := s.findOne(now, c, sight, around, mate); found.graverThan(gravest) {
			gravest, gravest.Place, gravest.Queued = found, sight.lastingPlace(), sight.Wait == OnWorker
		}
	}
	return gravest
}

func (s *Stall[S]) findOne(now time.Duration, c *stallClock, sight Sight, around Surroundings, mate bool) Finding {
	found := standstill{around, s.Work, sight, c.calls, mate, now, c.since, s.Timeout, s.Tick}.find()
	dozes := sight.Wait == Sleeping || sight.Wait == OnChannel && sight.MayWake
	if (found.Kind == messages.FindingInside || found.Borrowed) && dozes && c.wasOutward {
		// Most looks at a loop that backs off find it asleep, or in a select on a timer and its context.
		return Finding{Kind: messages.FindingUnclear, Fact: sight.String() + ", between waits on the network or a disk"}
	}
	// Only since the first look that found it inside: it may well have run until just before a deadlock.
	if found.Kind == messages.FindingInside && sight.RanWithin > 0 && sight.RanWithin <= time.Duration(c.unexcused)*(s.Timeout/checkpoints) {
		return Finding{Kind: messages.FindingUnclear, Fact: sight.String() + ", and keeps waking", Borrowed: true} // it excuses no other run
	}
	return found
}

// Deadline is the next checkpoint, or the end of the wait for a look. That a clock is held is noticed at a tick.
func (s *Stall[S]) Deadline() time.Duration {
	deadline := Never
	for i := range s.clocks {
		c := &s.clocks[i]
		if deadline = min(deadline, c.nextCheckpoint(s.Timeout)); c.probed.set && !c.excused {
			deadline = min(deadline, s.lookEnds(c))
		}
	}
	return deadline
}
