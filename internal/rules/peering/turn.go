package peering

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
)

// longestNotice gives a message time to reach a thousand nodes by gossip, and their answers time to come back.
const longestNotice = 15 * time.Second

// Notice returns how long a node asks for a turn before it takes the turn. If several nodes ask together, the last of
// them has heard all the others by then. The notice fits into the last third of a stall's timeout, so it delays no
// restart.
func Notice(stallTimeout time.Duration) time.Duration { return min(stallTimeout/3, longestNotice) }

// Turn implements [rules.Peers]. It looks at the peers only if there is news, or a deadline has come.
func (f *Fleet) Turn(now rules.Stamp, s rules.Standing) rules.Turn {
	f.own.stallTimeout = min(s.StallTimeout, longest)
	// The node's new digest can change what the node knows, as when it takes its turn or finds that it has stalled
	// again. So the rule runs until nothing changes.
	for again := true; again; {
		stalls := f.ownStalls(s)
		f.say(now.At, f.describe(now.At, s, stalls))
		present := situation{passes: s.Passes, fatal: s.Life.Has(rules.Failed), holdingSince: s.HoldingSince, stallTimeout: s.StallTimeout}
		if len(stalls) > 0 && stalls[0].due {
			present.lead = stalls[0]
			present.lead.holds = slices.ContainsFunc(s.Stalls, func(r rules.StallReport) bool { return r.Holds() })
		}
		again = f.news || now.At >= f.deadline || present != f.own.situation
		if again {
			f.news, f.deadline, f.own.situation = false, rules.Never, present
			f.step(now, present)
			f.own.turn.Deadline = f.deadline
		}
	}
	return f.own.turn
}

func (f *Fleet) step(now rules.Stamp, s situation) {
	f.reached(now.At, f.began+f.own.stallTimeout) // sets a deadline for when the node is no longer young
	f.replaceAbsent(now.At)
	f.ageRestarts(now.At)
	f.ageRecords(now.At)
	d := *f.self.digest
	if d.Flags.has(Leaving) {
		f.own.turn = rules.Turn{}
		return
	}
	var wants Flags
	if s.lead.due {
		q := f.lineUp(now.At, s.lead)
		var mayGo bool
		wants, mayGo = f.decide(now.At, s, q)
		f.own.turn = f.explain(now, q, mayGo)
	} else {
		// A stall may come to hold before the next turn, and a report may read this answer in between.
		f.own.room, f.own.turn = rules.Never, f.unheard(len(f.peers) > 0)
	}
	switch {
	case len(d.Stalls) > 0 && s.fatal:
		wants = Takes
	case len(d.Stalls) > 0 && s.passes:
		wants = Passes
	}
	d.Flags = d.Flags&^(Passes|Asks|Takes) | wants
	f.say(now.At, d)
}

// lineUp describes the nodes that wait to restart for one of this node's stalls.
type lineUp struct {
	inReach int
	sharers int // the peers in reach that have the stall, or suspect it
	ahead   int // how many of those peers should ask before this node does
	next    *peer

	restarting, asking []*peer
	askingAhead        int
	relapsing          *peer

	trial     Trial
	failure   Trial         // the latest trial that is known not to have cured the stall
	nextTrial time.Duration // no node asks for a turn before this time
	turns     int           // how many nodes may restart at once
}

func (f *Fleet) lineUp(now time.Duration, lead ownStall) (q lineUp) {
	size := 1
	for _, p := range f.peers {
		if p.present() {
			q.inReach++
		}
		// A young newcomer is not counted. It may be the successor of a peer that has not been noticed as missing yet.
		if p.present() && (p.restart != nil || !p.digest.Flags.has(Young)) || p.restart.down() {
			size++
		}
		shares := p.has(lead.key)
		if shares {
			q.sharers++
		}
		if p.restart.occupies(lead.key) {
			q.restarting = append(q.restarting, p)
			continue
		}
		if !shares {
			continue
		}
		theirs, _ := p.digest.stall(lead.key)
		if p.relapsing(lead.key) {
			q.relapsing = p
		}
		switch flags := p.digest.Flags; {
		case flags.has(Asks) && !f.lasted(now, p.asked, f.patience(failing, theirs.Timeout)):
			q.asking = append(q.asking, p)
			if p.before(&f.self) {
				q.askingAhead++
			}
		case flags.has(Passes | Asks | Takes):
		case theirs.Holds && !lead.holds || theirs.Holds == lead.holds && p.before(&f.self):
			q.ahead++
			if q.next == nil || p.before(q.next) {
				q.next = p
			}
		}
	}
	// A trial applies only while the stall is shared. If this node alone has the stall, the node's own memory decides.
	if r := f.record(lead.key); r != nil && (q.sharers > 0 || len(q.restarting) > 0) {
		q.trial, q.failure, q.nextTrial = r.trial, r.failure, r.since+r.trial.pause(lead.retryAfter)
		if f.self.relapsing(lead.key) {
			q.relapsing = &f.self
		}
	}
	q.turns = 1
	if q.trial.Outcome == cured {
		q.turns = max(size/4, 1)
	}
	return q
}

func (p *peer) before(other *peer) bool {
	order := p.digest.Compare(other.digest)
	return order < 0 || order == 0 && p.name < other.name
}

// decide returns the flag that the node shows its peers, and whether a stall that holds may fail liveness.
func (f *Fleet) decide(now time.Duration, s situation, q lineUp) (wants Flags, mayGo bool) {
	// Work may have a short timeout of its own. The notice must not delay its restart when no peer shares the stall.
	notice := min(Notice(f.own.stallTimeout), max(s.lead.timeout/3, time.Second))
	closed := q.trial.Outcome == pending || q.relapsing != nil || !f.reached(now, q.nextTrial)
	free := q.turns - len(q.restarting)
	room := free - len(q.asking)
	f.own.room = keepWhile(!closed && !s.passes && room > 0, f.own.room, now)

	// The further back a node is in the order, the longer it leaves a free turn to the nodes ahead. It does not wait
	// for ever, because those nodes may never ask.
	if f.self.digest.Flags.has(Asks) && !closed && q.askingAhead < free ||
		f.own.room != rules.Never && f.reached(now, f.own.room+notice*time.Duration(bits.Len(uint(q.ahead/room)))) {
		wants = Asks
	}
	switch {
	case f.self.digest.Flags.has(Takes): // a turn is never taken back, or the kubelet would never see enough failed probes
		mayGo = s.lead.holds
	case f.lasted(now, s.holdingSince, f.maxDelay()):
		mayGo = true
	case q.sharers == 0 && len(q.restarting) == 0:
		mayGo = q.inReach == 0 || f.lasted(now, f.own.announced, notice)
	default:
		mayGo = wants == Asks && room > 0 && f.lasted(now, f.self.asked, notice)
	}
	if mayGo && s.lead.holds {
		wants = Takes
	}
	return wants, mayGo
}

// maxDelay returns the time after which the node restarts whatever its peers say. The nodes spread out over the last
// quarter of the configured delay. Otherwise a fleet that stalled together would restart together after all.
func (f *Fleet) maxDelay() time.Duration {
	delay := cmp.Or(f.config.MaxDelay, DefaultMaxDelay)
	return delay - time.Duration(float64(delay/4)*float64(f.config.Run)/math.MaxUint32)
}
