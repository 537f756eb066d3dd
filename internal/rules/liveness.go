package rules

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// StallReport is what one source of work, such as a pool, says of its stall.
type StallReport struct {
	Kind    messages.StallKind
	Source  string
	Timeout time.Duration
	StallReading
	Stopped    time.Time // StillSince on the wall clock
	failsAt    time.Time // as in [messages.StallClock]
	HeldBy     []string  // the stores' names, when it is held
	Overloaded bool

	RetryAfter time.Duration // as in [StallLimits]; zero for the runtime's
	Slack      time.Duration // for which the work may be still before its clock starts
}

// Date puts the reading's times on the wall clock. It keeps those of the reading before, so that they do not jitter.
func (r *StallReport) Date(now time.Duration, wall func() time.Time, before StallReport) {
	if !r.Running {
		return
	}
	stamp := Stamp{now, wall()}
	r.Stopped = stamp.Wall.Add(r.StillSince - now - r.Slack)
	if !before.Stopped.IsZero() && before.StillSince == r.StillSince {
		r.Stopped = before.Stopped
	}
	due := later(r.StillSince, r.provedAfter)
	if r.Unclear() || r.Kind == messages.StallSchedule || r.Kind == messages.StallSubscription {
		due = later(r.StillSince, r.trialAfter)
	}
	if due != Never && !r.Holds() && r.Finding.Kind != messages.FindingOutside {
		r.failsAt = stamp.wallAt(due, before.failsAt)
	}
}

// worthMentioning reports whether the work has been still for longer than healthy work of its kind usually is.
func (r StallReport) worthMentioning() bool {
	patience := r.Timeout / 18
	switch {
	case r.Kind == messages.StallListener: // its clock runs for a moment at each connection
		patience = 0
	case stallOfKind(r.Kind).shownByComponent:
		return true
	case r.Kind == messages.StallJob, r.Kind == messages.StallRoute: // long runs are first seen to move after a sixth
		patience = r.Timeout / 4
	}
	return r.Suspected || r.Age > max(patience, 2*Options{StallTimeout: r.Timeout}.Tick())
}

// Troubled reports whether the source shows in the verdict.
func (r StallReport) Troubled() bool { return r.Suspected || r.Overloaded }

// Liveness judges the node by its fatal error and its stalls, given the decision on those stalls. Its sentence
// leaves it to the diagnosis to say whether a restart helps, since the diagnosis knows more.
func Liveness(fatal *messages.Fatal, stalls []StallReport, decision Decision, timeout time.Duration) (messages.Verdict, *messages.LivenessDetails) {
	details := &messages.LivenessDetails{
		Fatal: fatal, StallTimeout: seconds(timeout),
		Stalls: []messages.StallKind{}, Suspected: []messages.StallKind{}, HeldBy: []string{},
	}
	var stalled, held, unclear, suspected []StallReport
	for _, r := range stalls {
		if r.Overloaded {
			details.Overloaded = append(details.Overloaded, r.Source)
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
		return degraded(messages.ReasonPutOff, "%s %s", described(stalled), decision.explain()), details
	case details.Trial:
		return down(messages.ReasonStalled, "%s Liveness fails as a last resort.", described(stalled)), details
	case len(stalled) > 0:
		return down(messages.ReasonStalled, "%s", described(stalled)), details
	case len(held) > 0 && !slices.Contains(details.Suspected, messages.StallStore): // a store may only seem to be away
		return degraded(messages.ReasonHeld, "%s Liveness passes while the work waits for %s.", described(held), namesInWords(details.HeldBy)), details
	case len(unclear) > 0:
		return degraded(messages.ReasonUnclear, "%s", described(unclear)), details
	case len(suspected) > 0:
		return degraded(messages.ReasonSuspected, "%s", described(suspected)), details
	case len(details.Overloaded) > 0:
		return degraded(messages.ReasonOverloaded, "Work is queueing for %s, but is getting done.", namesInWords(details.Overloaded)), details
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
	return cmp.Or(TrueFirst(r.Holds() && !r.Trial, other.Holds() && !other.Trial), TrueFirst(r.Holds(), other.Holds()),
		TrueFirst(r.Suspected, other.Suspected), TrueFirst(r.Overloaded, other.Overloaded),
		cmp.Compare(other.Checkpoints, r.Checkpoints), cmp.Compare(other.Age, r.Age)) < 0
}

func (r StallReport) clock(kind messages.StallKind, heldBy []string) messages.StallClock {
	clock := messages.StallClock{
		Kind: kind, Source: r.Source, Age: seconds(r.Age), Checkpoints: r.Checkpoints, HeldBy: heldBy,
		Finding: r.Finding.Kind, Fact: r.Finding.Fact, Trial: r.Trial, Place: r.Finding.Place,
		Chain: r.Finding.Chain,
	}
	if r.worthMentioning() {
		clock.Since, clock.FailsAt = r.Stopped, r.failsAt
	}
	switch {
	case r.Unclear() && r.TrialIn != Never:
		clock.TrialIn = seconds(r.TrialIn)
	case r.Overloaded && !r.Suspected:
		clock.Finding, clock.Fact = messages.FindingMoving, "its queue is long, but work is getting done"
		clock.Since, clock.FailsAt = time.Time{}, time.Time{}
	}
	return clock
}

// described gives a sentence for each stall, with what its work waits for if that is known.
func described(reports []StallReport) string {
	sentences := make([]string, len(reports))
	for i, r := range reports {
		said := StillWork(r.Kind, r.Source)
		if !r.Stopped.IsZero() {
			said += " since " + timeInWords(r.Stopped)
		}
		if r.Finding.Fact != "" && r.Finding.Kind != messages.FindingUnknown {
			said += ": " + r.Finding.Fact
		}
		sentences[i] = asSentence(said)
	}
	return strings.Join(sentences, " ")
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

func seconds(d time.Duration) messages.Seconds { return messages.Seconds(d.Seconds()) }
