package peering

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
)

// leastPatience is the least time that the fleet waits for a restarting peer that is still in reach. However short the
// stall timeout is, a kubelet needs time to act.
const leastPatience = time.Minute

// restart is the restart of one peer, as this node has witnessed it.
type restart struct {
	run      uint32 // the run of the process that the restart ends
	attempts []attempt
	timeout  time.Duration // the longest timeout among the peer's stalls
	began    time.Duration // when the peer asked for its turn, or else when the restart was seen

	stage   stage
	since   time.Duration // when the restart entered its stage
	worked  bool          // the new run has been seen working
	overdue bool          // nobody waits for the restart any more, though it may still prove to be a cure
}

// stage says how far a restart has come. It only moves forward, so that a peer which comes and goes cannot keep the
// others waiting for ever.
type stage int

const (
	failing stage = iota // the peer fails liveness, or drains
	away
	back
	proven // the peer has worked for a stall timeout, and is watched only for a relapse
)

// attempt is what a restart means for one of the peer's stalls. The restart is either the trial for that stall, or
// follows a trial that cured the stall.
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

// relapsing reports whether the peer is back from a restart for a stall, and suspects the same stall again.
func (p *peer) relapsing(key Key) bool {
	_, is := p.restart.attempt(key)
	return is && p.restart.stage >= back && !p.restart.overdue && p.has(key)
}

// patience returns how long the fleet waits for a restart to get through one stage.
func (f *Fleet) patience(stage stage, timeout time.Duration) time.Duration {
	patience := cmp.Or(f.config.ReturnWithin, 3*timeout)
	if stage == away {
		return patience
	}
	return max(patience, 3*timeout, leastPatience)
}

// follow takes a peer's next digest, and works out from it how far the peer's restart has come.
func (f *Fleet) follow(now time.Duration, p *peer, digest *Digest) {
	last := p.digest
	sameRun := digest.Run == last.Run
	if !sameRun || digest.Stretch != last.Stretch {
		p.working = rules.Never
	}
	p.digest = digest
	p.asked = keepWhile(digest.Flags.has(Asks), p.asked, now)
	p.working = keepWhile(digest.Flags.has(Working) && p.present(), p.working, now)

	if !sameRun && (last.Flags.has(Asks) || last.holds()) { // an operator may have restarted the peer, which is as good a trial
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

// beginRestart starts to follow a peer's restart. It uses only the peer's own digest, so that every witness records the
// same trial.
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

// recogniseOwnRestart handles a peer's news that an earlier run of this node was the trial for a stall. A node with no
// post-mortem folder cannot know that in any other way.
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

// conclude records an outcome for each stall for which the restart is the trial.
func (f *Fleet) conclude(now time.Duration, r *restart, outcome TrialOutcome) {
	for _, a := range r.attempts {
		if !a.follows {
			f.learn(a.key, a.timeout, a.trial.ending(outcome), now)
		} else if outcome == notBack { // restarts may be doing harm, so the fleet goes back to one at a time
			f.learn(a.key, a.timeout, a.trial.next(a.trial.Node, a.trial.Run).ending(notBack), now)
		}
	}
}

// judgeRelapse ends the restart of a peer that is back, if the peer has stalled again. Until a trial is proven, any
// stall counts as a relapse.
func (f *Fleet) judgeRelapse(now time.Duration, p *peer) {
	r := p.restart
	for _, a := range r.attempts {
		if again, _ := p.digest.stall(a.key); again.Holds || !a.follows && r.stage != proven && p.digest.holds() {
			f.learn(a.key, a.timeout, a.trial.ending(stalledAgain), now)
			p.restart = nil
		}
	}
}

// ageRestarts moves the restarts on to the stages that come with time alone.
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
