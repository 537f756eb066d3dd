package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// StallReport is one source's account of its stall.
type StallReport struct {
	Kind    messages.StallKind
	Source  string
	Timeout time.Duration
	StallReading
	Stopped    time.Time // StillSince on the wall clock, once it is suspected
	HeldBy     []string  // the stores' names, when it is held
	Overloaded bool

	RetryAfter time.Duration // as in [StallLimits]; zero for the runtime's
	Slack      time.Duration // for which the work may be still before its clock starts
}

// Troubled reports whether the source shows in the verdict.
func (r StallReport) Troubled() bool { return r.Suspected || r.Overloaded }

// Liveness joins the fatal latch and every source's stall, given the decision on those stalls.
func Liveness(fatal *messages.Fatal, stalls []StallReport, decision Decision, timeout time.Duration) (messages.Verdict, *messages.LivenessDetails) {
	details := &messages.LivenessDetails{
		Fatal: fatal, StallTimeout: seconds(timeout),
		Stalls: []messages.StallKind{}, Suspected: []messages.StallKind{}, HeldBy: []string{},
	}
	var stalled, held, unclear, suspected, overloaded []StallReport
	for _, r := range stalls {
		if r.Overloaded {
			overloaded, details.Overloaded = append(overloaded, r), append(details.Overloaded, r.Source)
		}
	}
	for _, kind := range messages.StallKinds() {
		furthest, heldBy := furthestOf(kind, stalls)
		if furthest.Running || furthest.Overloaded || AlwaysChecked(kind) {
			details.Clocks = append(details.Clocks, furthest.clock(kind, heldBy))
		}
		switch {
		case furthest.Holds():
			details.Stalls, stalled = append(details.Stalls, kind), append(stalled, furthest)
		case furthest.Suspected:
			details.Suspected, suspected = append(details.Suspected, kind), append(suspected, furthest)
		}
		if i := slices.IndexFunc(stalls, func(r StallReport) bool { return r.Kind == kind && r.Unclear() }); i >= 0 {
			unclear = append(unclear, stalls[i])
		}
		if i := slices.IndexFunc(stalls, func(r StallReport) bool { return r.Kind == kind && len(r.HeldBy) > 0 }); i >= 0 {
			details.HeldBy, held = append(details.HeldBy, heldBy...), append(held, stalls[i])
		}
	}
	details.HeldBy, details.Overloaded = sortedSet(details.HeldBy), sortedSet(details.Overloaded)
	if len(stalled) > 0 {
		details.Stalled = details.Stalls[0]
		details.Trial = !slices.ContainsFunc(stalled, func(r StallReport) bool { return !r.Trial })
	}
	decision.show(details)

	switch {
	case fatal != nil:
		return Fatal(fatal), details
	case len(stalled) > 0 && !decision.Restart:
		return degraded(messages.ReasonPutOff, "%s: %s.", decision.explain(), described(stalled)), details
	case details.Trial:
		return down(messages.ReasonStalled, "A restart is worth a trial, since it has long been unclear why %s.", described(stalled)), details
	case len(stalled) > 0:
		return down(messages.ReasonStalled, "For at least %s, with no store to blame, %s.", shortest(stalled), described(stalled)), details
	case len(held) > 0 && !slices.Contains(details.Suspected, messages.StallStore): // a store may only seem to be away
		return degraded(messages.ReasonHeld, "A restart would not help: %s, but the work waits on %s.", described(held), inWords(details.HeldBy)), details
	case len(unclear) > 0:
		return degraded(messages.ReasonUnclear, "It is unclear whether a restart would help: %s.", described(unclear)), details
	case len(suspected) > 0:
		return degraded(messages.ReasonSuspected, "For at least %s, %s.", third(shortest(suspected)), described(suspected)), details
	case len(overloaded) > 0:
		return degraded(messages.ReasonOverloaded, "A restart would not help: the queue of %s is long, and still gives out work.", inWords(details.Overloaded)), details
	default:
		return up, details
	}
}

// AlwaysChecked reports whether a kind of stall is listed even by a node that has no work of that kind.
func AlwaysChecked(kind messages.StallKind) bool {
	return slices.Index(stallKinds, kind) <= slices.Index(stallKinds, messages.StallRuntime)
}

var stallKinds = messages.StallKinds()

