package peering

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
)

// own is the state that the rule keeps about this node.
type own struct {
	stallTimeout time.Duration
	tried        bool
	leaving      bool

	announced time.Duration // since when the node's digest has had a stall, or Never
	room      time.Duration // since when the node has wanted a turn and seen a free one, or Never
	situation situation     // what the last turn was decided on
	turn      rules.Turn
}

// situation is the part of a [rules.Standing] that decides a turn, and that is not in the digest.
type situation struct {
	lead          ownStall // the stall that decides the turn, or zero if none is due; holds is set if any stall holds
	passes, fatal bool
	holdingSince  time.Duration
	stallTimeout  time.Duration
}

type ownStall struct {
	key                 Key
	holds, due          bool
	shared              bool // a peer has the stall, or restarts for it; set only if the node has several stalls
	blame               int
	timeout, retryAfter time.Duration // the thresholds of the stalled work
	failures            uint16
}

// due reports whether a stall holds, or will hold within a third of its timeout if nothing changes. A node asks for its
// turn from then on, so that its peers have heard the request by the time that the stall holds.
func due(s rules.StallReport) bool {
	if s.Unclear() {
		return !s.Held && s.TrialIn <= s.Timeout/3
	}
	return s.Holds() || !s.Held && s.Checkpoints >= 2
}

// ownStalls lists the stalls for the digest. The first stall decides the node's turn, and is the likeliest cause of the
// others. A stall that only follows from a shared stall therefore restarts no node out of turn.
func (f *Fleet) ownStalls(s rules.Standing) (stalls []ownStall) {
	for _, r := range s.Stalls {
		if !r.Holds() && (!r.Suspected || r.Held) {
			continue
		}
		stall := ownStall{
			key: keyOf(r.ID()), holds: r.Holds(), due: due(r), blame: rules.Blame(r.Kind),
			timeout: min(r.Timeout, longest) + min(r.Slack, longest), retryAfter: cmp.Or(r.RetryAfter, s.RetryAfter),
		}
		if known := f.record(stall.key); known != nil {
			stall.failures = known.trial.failures()
		}
		stall.shared = len(s.Stalls) > 1 && slices.ContainsFunc(f.peers, func(p *peer) bool { return p.has(stall.key) || p.restart.occupies(stall.key) })
		stalls = append(stalls, stall)
	}
	slices.SortFunc(stalls, func(a, b ownStall) int {
		return cmp.Or(rules.TrueFirst(a.mayLead(), b.mayLead()), rules.TrueFirst(a.due, b.due), a.blame-b.blame, rules.TrueFirst(a.shared, b.shared),
			rules.TrueFirst(a.holds, b.holds), cmp.Compare(a.failures, b.failures), cmp.Compare(a.key.Work, b.key.Work))
	})
	return stalls[:min(len(stalls), maxStalls)]
}

// mayLead reports whether the stall may decide the node's turn. A shared stall may do so before it holds, because a
// cause can come to hold a tick after its symptom. For example, a dispatcher's stall holds just after the stall of its
// actors.
func (s ownStall) mayLead() bool { return s.holds || s.due && s.shared }

// describe builds the digest of the node. It leaves the flags Passes, Asks and Takes unchanged.
func (f *Fleet) describe(now time.Duration, s rules.Standing, stalls []ownStall) Digest {
	d := *f.self.digest
	if f.own.leaving || s.Life.Draining() {
		// A drain stops every stall's clock and cures nothing. The stalls stay in the digest, because the peers must
		// know what the node is restarted for.
		d.Flags = d.Flags.with(Leaving, true).with(Working, false)
		return d
	}
	working := s.Ready && !slices.ContainsFunc(s.Stalls, func(r rules.StallReport) bool { return r.Suspected })
	if working && !d.Flags.has(Working) {
		d.Stretch++
	}
	d.Flags = d.Flags.with(Working, working).with(Young, now < f.began+f.own.stallTimeout).with(Deaf, f.reach.deaf).
		with(Tried, len(stalls) > 0 && (f.own.tried || s.Remembers))
	d.Failing, d.Vouched, d.Stalls = f.stores.failing, f.stores.vouched, nil
	for _, stall := range stalls {
		told := Stall{Key: stall.key, Holds: stall.holds, Timeout: min(max(stall.timeout, f.own.stallTimeout), longest)}
		if r := f.record(stall.key); r != nil {
			told.Trial, told.Age = r.trial, now-r.since
		}
		d.Stalls = append(d.Stalls, told)
	}
	return d
}

// say adopts a digest as the node's own, if the digest has news. The node follows its own restart in the same way as a
// peer's.
func (f *Fleet) say(now time.Duration, d Digest) {
	if !d.sameNews(f.self.digest) {
		f.news = true
		f.own.announced = keepWhile(len(d.Stalls) > 0, f.own.announced, now)
		f.follow(now, &f.self, new(d))
	}
}

// Leave makes the digest say from now on that the node is leaving on purpose.
func (f *Fleet) Leave(now time.Duration) {
	f.own.leaving = true
	f.say(now, f.describe(now, rules.Standing{}, nil))
}
