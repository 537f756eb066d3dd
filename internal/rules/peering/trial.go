package peering

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
)

// maxRecords bounds the stalls whose trials a node keeps. The oldest records are dropped.
const maxRecords = 64

// Trial is the restart of one node, to learn whether restarts cure a stall. Each node that sees a step of the trial
// records the step. When two records differ, the one that has come further wins. So all nodes come to agree, in
// whatever order they hear the news.
type Trial struct {
	Round   uint16 // the number of the trial; zero before the first trial
	Outcome TrialOutcome
	Before  uint16 // how many trials in a row did not help, before this trial
	Node    Hash
	Run     uint32 // the run of the process that the restart ended
}

// TrialOutcome says how far a trial has come. A greater outcome can follow any smaller one.
type TrialOutcome uint8

const (
	untried   TrialOutcome = iota
	pending                // the node fails liveness, is away, or has yet to work for long enough
	calledOff              // the node is live again, with no restart
	notBack
	cured
	spent // the trial cured the stall, and no node has it now; the next stall needs a new trial
	stalledAgain
)

func (t Trial) compare(other Trial) int {
	return cmp.Or(cmp.Compare(t.Round, other.Round), cmp.Compare(t.Outcome, other.Outcome),
		cmp.Compare(t.Before, other.Before), cmp.Compare(t.Run, other.Run), cmp.Compare(t.Node, other.Node))
}

func (t Trial) ending(outcome TrialOutcome) Trial {
	t.Outcome = outcome
	return t
}

// failures counts the trials in a row that did not help, including this trial.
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

// pause returns how long after this trial's outcome the next trial may begin. The pause is one doubling shorter for a
// node that did not come back than for a node that stalled again. A missing node says less about the stall, and the
// fleet has already waited for it.
func (t Trial) pause(retryAfter time.Duration) time.Duration {
	switch {
	case t.Outcome == stalledAgain:
		return rules.Doubled(retryAfter, int(t.Before))
	case t.Outcome == notBack && t.Before > 0:
		return rules.Doubled(retryAfter, int(t.Before)-1)
	default:
		return 0
	}
}

// record is the latest trial for one stall.
type record struct {
	key     Key
	timeout time.Duration
	trial   Trial
	failure Trial         // the latest trial that is known not to have cured the stall
	since   time.Duration // when the trial reached its outcome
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

// learn merges one report of a trial into the stall's record. It returns whether the report was news.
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
		r.timeout, r.since = timeout, since
		r.take(trial)
	}
	return isNews
}

func (r *record) take(trial Trial) {
	r.trial = trial
	if trial.Outcome == notBack || trial.Outcome == stalledAgain {
		r.failure = trial
	}
}

// ageRecords ends the trials whose end no node has witnessed, and forgets the stalls that are over.
func (f *Fleet) ageRecords(now time.Duration) {
	f.records = slices.DeleteFunc(f.records, func(r *record) bool {
		// The wait covers the patience of all three stages, so that a witness of the restart always reports first.
		if r.trial.Outcome == pending && f.reached(now, r.since+3*f.patience(failing, r.timeout)) {
			r.take(r.trial.ending(notBack))
			r.since = now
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
