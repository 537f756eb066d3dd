package checker

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// cause is what the runtime may and must make of why some work stands still, probes aside.
type cause struct {
	outside, unclear doubt
	ownUnclear       bool // it must be unclear, and not only because other work is

	// When each may last have been so.
	heldAt, outsideAt, unclearAt time.Duration

	heldBy    *store // that has surely held it, without a break
	heldSince time.Duration
	heldFor   time.Duration // at least, in all

	changedAt  time.Duration // where it waits
	lookedAt   time.Duration // by then it has surely been seen there, or never
	caughtOut  bool          // surely seen on the network between two sleeps
	wasOutward bool          // perhaps seen to wait beyond the process
	lends      bool          // its own finding may have been outside or unclear
	twinned    bool          // it may share its clock with another of its kind
	masked     bool          // and only that other can be seen
}

// doubt is whether something may be so, and whether it must.
type doubt struct{ may, must bool }

func (d *doubt) or(other doubt) { d.may, d.must = d.may || other.may, d.must || other.must }

func newCause() cause {
	return cause{heldAt: longAgo, outsideAt: longAgo, unclearAt: longAgo, heldSince: never, changedAt: longAgo, lookedAt: never}
}

// place is where stacks show the work to wait. Commands have none.
func (w *work) place() scenario.Place {
	if w.kind == messages.StallKernel {
		return ""
	}
	return w.wait.Place
}

func (w *work) in(places ...scenario.Place) bool { return slices.Contains(places, w.place()) }

func (w *work) outward() bool { return w.in(scenario.OnNetwork, scenario.OnDisk, scenario.InCall) }

// onOtherWork is for a wait that some other goroutine must end.
func (w *work) onOtherWork() bool {
	return w.in(scenario.OnLock, scenario.OnChannel, scenario.OnReply, scenario.OnConnection)
}

// mayBeInCall is for the waits in which a call that is under way can count as the work's.
func (w *work) mayBeInCall() bool {
	return w.in("", scenario.InCall, scenario.OnNetwork, scenario.Redialling, scenario.OnChannel, scenario.OnConnection)
}

func (w *work) changed() {
	w.changedAt, w.lookedAt, w.caughtOut, w.latest.looked = w.now, never, false, stallClock{0, w.now}
}

func (w *work) looked() {
	w.lookedAt = w.now
	w.caughtOut = w.in(scenario.Redialling) && w.monotonic-w.waitBegan < w.wait.Latency
}

// stale is the longest that a look can be used for: "a finding stands until a later capture changes it".
func (w *work) stale() time.Duration { return w.third() + 2*w.noticing() }

// vague is when the runtime may be judging by a wait that is not this work's now.
func (w *work) vague() bool {
	return w.masked || w.liveness.dispatcher.runs(w) || !w.aged(w.changedAt, w.stale())
}

// mayHaveDeadlocked is for "work that was on the network and is then seen on a lock".
func (w *work) mayHaveDeadlocked() bool { return w.wasOutward && (w.in(scenario.OnLock) || w.vague()) }

func (w *work) reviewCause() {
	if w.kind == messages.StallRuntime || w.kind == messages.StallRestart {
		return
	}
	w.meetMates()
	w.wasOutward = w.wasOutward || w.outward() || w.in(scenario.Redialling) || w.vague()
	w.outside.may = w.mayBeOutside()
	w.noteIf(&w.outsideAt, w.outside.may)
	mayBeOwn := w.mayBeUnclear()
	w.unclear.may = mayBeOwn || w.mayBorrow()
	w.noteIf(&w.unclearAt, w.unclear.may)
	w.lends = w.lends || mayBeOwn || w.outside.may
	w.noteIf(&w.lentAt, w.lends)

	excusing := w.mustBeOutside()
	w.outside.must = excusing != nil
	w.ownUnclear = !w.vague() && !w.mayBeConfirmedInside() && w.mustBeUnclear()
	w.unclear.must = w.ownUnclear || w.mustBorrow()
	w.reviewHold(excusing)
}

// meetMates finds the others of its kind that stopped in the same tick. They "share a clock", which keeps what
// one of them has done to it.
func (w *work) meetMates() {
	for _, mate := range w.works {
		if mate == w || (mate.since-w.since).Abs() > w.noticing() {
			continue
		}
		w.twinned, w.masked, w.wasOutward = true, w.masked || w.in("") && !mate.in(""), w.wasOutward || mate.wasOutward
		if own, theirs := &w.soonest.inside, mate.soonest.inside; theirs.passed > own.passed {
			own.stallClock = stallClock{theirs.passed, min(theirs.resumed, own.checkpoint(w.timeout))}
		}
		if mate.mayHold() {
			w.soonest.holds, w.blame.stuck = true, true
		}
	}
}

// alone reports whether the finding that its component shows is this work's.
func (w *work) alone() bool {
	return !w.twinned && !slices.ContainsFunc(w.works, func(mate *work) bool { return mate != w && mate.since != never })
}

