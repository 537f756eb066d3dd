package rules

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// Actors judges the watched actors of one kind.
type Actors struct {
	StallTimeout, FailureWindow time.Duration

	still    moment
	stillPID string
	panicked moment
	panicker Crash
	atStart  bool // the latest panic happened as the actor started

	queued           moment // since when an actor has waited for a dispatcher that moves
	looping, givenUp Crash
	unwatched        bool

	Replies  Replies
	cycle    string // the latest cycle in which a request timed out
	cycled   moment
	backlog  *messages.Backlog // the backlog of an overloaded actor, or nil
	awaiting string
}

// Stillest records the actor that has stood still for longest. The time is Never if every actor moves.
func (a *Actors) Stillest(since time.Duration, pid string) {
	a.still, a.stillPID = moment{at: since, set: since != Never}, pid
}

// StillSince returns the time since which the stillest actor has not moved, or Never.
func (a *Actors) StillSince() time.Duration { return a.still.since() }

// Crash describes an actor that has panicked. The zero value means that no actor has.
type Crash struct {
	PID   string
	Place string // the line of the actor's latest panic, such as "account.go:88"
	Asked bool   // the actor worked until its supervisor stopped it, and messages keep arriving for it
}

func (c Crash) where() string { return Prefixed(", at ", c.Place) }

// Crashes records an actor that panics as it starts, and an actor that its supervisor has stopped for good.
func (a *Actors) Crashes(looping, givenUp Crash) { a.looping, a.givenUp = looping, givenUp }

// Unwatched notes that an actor was spawned with a mailbox that replaced the watch.
func (a *Actors) Unwatched() { a.unwatched = true }

// TimedOutInCycle records that a request has timed out because actors awaited each other. The cycle is a text such as
// "a awaits b, and b awaits a".
func (a *Actors) TimedOutInCycle(now time.Duration, cycle string) { a.cycle, a.cycled = cycle, at(now) }

// Cycle returns the cycle in which a request has timed out within the failure window, if any.
func (a *Actors) Cycle(now time.Duration) string {
	if !a.cycled.within(now, a.FailureWindow) {
		return ""
	}
	return a.cycle
}

// Behind records the worst backlog of any actor, and whether that backlog overloads the actor.
func (a *Actors) Behind(backlog *messages.Backlog, overloaded bool) {
	a.backlog = nil
	if overloaded {
		a.backlog = backlog
	}
}

// Awaiting records that an actor has long awaited another actor, which works and is behind. The fact describes that
// wait, and is empty if there is no such wait.
func (a *Actors) Awaiting(fact string) { a.awaiting = fact }

// OnlyAwaits reports whether the actors are slow only because they await a slow actor.
func (a *Actors) OnlyAwaits() bool { return a.awaiting != "" }

// Queued records the time since which an actor has waited for a dispatcher that still gives out work, or Never.
func (a *Actors) Queued(since time.Duration) { a.queued = moment{at: since, set: since != Never} }

// Overloaded reports whether an actor has waited a third of stallTimeout for a dispatcher that still gives out work.
func (a *Actors) Overloaded(now time.Duration) bool { return a.queued.aged(now, a.StallTimeout/3) }

// Panicked records a panic. It happened either as the actor started, or in a message.
func (a *Actors) Panicked(now time.Duration, crash Crash, atStart bool) {
	a.panicked, a.panicker, a.atStart = at(now), crash, atStart
}

// Stuck returns the actor that is stuck, and for how long it has been. The PID is empty if no actor is stuck.
func (a *Actors) Stuck(now time.Duration) (pid string, age time.Duration) {
	if !a.still.aged(now, a.StallTimeout/3) {
		return "", 0
	}
	return a.stillPID, now - a.still.at
}

// LatelyPanicked names the actor that last panicked within the failure window, if any did.
func (a *Actors) LatelyPanicked(now time.Duration) (pid string) {
	if !a.panicked.within(now, a.FailureWindow) {
		return ""
	}
	return a.panicker.PID
}

// Verdict judges the actors, given whether their stall holds.
func (a *Actors) Verdict(now time.Duration, stalled bool) messages.Verdict {
	unanswered, stillestIsGivenUp := a.Replies.Worst(), a.givenUp.Asked && a.stillPID == a.givenUp.PID
	switch {
	case stalled && stillestIsGivenUp:
		return down(messages.ReasonStuck, "The critical actor %q was stopped by its supervisor, and messages still arrive for it.", a.givenUp.PID)
	case stalled:
		return down(messages.ReasonStuck, "The critical actor %q is stuck.", a.stillPID)
	case a.still.aged(now, a.StallTimeout/3) && !stillestIsGivenUp:
		return degraded(messages.ReasonStuck, "The actor %q has work to do, and is not moving.", a.stillPID)
	case a.givenUp.Asked:
		return degraded(messages.ReasonCrashLoop, "The actor %q panicked%s, and its supervisor has stopped it. Messages still arrive for it.", a.givenUp.PID, a.givenUp.where())
	case a.givenUp.PID != "":
		return degraded(messages.ReasonCrashLoop, "The actor %q was in a crash loop%s, and its supervisor has stopped it.", a.givenUp.PID, a.givenUp.where())
	case a.looping.PID != "":
		return degraded(messages.ReasonCrashLoop, "The actor %q is in a crash loop: it panics as it starts%s.", a.looping.PID, a.looping.where())
	case a.Cycle(now) != "":
		return degraded(messages.ReasonRequestCycle, "Requests time out in a cycle: %s.", a.cycle)
	case a.awaiting != "":
		return degraded(messages.ReasonOverloaded, "The actor %s.", a.awaiting)
	case a.backlog != nil:
		return overloadedMailbox(a.backlog)
	case a.unwatched:
		return degraded(messages.ReasonUnwatched, "An actor is not watched, because `actor.WithMailbox` comes after `Watch()` in its `Props`: use `Watch(actors.WrapMailbox(...))`.")
	case a.Overloaded(now):
		return degraded(messages.ReasonOverloaded, "Actors wait long for their dispatcher, which is overloaded but gets work done.")
	case a.panicked.within(now, a.FailureWindow) && a.atStart:
		return degraded(messages.ReasonPanicked, "The actor %q panicked%s, as it started.", a.panicker.PID, a.panicker.where())
	case a.panicked.within(now, a.FailureWindow):
		return degraded(messages.ReasonPanicked, "The actor %q panicked%s. Its message is dropped, and not retried.", a.panicker.PID, a.panicker.where())
	case unanswered != nil:
		return unansweredRequests(unanswered)
	default:
		return up
	}
}

// Deadline returns when an actor becomes stuck or overloaded, or when a panic is forgotten.
func (a *Actors) Deadline(now time.Duration) time.Duration {
	return min(a.still.due(now, a.StallTimeout/3), a.queued.due(now, a.StallTimeout/3), a.panicked.due(now, a.FailureWindow))
}
