package checker

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/model"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// liveness is the truth of all the work that can stall.
type liveness struct {
	*Checker
	works               []*work // that can stall
	dispatcher, drivers *queue
	runtime             *work
	unasked             string                // the component whose actor has just been held
	progress            map[model.Work]func() // what each work's progress does
	stalls              []*stall
	checks              []messages.Check // reused
}

// stall is one kind, which holds when any work of that kind has stalled.
type stall struct {
	kind                messages.StallKind
	works               []*work
	allowedAt, zeroedAt time.Duration
	latched             bool // it was seen to hold, and nothing has moved since
	seen                bool
}

func (s *stall) zeroed(now time.Duration) { s.zeroedAt, s.latched = now, false }

func (l *liveness) stallOf(kind messages.StallKind) *stall {
	for _, s := range l.stalls {
		if s.kind == kind {
			return s
		}
	}
	l.stalls = append(l.stalls, &stall{kind: kind, allowedAt: longAgo})
	return l.stalls[len(l.stalls)-1]
}

func (*liveness) add() {}

// do ignores a restart of the runtime's own actors, which must change nothing.
func (l *liveness) do(step scenario.Step) {
	if step.Do == scenario.RuntimeWedge || step.Do == scenario.RuntimeHeal {
		l.runtime.setBlocked(step.Do == scenario.RuntimeWedge)
	}
	if step.Do == scenario.RuntimeWedge {
		l.unasked = step.Target
	}
}

func (l *liveness) review() {
	for _, q := range [...]*queue{l.dispatcher, l.drivers} {
		q.review()
		q.reviewLength()
	}
	for _, k := range l.kinds {
		k.review()
	}
	for _, s := range l.supervisors {
		s.review()
	}
	for _, w := range l.works {
		w.review()
		l.noteIf(&w.stall.allowedAt, w.mayHold())
	}
}

func (l *liveness) judge(r *ruling) {
	var stalled, held, unclear, suspected, overloaded doubt
	for _, w := range l.works {
		if w.since == never {
			continue
		}
		stalled.or(doubt{w.mayHold(), w.mustHold()})
		if may, must := w.suspected(); may {
			suspected.or(doubt{may, must})
			held.or(doubt{!l.aged(w.heldAt, 2*l.noticing()), must && w.surelyHeld() && !w.twinned})
			unclear.or(doubt{w.unclearAt != longAgo, must && w.latest.unclear.passed > 0 && w.alone()})
		}
	}
	overloaded.or(l.dispatcher.long)
	overloaded.or(l.drivers.long)
	overloaded.may = overloaded.may || slices.ContainsFunc(l.kinds, (*kind).overloaded)
	r.when(l.node.fatal, messages.Down, messages.ReasonFatal)
	r.perhaps(stalled.may, stalled.must, messages.Down, messages.ReasonStalled)
	r.perhaps(held.may, held.must, messages.Degraded, messages.ReasonHeld)
	r.perhaps(unclear.may, unclear.must, messages.Degraded, messages.ReasonUnclear)
	r.perhaps(suspected.may, suspected.must, messages.Degraded, messages.ReasonSuspected)
	r.perhaps(overloaded.may, overloaded.must, messages.Degraded, messages.ReasonOverloaded)
	r.otherwiseUp()
}

// check reads the plain probe, which must be right even when nothing else is published.
func (l *liveness) check() {
	l.dispatcher.offerTick()
	l.drivers.offerTick()
	live := l.host.Health.Live()
	if l.checks = l.checks[:0]; !live {
		l.checks = l.host.Health.AppendLiveChecks(l.checks)
	}
	for _, s := range l.stalls {
		holds := slices.ContainsFunc(l.checks, func(c messages.Check) bool { return !c.Passed && c.Name == string(s.kind) })
		switch {
		case holds && l.now-s.allowedAt > 2*l.tick:
			l.falseRestart(s)
		case holds:
			s.seen, s.latched = true, l.now-s.zeroedAt > 2*l.tick
		case s.latched:
			l.fail(StallIsCaughtOnTime, l.expect(s, true), "the %s stall has ended, and its work has not moved", s.kind)
		case slices.ContainsFunc(s.works, (*work).mustHold):
			l.fail(StallIsCaughtOnTime, l.expect(s, true), "missed stall: %s is stuck, and its stores have answered", s.kind)
		}
	}
}

func (l *liveness) falseRestart(s *stall) {
	promise, why := VerdictsAreTimely, "its work is not blocked"
	for _, w := range s.works {
		switch {
		case !w.blocked:
		case w.blame.loaded:
			promise, why = OutageIsNoStall, "its queue still gives out work"
		case w.blame.beyondTheProcess(), w.outside.must:
			promise, why = OutageIsNoStall, "its work only waits for a store"
		case l.pauseEnd >= w.since && !l.aged(w.since, w.timeout):
			promise, why = PauseFailsNothing, "a pause was counted against it"
		case w.unclear.must:
			promise, why = StallIsCaughtOnTime, "its work is unclear, and not due for a trial"
		default:
			promise, why = StallIsCaughtOnTime, "its clock cannot have passed the last checkpoint"
		}
	}
	l.fail(promise, l.expect(s, false), "false restart: the %s stall holds, and %s", s.kind, why)
}

// expect says that one stall holds or does not, and leaves the others as they are.
func (l *liveness) expect(wrong *stall, holds bool) scenario.Expect {
	stalls := []messages.StallKind{}
	for _, c := range l.host.Health.AppendLiveChecks(nil)[1:] {
		if kind := messages.StallKind(c.Name); kind == wrong.kind && holds || kind != wrong.kind && !c.Passed {
			stalls = append(stalls, kind)
		}
	}
	if live := len(stalls) == 0 && !l.node.fatal; live != l.host.Health.Live() || l.runtime.blocked {
		return scenario.Expect{Live: &live}
	}
	return scenario.Expect{Stalls: &stalls}
}

// Stalls lists the kinds that have been seen to hold.
func (c *Checker) Stalls() (kinds []messages.StallKind) {
	for _, s := range c.liveness.stalls {
		if s.seen {
			kinds = append(kinds, s.kind)
		}
	}
	return kinds
}