func furthestOf(kind messages.StallKind, stalls []StallReport) (furthest StallReport, heldBy []string) {
	for _, stall := range stalls {
		if stall.Kind != kind || !stall.Running && !stall.Overloaded {
			continue
		}
		if stall.furtherThan(furthest) {
			furthest = stall
		}
		heldBy = append(heldBy, stall.HeldBy...)
	}
	return furthest, sortedSet(heldBy)
}

func (r StallReport) furtherThan(other StallReport) bool {
	rank := func(r StallReport) (rank int) {
		for _, feature := range [...]bool{r.Holds() && !r.Trial, r.Holds(), r.Suspected, r.Overloaded} {
			rank *= 2
			if feature {
				rank++
			}
		}
		return rank
	}
	return cmp.Or(rank(r)-rank(other), r.Checkpoints-other.Checkpoints, cmp.Compare(r.Age, other.Age)) > 0
}

func (r StallReport) clock(kind messages.StallKind, heldBy []string) messages.StallClock {
	clock := messages.StallClock{
		Kind: kind, Source: r.Source, Age: seconds(r.Age), Checkpoints: r.Checkpoints, HeldBy: heldBy,
		Finding: r.Finding.Kind, Fact: r.Finding.Fact, Trial: r.Trial, Since: r.Stopped, Place: r.Finding.Place,
		Chain: r.Finding.Chain,
	}
	switch {
	case r.Unclear() && r.TrialIn != Never:
		clock.TrialIn = seconds(r.TrialIn)
	case r.Overloaded && !r.Suspected:
		clock.Finding, clock.Fact = messages.FindingMoving, "its queue is long, and still gives out work"
	}
	return clock
}

func shortest(reports []StallReport) time.Duration {
	return slices.MinFunc(reports, func(a, b StallReport) int { return cmp.Compare(a.Timeout, b.Timeout) }).Timeout
}

// described words each stall, with its finding if it has one that says anything.
func described(reports []StallReport) string {
	words := make([]string, len(reports))
	for i, r := range reports {
		words[i] = r.describe()
		if r.Finding.Kind != "" && r.Finding.Kind != messages.FindingUnknown {
			words[i] += fmt.Sprintf(" (%s: %s)", r.Finding.Kind, r.Finding.Fact)
		}
	}
	return inWords(words)
}

func (r StallReport) describe() string {
	switch r.Kind {
	case messages.StallDispatcher:
		return "the dispatcher " + r.Source + " has run nothing"
	case messages.StallDrivers:
		return "the pool " + r.Source + " has run nothing"
	case messages.StallReconcile:
		return "a reconcile of " + r.Source + " has not ended"
	case messages.StallKernel:
		if r.Source != "" {
			return "no command of " + r.Source + " has finished"
		}
		return "no command in flight has finished"
	case messages.StallActor:
		return "an actor of " + r.Source + " has not moved"
	case messages.StallSupervisor:
		return "the supervisor " + r.Source + " has been silent"
	case messages.StallCondition:
		return "the condition " + r.Source + " has been DOWN"
	case messages.StallRoute:
		return "a request to " + r.Source + " has not moved"
	case messages.StallJob:
		return "a run of the job " + r.Source + " has not moved"
	case messages.StallListener:
		return "the listener " + r.Source + " has not been accepting"
	case messages.StallLoop:
		return "the loop " + r.Source + " has not been running"
	case messages.StallSchedule:
		return "the job " + r.Source + " has been overdue"
	case messages.StallSubscription:
		return "a partition of the subscription " + r.Source + " has not moved"
	case messages.StallMutex:
		return "a goroutine has been waiting on a mutex"
	case messages.StallStore:
		return "this node has had no answer from " + r.Source
	case messages.StallRestart:
		return r.Source + " has needed a restart"
	default:
		return "the health runtime's own actor " + r.Source + " has not answered"
	}
}

// inWords joins a list for a sentence, and keeps the sentence short however long the list is.
func inWords(items []string) string {
	const most = 6
	if len(items) > most {
		items = append(slices.Clone(items[:most]), "others")
	}
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

func seconds(d time.Duration) messages.Seconds { return messages.Seconds(d.Seconds()) }

// third is a third of the stall timeout, fit to be shown.
func third(stallTimeout time.Duration) time.Duration {
	return (stallTimeout / 3).Truncate(time.Millisecond)
}
