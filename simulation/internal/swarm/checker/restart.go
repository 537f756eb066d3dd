package checker

import (
	"cmp"
	"slices"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// checkRestarts checks that the liveness probe fails neither falsely nor late, which are promises 1 to 3.
func (c *Checker) checkRestarts() {
	failing := FailingStalls(c.host.Health)
	for _, kind := range failing {
		if c.now > c.accountedAt[kind]+2*c.tick {
			c.falseRestart(kind)
		}
	}
	for _, w := range c.works {
		if w.CanStall && w.stopped && c.now >= w.deadline() && !slices.Contains(failing, w.Kind) {
			c.fail(StallIsCaughtOnTime, c.expectStall(w.Kind, true), "missed stall: %s is stuck, and its stores have answered", w.name)
		}
	}
}

// FailingStalls lists the kinds of stall for which the liveness probe fails.
func FailingStalls(health *actors.NodeHealth) (kinds []messages.StallKind) {
	if health.Live() {
		return nil
	}
	for _, check := range health.AppendLiveChecks(nil)[1:] { // the first is for a fatal error
		if !check.Passed {
			kinds = append(kinds, messages.StallKind(check.Name))
		}
	}
	return kinds
}

// falseRestart reports a stall that should not hold. The work that has stood still longest decides which promise is broken.
func (c *Checker) falseRestart(kind messages.StallKind) {
	works := slices.DeleteFunc(slices.Clone(c.works), func(w *work) bool { return w.Kind != kind })
	w := slices.MinFunc(works, func(a, b *work) int { return cmp.Compare(a.since, b.since) })
	promise, why := StallIsCaughtOnTime, "has not stood still for long enough while its stores answered"
	switch {
	case !w.standing():
		promise, why = VerdictsAreTimely, "has not stopped"
	case w.due == never && w.truth() == Outage:
		promise, why = OutageIsNoStall, "only waits for a store"
	case w.due == never:
		promise, why = OutageIsNoStall, "still moves"
	case w.due > w.timeout:
		why = "waits beyond the process, and is not due for a trial"
	case c.wokeAt > w.since:
		promise, why = PauseFailsNothing, "has not stood still for long enough, pauses aside"
	}
	c.fail(promise, c.expectStall(kind, false), "false restart: the %s stall holds, and %s %s", kind, w.name, why)
}

// expectStall returns the expectation that one stall holds or does not, and that the other stalls are as they are now.
func (c *Checker) expectStall(kind messages.StallKind, holds bool) scenario.Expect {
	failing := FailingStalls(c.host.Health)
	stalls := slices.DeleteFunc(messages.StallKinds(), func(k messages.StallKind) bool {
		return k == kind && !holds || k != kind && !slices.Contains(failing, k)
	})
	if live := len(stalls) == 0 && !c.fatal; live != c.host.Health.Live() || c.runtime.stopped {
		return scenario.Expect{Live: &live}
	}
	return scenario.Expect{Stalls: &stalls}
}
