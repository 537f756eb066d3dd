package checker

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/sim/scenario"
	"github.com/nodehealth/nodehealth/messages"
)

// liveness is the truth of all the work that can stall.
type liveness struct {
	*Checker
	works                        []*work
	dispatcher, drivers, runtime *work
	jammedAt                     time.Duration // when the driver pool last was
	stalls                       []*stall
	checks                       []messages.Check // reused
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

func (l *liveness) stall(kind messages.StallKind) *stall {
	for _, s := range l.stalls {
		if s.kind == kind {
			return s
		}
	}
	l.stalls = append(l.stalls, &stall{kind: kind, allowedAt: longAgo})
	return l.stalls[len(l.stalls)-1]
}

func (l *liveness) newWork(kind messages.StallKind, name string, waits []*store) *work {
	w := &work{Checker: l.Checker, kind: kind, name: name, waits: waits, since: never, behindSince: never, longAt: longAgo}
	l.works = append(l.works, w)
	l.stall(kind).works = append(l.stall(kind).works, w)
	return w
}

func (l *liveness) add() { l.jammedAt = longAgo }

func (l *liveness) do(step scenario.Step) {
	switch step.Do {
	case scenario.DispatcherWedge, scenario.DispatcherHeal:
		l.dispatcher.setBlocked(step.Do == scenario.DispatcherWedge)
	case scenario.DriversWedge, scenario.DriversHeal:
		l.drivers.setBlocked(step.Do == scenario.DriversWedge)
	case scenario.RuntimeWedge, scenario.RuntimeHeal:
		l.runtime.setBlocked(step.Do == scenario.RuntimeWedge)
		l.runtime.blame.stuck = true
	default: // a restart of the runtime's own actors must change nothing
	}
}

func (l *liveness) review() {
	l.noteIf(&l.jammedAt, l.drivers.still())
	for _, s := range l.stalls {
		for _, w := range s.works {
			w.review()
			l.noteIf(&s.allowedAt, w.mayHold())
		}
	}
}

func (l *liveness) judge(r *ruling) {
	mayHold, mustHold, oldest := false, false, never
	third, mayBeHeld, mayBeUnclear := l.options.StallTimeout/3, false, false
	for _, w := range l.works {
		mayHold, mustHold, oldest = mayHold || w.mayHold(), mustHold || w.mustHold(), min(oldest, w.since)
		if l.aged(w.since, third) {
			mayBeHeld, mayBeUnclear = mayBeHeld || !l.aged(w.heldAt, 2*l.noticing()), mayBeUnclear || w.unclearAt != longAgo
		}
	}
	r.when(l.node.fatal, messages.Down, messages.ReasonFatal)
	r.perhaps(mayHold, mustHold, messages.Down, messages.ReasonStalled)
	r.perhaps(mayBeHeld, false, messages.Degraded, messages.ReasonHeld)
	r.perhaps(mayBeUnclear, false, messages.Degraded, messages.ReasonUnclear)
	r.perhaps(l.aged(oldest, third), l.aged(oldest, third+l.noticing()), messages.Degraded, messages.ReasonSuspected)
	r.perhaps(l.dispatcher.mayBeLong() || l.drivers.mayBeLong(), false, messages.Degraded, messages.ReasonOverloaded)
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
		case !w.still():
		case w.blame.onOutageAlone():
			promise, why = OutageIsNoStall, "its work only waits for a store"
		case l.pauseEnd >= w.since && !l.aged(w.since, l.options.StallTimeout):
			promise, why = PauseFailsNothing, "a pause was counted against it"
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
	if live := len(stalls) == 0 && !l.node.fatal; live != l.host.Health.Live() || l.runtime.still() {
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
