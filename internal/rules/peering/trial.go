package peering

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
)

// maxRecords bounds the stalls whose trials a node keeps. The oldest go.
const maxRecords = 64

// Trial is the restart of one node, to learn whether restarts cure a stall. Whoever sees a step of it writes that
// down, and of two accounts the greater stands. So all come to agree, in whatever order they hear of it.
type Trial struct {
	Round   uint16 // zero before the first
	Outcome Outcome
	Before  uint16 // how many in a row did not help, before this one
	Node    Hash
	Run     uint32 // that ended
}

// Outcome is how far a trial has come. Each can follow those before it.
type Outcome uint8

const (
	untried   Outcome = iota
	pending           // the node fails liveness, is away, or has yet to work for long enough
	calledOff         // the node is live again, with no restart
	notBack
	cured
	spent // it cured, and nobody has the stall any more, so it says nothing of the next time
	stalledAgain
)

func (t Trial) compare(other Trial) int {
	return cmp.Or(cmp.Compare(t.Round, other.Round), cmp.Compare(t.Outcome, other.Outcome),
		cmp.Compare(t.Before, other.Before), cmp.Compare(t.Run, other.Run), cmp.Compare(t.Node, other.Node))
}

func (t Trial) ending(outcome Outcome) Trial {
	t.Outcome = outcome
	return t
}

// failures counts the trials in a row that did not help, up to this one.
func (t Trial) failures() uint16 {
	switch t.Outcome {
	case cured, spent:
		return 0
	case notBack, stalledAgain:
		return t.Before + 1
	default:
		return t.Before
	}
}

func (t Trial) next(node Hash, run uint32) Trial {
	return Trial{Round: t.Round + 1, Outcome: pending, Before: t.failures(), Node: node, Run: run}
}

// pause is how long after its outcome the next may begin. A node that is not back says less of the stall than one
// that stalls again, and has been waited for already.
func (t Trial) pause(retryAfter time.Duration) time.Duration {
	doublings := int(t.Before)
	if t.Outcome == notBack {
		doublings--
	} else if t.Outcome != stalledAgain {
		return 0
	}
	if doublings < 0 {
		return 0
	}
	return rules.Doubled(retryAfter, doublings)
}

// record is the latest trial for one stall.
type record struct {
	key     Key
	timeout time.Duration
	trial   Trial
	since   time.Duration // when it came to its outcome
	quiet   time.Duration // since when nobody has had the stall, or Never
}

func (f *Fleet) record(key Key) *record {
	var found *record
	for _, r := range f.records {
		if r.key == key || found == nil && r.key.same(key) {
			found = r
		}
	}
	return found
}

// learn merges one account of a trial, and reports whether it was news.
func (f *Fleet) learn(key Key, timeout time.Duration, trial Trial, since time.Duration) bool {
	if trial.Outcome == untried {
		return false
	}
	r := f.record(key)
	if r == nil {
		r = &record{key: key, quiet: rules.Never}
		f.records = append(f.records[max(len(f.records)-maxRecords+1, 0):], r)
	}
	if trial.Round == r.trial.Round && trial.Outcome == r.trial.Outcome {
		r.since = min(r.since, since)
		since = r.since
	}
	isNews := trial.compare(r.trial) > 0
	if isNews {
		r.timeout, r.trial, r.since = timeout, trial, since
	}
	return isNews
}

// ageRecords ends what no witness has, and forgets the stalls that are over.
func (f *Fleet) ageRecords(now time.Duration) {
	f.records = slices.DeleteFunc(f.records, func(r *record) bool {
		// Only after every stage's patience, so that a witness always speaks first.
		if r.trial.Outcome == pending && f.reached(now, r.since+3*f.patience(failing, r.timeout)) {
			r.trial.Outcome, r.since = notBack, now
		}
		if f.self.has(r.key) || slices.ContainsFunc(f.peers, func(p *peer) bool { return p.has(r.key) }) {
			r.quiet = rules.Never
			return false
		}
		if r.trial.Outcome == cured {
			r.trial.Outcome = spent
		}
		r.quiet = min(r.quiet, now)
		return f.reached(now, r.quiet+rules.GoodStretches*r.timeout)
	})
}
