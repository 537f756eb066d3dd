package peering

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// own is the node's side of the rule.
type own struct {
	stallTimeout time.Duration
	tried        bool
	leaving      bool

	announced time.Duration // since when its digest has had a stall, or Never
	room      time.Duration // since when it has wanted a turn and seen one free, or Never
	situation situation     // of the last turn
	turn      rules.Turn
}

// situation is all of a [rules.Standing] that a turn rests on, beside the digest.
type situation struct {
	lead          ownStall // zero if none holds or is about to; it counts as holding if any does
	passes, fatal bool
	holdingSince  time.Duration
	stallTimeout  time.Duration
}

type ownStall struct {
	key                 Key
	holds, due          bool
	shared              bool // a peer has it, or restarts for it; only known if the node has several
	blame               int
	timeout, retryAfter time.Duration // the work's
	failures            uint16
}

// due reports whether a stall holds, or will within a third of its timeout if nothing changes. A node asks for its
// turn from then on, so that it has been heard by the time that it needs one.
func due(s rules.StallReport) bool {
	if s.Unclear() {
		return !s.Held && s.TrialIn <= s.Timeout/3
	}
	return s.Holds() || !s.Held && s.Checkpoints >= 2
}

// ownStalls lists what the digest tells, with the stall that decides the node's turn first. That is the likeliest
// cause of the others, so that a stall which only follows from a shared one restarts nobody out of turn.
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

// mayLead takes in a shared stall that is only due, since a cause may come to hold a tick after its symptom, as a
// dispatcher's stall does after that of its actors.
func (s ownStall) mayLead() bool { return s.holds || s.due && s.shared }

// describe gives the node's digest, with the flags of its turn as they were.
func (f *Fleet) describe(now time.Duration, s rules.Standing, stalls []ownStall) Digest {
	d := *f.self.digest
	if state := s.Life.State(); f.own.leaving || state == messages.Stopping || state == messages.Stopped {
		// A drain ends every stall and cures none, and the peers must know what the node is restarted for.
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

// say makes a digest the node's own, if it is news. The node witnesses itself as it does any peer.
func (f *Fleet) say(now time.Duration, d Digest) {
	if !d.sameNews(f.self.digest) {
		f.news = true
		f.own.announced = keepWhile(len(d.Stalls) > 0, f.own.announced, now)
		f.follow(now, &f.self, new(d))
	}
}

// Leave has the digest say from now on that the node goes on purpose.
func (f *Fleet) Leave(now time.Duration) {
	f.own.leaving = true
	f.say(now, f.describe(now, rules.Standing{}, nil))
}
