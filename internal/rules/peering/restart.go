package peering

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
)

// leastPatience is for a peer that is in reach. However short the stall timeout, a kubelet takes its time.
const leastPatience = time.Minute

// restart is one of a peer, as this node has witnessed it.
type restart struct {
	run      uint32 // that ends
	attempts []attempt
	timeout  time.Duration // the longest of its stalls'
	began    time.Duration // for a peer that fell silent while it asked, when it asked

	stage   stage
	since   time.Duration // when it entered that
	worked  bool          // the new run has been seen working
	overdue bool          // nobody waits for it any more, though it may yet prove the cure
}

// stage only moves forward, so that a peer which comes and goes cannot renew the others' patience.
type stage int

const (
	failing stage = iota // liveness, or draining
	away
	back
	proven // it has worked for a stall timeout, and is watched only for a relapse
)

// attempt is what a restart is for one of its stalls: the trial itself, or one that follows a cure.
type attempt struct {
	key     Key
	timeout time.Duration
	trial   Trial
	follows bool
}

func (r *restart) enter(now time.Duration, stage stage) {
	if stage > r.stage {
		r.stage, r.since = stage, now
	}
}

// down reports whether the peer is missing from the fleet's capacity.
func (r *restart) down() bool { return r != nil && !r.overdue && !r.worked }

// occupies reports whether the restart takes up a turn for a stall.
func (r *restart) occupies(key Key) bool {
	a, is := r.attempt(key)
	return is && !r.overdue && r.stage != proven && (!a.follows || !r.worked)
}

func (r *restart) attempt(key Key) (attempt, bool) {
	if r != nil {
		for _, a := range r.attempts {
			if a.key.same(key) {
				return a, true
			}
		}
	}
	return attempt{}, false
}

// relapsing reports whether the peer is back from a restart for a stall, and suspects it again.
func (p *peer) relapsing(key Key) bool {
	_, is := p.restart.attempt(key)
	return is && p.restart.stage >= back && !p.restart.overdue && p.has(key)
}

func (f *Fleet) patience(stage stage, timeout time.Duration) time.Duration {
	patience := cmp.Or(f.config.ReturnWithin, 3*timeout)
	if stage == away {
		return patience
	}
	return max(patience, 3*timeout, leastPatience)
}

// follow takes a peer's next digest, and sees in it the steps of a restart.
func (f *Fleet) follow(now time.Duration, p *peer, digest *Digest) {
	last := p.digest
	sameRun := digest.Run == last.Run
	if !sameRun || digest.Stretch != last.Stretch {
		p.working = rules.Never
	}
	p.digest = digest
	p.asked = keepWhile(digest.Flags.has(Asks), p.asked, now)
	p.working = keepWhile(digest.Flags.has(Working) && p.present(), p.working, now)

	if !sameRun && (last.Flags.has(Asks) || last.holds()) { // by hand, perhaps, which tells as much
		f.beginRestart(now, p, last)
	}
	if r := p.restart; r != nil && r.run != digest.Run {
		r.enter(now, back)
		r.worked = r.worked || digest.Flags.has(Working)
		f.judgeRelapse(now, p)
	}
	switch r := p.restart; {
	case digest.Flags.has(Takes) || digest.Flags.has(Asks) && digest.Flags.has(Leaving):
		f.beginRestart(now, p, digest)
	case r != nil && r.run == digest.Run && !digest.Flags.has(Asks|Leaving):
		f.conclude(now, r, calledOff)
		p.restart = nil
	}
}

// beginRestart works from the peer's own digest alone, so that every witness writes down the same trial.
func (f *Fleet) beginRestart(now time.Duration, p *peer, last *Digest) {
	if len(last.Stalls) == 0 || p.restart != nil && p.restart.run == last.Run {
		return
	}
	r := &restart{run: last.Run, began: min(now, p.asked), since: now}
	for _, s := range last.Stalls {
		a := attempt{s.Key, s.Timeout, s.Trial, s.Trial.Outcome == cured}
		if isUnderWay := s.Trial.Outcome == pending || s.Trial.Run == last.Run && s.Trial.Outcome > calledOff; !isUnderWay && !a.follows {
			a.trial = s.Trial.next(p.hash, last.Run)
		}
		r.attempts, r.timeout = append(r.attempts, a), max(r.timeout, s.Timeout)
	}
	f.watch(p, r)
	f.conclude(now, r, pending)
}

func (f *Fleet) watch(p *peer, r *restart) {
	p.restart = r
	if !slices.Contains(f.restarting, p) {
		f.restarting = append(f.restarting, p)
	}
}

// recogniseOwnRestart tells a node with no memory that it was the one to go first.
func (f *Fleet) recogniseOwnRestart(now time.Duration, s Stall) {
	if s.Trial.Node != f.self.hash || s.Trial.Run == f.config.Run || f.self.restart != nil && f.self.restart.run == f.config.Run {
		return
	}
	f.own.tried = true
	if s.Trial.Outcome == pending || s.Trial.Outcome == cured {
		attempts := []attempt{{key: s.Key, timeout: s.Timeout, trial: s.Trial}}
		if f.self.restart != nil {
			attempts = append(attempts, f.self.restart.attempts[:min(len(f.self.restart.attempts), maxStalls)]...)
		}
		f.watch(&f.self, &restart{run: s.Trial.Run, attempts: attempts, timeout: s.Timeout, began: now, stage: back, since: now})
	}
}

// conclude writes down a step of the trials that a restart is.
func (f *Fleet) conclude(now time.Duration, r *restart, outcome Outcome) {
	for _, a := range r.attempts {
		if !a.follows {
			f.learn(a.key, a.timeout, a.trial.ending(outcome), now)
		} else if outcome == notBack { // restarts may be doing harm, so the fleet goes back to one at a time
			f.learn(a.key, a.timeout, a.trial.next(a.trial.Node, a.trial.Run).ending(notBack), now)
		}
	}
}

// judgeRelapse ends the restart of a peer that is back, if it has stalled again. Until a trial is proven, any stall counts.
func (f *Fleet) judgeRelapse(now time.Duration, p *peer) {
	r := p.restart
	for _, a := range r.attempts {
		if again, _ := p.digest.stall(a.key); again.Holds || !a.follows && r.stage != proven && p.digest.holds() {
			f.learn(a.key, a.timeout, a.trial.ending(stalledAgain), now)
			p.restart = nil
		}
	}
}

// ageRestarts takes the steps that come with time alone.
func (f *Fleet) ageRestarts(now time.Duration) {
	f.restarting = slices.DeleteFunc(f.restarting, func(p *peer) bool {
		r := p.restart
		switch {
		case r == nil:
		case r.stage == back && f.lasted(now, p.working, r.timeout):
			r.enter(now, proven)
			r.overdue = false
			f.conclude(now, r, cured)
			f.news = true // for the deadline of the next stage
		case r.stage == proven || r.stage == back && r.worked && !slices.ContainsFunc(r.attempts, func(a attempt) bool { return !a.follows }):
			if f.lasted(now, r.since, (rules.GoodStretches-1)*r.timeout) {
				p.restart = nil
			}
		case !r.overdue && f.lasted(now, r.since, f.patience(r.stage, r.timeout)):
			r.overdue = true
			f.conclude(now, r, notBack)
		}
		return p.restart == nil
	})
}