func (w *work) mayBeOutside() bool {
	return w.anyOf(w.mayWaitOn(), func(s *store) bool {
		mayRetry := !w.isQueue() && (w.vague() || !w.in(scenario.OnLock)) && slices.ContainsFunc(s.calls.operations, w.mayRetry)
		return mayRetry || s.account.says(messages.FindingOutside).may && (w.vague() || w.mayBeInCall())
	})
}

// mayRetry is false once "the failed calls were all traced to other watched work".
func (w *work) mayRetry(o *operation) bool {
	traced := !w.in("") && !w.in(scenario.Retrying) && !w.twinned && w.changedAt == longAgo && !w.vague()
	others := traced && w.aged(o.unwatchedAt, w.timeout+w.noticing()) && o.watchedAt > w.lookedAt
	return !others && w.stands(o.refusal, w.timeout).may
}

// mustBeOutside returns the store that surely excuses the work, or nil.
func (w *work) mustBeOutside() *store {
	if w.vague() {
		return nil
	}
	return w.firstOf(w.waits, func(s *store) bool {
		retries := !w.isQueue() && !w.in(scenario.OnLock) && slices.ContainsFunc(s.calls.operations, w.mustRetry)
		return retries || w.in(scenario.InCall) && s.hasCallOf(w) && s.account.says(messages.FindingOutside).must
	})
}

func (w *work) mustRetry(o *operation) bool {
	anyones := !w.aged(o.unwatchedAt, w.timeout) && o.unwatchedAt > o.watchedAt
	own := w.in(scenario.Retrying) && o.refusedTo == w.name && o.refusal.at > w.lookedAt // "from the first look on"
	return w.stands(o.refusal, w.timeout).must && (w.in("") || anyones || own)
}

func (w *work) mayBeConfirmedInside() bool {
	return w.mayBeInCall() && !w.in(scenario.OnNetwork, scenario.Redialling) && w.anyOf(w.mayWaitOn(), func(s *store) bool {
		return s.account.says(messages.FindingInside).may && (!w.in(scenario.InCall) || w.called&s.bit != 0 || !w.anyOf(w.called, w.isCalling))
	})
}

// mayBeCalledAway is for when whoever keeps a store waiting may itself be waiting beyond the process.
func (w *work) mayBeCalledAway() bool {
	hangs := func(s *store) bool {
		return s.mayHaveCall(w.earliestCall()-2*w.noticing()) && !s.account.says(messages.FindingInside).must
	}
	return slices.ContainsFunc(w.stores, hangs) || slices.ContainsFunc(w.works, w.mayBorrowFrom)
}

func (w *work) isCalling(s *store) bool { return s.hasCallOf(w) }

func (w *work) mayBeUnclear() bool {
	switch {
	case w.vague(), w.twinned:
		return true
	case w.in(scenario.InCall) && w.anyOf(w.waits, func(s *store) bool { return s.hasCallOf(w) && s.account.says(messages.FindingInside).must }):
		return w.mayBeCalledAway()
	case w.outward(), w.in(scenario.Redialling), w.in(scenario.Sleeping, scenario.Retrying) && w.wasOutward:
		return true
	case w.in(scenario.Retrying) && (w.wait.Outcome == scenario.ResultOK || !w.isQueue()):
		return true
	}
	return w.anyOf(w.mayWaitOn(), func(s *store) bool {
		troubled := slices.ContainsFunc(s.calls.operations, func(o *operation) bool {
			return w.stands(o.doubt, w.timeout).may || w.onOtherWork() && w.stands(o.refusal, w.timeout).may
		})
		return troubled && !w.isQueue() || w.mayBeInCall() && s.mayHaveCall(w.earliestCall()-2*w.noticing())
	})
}

// earliestCall is when a call that is under way can have begun, and be the work's own.
func (w *work) earliestCall() time.Duration {
	if w.isQueue() || w.in(scenario.OnConnection) {
		return longAgo
	}
	return w.since - max(w.third(), 2*w.tick)
}

func (w *work) mustBeUnclear() bool {
	if w.outward() || w.caughtOut || w.goesOnCalling() {
		return true
	}
	return w.anyOf(w.waits, func(s *store) bool {
		troubled := slices.ContainsFunc(s.calls.operations, func(o *operation) bool {
			return w.stands(o.doubt, w.timeout).must || w.onOtherWork() && w.stands(o.refusal, w.timeout).must
		})
		earliest := w.sureSince - w.third() + 2*w.noticing()
		if w.earliestCall() == longAgo {
			earliest = longAgo
		}
		return troubled && !w.isQueue() || w.in("", scenario.OnConnection) && s.hasCall(earliest, w.now-w.third()-2*w.noticing())
	})
}

// goesOnCalling is for work that "has made a call of its own since the last checkpoint".
func (w *work) goesOnCalling() bool {
	sleep := max(cmp.Or(w.wait.Every, time.Second), w.wait.UpTo)
	counts := w.wait.Outcome == scenario.ResultOK || w.wait.Outcome == "" && !w.isQueue()
	return w.in(scenario.Retrying) && counts && sleep+w.noticing() < w.third() && w.aged(w.lookedAt, sleep+1)
}
