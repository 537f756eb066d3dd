package checker

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/simulation/internal/model"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// calls are the host's own calls to one store.
type calls struct {
	run         // of them all together
	succeededAt time.Duration
	operations  []*operation
	underWay    []callUnderWay
	lastEndedAt time.Duration // of those that took a while
}

type callUnderWay struct {
	*model.Call
	began    time.Duration
	blocking bool
}

// run is calls that have failed with no success between them.
type run struct {
	failedAt time.Duration // and was surely recorded
	triedAt  time.Duration // and failed, even near a pause
	// It began no earlier than since, and no later than unbrokenSince.
	since, unbrokenSince time.Duration
	lasted               bool // it may have taken the store DOWN
	relapses             int  // at most so many that did were ended by a probe
}

func newRun() run {
	return run{failedAt: longAgo, triedAt: longAgo, since: never, unbrokenSince: never}
}

func (r *run) end() { r.since, r.unbrokenSince = never, never }

type operation struct {
	name           string
	retried        bool // it fails again each second
	run            run
	refusal, doubt errorSince
	doubts         int

	// Of its refusals: the latest that the runtime can trace to one piece of work, the latest that it
	// cannot, and whose the latest was.
	watchedAt, unwatchedAt time.Duration
	refusedTo              model.Work
}

// errorSince is an operation's latest error since it succeeded.
type errorSince struct{ at, mendedAt time.Duration }

func (c *Checker) mend(e *errorSince) {
	c.noteIf(&e.mendedAt, e.at != longAgo)
	e.at = longAgo
}

// stands is whether it does "for stallTimeout after it failed, or until it succeeds". A success is counted at
// the next tick.
func (c *Checker) stands(e errorSince, timeout time.Duration) doubt {
	return doubt{!c.aged(e.at, timeout+c.noticing()) || !c.aged(e.mendedAt, c.noticing()+1), !c.aged(e.at, timeout)}
}

func (o *operation) forget() {
	none := errorSince{longAgo, longAgo}
	*o = operation{name: o.name, retried: o.retried, run: newRun(), refusal: none, doubt: none, watchedAt: longAgo, unwatchedAt: longAgo}
}

func (c *calls) forget() {
	*c = calls{run: newRun(), succeededAt: longAgo, operations: c.operations, lastEndedAt: longAgo}
	for _, o := range c.operations {
		o.forget()
	}
}

func (c *calls) operation(name string) *operation {
	for _, o := range c.operations {
		if o.name == name {
			return o
		}
	}
	o := &operation{name: name}
	o.forget()
	c.operations = append(c.operations, o)
	return o
}

// retried reports whether the host goes on retrying an operation that the store refuses.
func (c *calls) retried() bool {
	return slices.ContainsFunc(c.operations, func(o *operation) bool { return o.retried })
}

func (s *store) began(call *model.Call) {
	if !s.present {
		return
	}
	s.calls.underWay = append(s.calls.underWay, callUnderWay{call, s.now, slices.Contains(s.spec.Blocking, call.Operation)})
	for _, w := range s.liveness.works {
		if w.name == call.By && w.in(scenario.InCall) {
			w.called |= s.bit
		}
	}
}

// hasCall reports whether one that is not meant to block began between two times, and has not ended.
func (s *store) hasCall(earliest, latest time.Duration) bool {
	return slices.ContainsFunc(s.calls.underWay, func(c callUnderWay) bool { return !c.blocking && earliest <= c.began && c.began <= latest })
}

// mayHaveCall allows for one whose end the runtime has not counted yet.
func (s *store) mayHaveCall(earliest time.Duration) bool {
	return s.hasCall(earliest, s.now-1) || !s.aged(s.calls.lastEndedAt, s.noticing()+1)
}

func (s *store) hasCallOf(w *work) bool {
	return slices.ContainsFunc(s.calls.underWay, func(c callUnderWay) bool { return c.By == w.name })
}

func (s *store) ended(call *model.Call, result scenario.Result) {
	i := slices.IndexFunc(s.calls.underWay, func(c callUnderWay) bool { return c.Call == call })
	if i < 0 {
		return // it was made to a store that has been removed
	}
	ended, o := s.calls.underWay[i], s.calls.operation(call.Operation)
	s.calls.underWay = slices.Delete(s.calls.underWay, i, i+1)
	s.noteIf(&s.calls.lastEndedAt, !ended.blocking && ended.began < s.now)
	switch result {
	case scenario.ResultOK, scenario.ResultConflict:
		s.succeeded(o)
	case scenario.ResultDoubtful:
		o.doubt.at, o.doubts = s.now, o.doubts+1
	case scenario.ResultNeedsRestart:
		s.restart.setBlocked(true)
		s.failed(o, call)
	case scenario.ResultCancelled, scenario.ResultTimeout:
		if !ended.blocking && (result == scenario.ResultTimeout || s.now-ended.began > time.Second) {
			s.failed(o, call)
		}
	default:
		s.failed(o, call)
	}
}

func (s *store) succeeded(o *operation) {
	s.mayHaveAnswered, s.hasAnswered, s.lost, s.troubleSince, s.calls.succeededAt = true, true, false, never, s.now
	for _, r := range [...]*run{&s.calls.run, &o.run} {
		s.countRelapse(r)
		r.end()
		r.lasted = false
	}
	s.mend(&o.refusal)
	s.mend(&o.doubt)
	o.doubts, o.watchedAt, o.unwatchedAt = 0, longAgo, longAgo
	s.outage.split()
	s.restart.setBlocked(false)
}

func (s *store) failed(o *operation, call *model.Call) {
	o.refusal.at, o.refusedTo = s.now, call.By
	s.noteIf(&o.watchedAt, call.Watched)
	s.noteIf(&o.unwatchedAt, !call.Watched)
	for _, r := range [...]*run{&s.calls.run, &o.run} {
		s.countRelapse(r)
		if r.triedAt = s.now; !s.nearPause() || s.pausedOften() {
			r.since = min(r.since, s.now)
			s.mayHaveFailed()
		}
		if !s.nearPause() {
			if s.aged(r.failedAt, s.options.SampleInterval) {
				r.unbrokenSince = s.now // a probe may have ended the run
			}
			r.unbrokenSince, r.failedAt = min(r.unbrokenSince, s.now), s.now
		}
		r.lasted = s.spans(r).may
	}
}

func (s *store) countRelapse(r *run) {
	if r.lasted && s.aged(r.failedAt, s.options.SampleInterval) {
		r.lasted, r.relapses = false, r.relapses+1
	}
}

// spans is whether "a run of failed calls spans storeDownAfter".
func (s *store) spans(r *run) doubt {
	o := &s.options
	return doubt{r.triedAt-r.since >= o.StoreDownAfter, r.failedAt-r.unbrokenSince >= o.StoreDownAfter && !s.aged(r.failedAt, o.SampleInterval)}
}

// endIfProbed ends a run once a probe surely has. "From the second such relapse on, the probe waits three
// times as long as the last time, up to 5m."
func (s *store) endIfProbed(r *run) {
	wait := s.options.SampleInterval
	for n := 2; n <= r.relapses && wait < longestBackOff; n++ {
		wait = min(3*wait, longestBackOff)
	}
	if s.now > s.answersBy()+wait {
		r.end()
	}
}
