package rules

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// Trouble is a component that is not UP.
type Trouble struct {
	Path string
	Kind messages.Kind
	messages.Verdict
	Details messages.Details
	Since   time.Duration // when it entered its status
	Began   time.Time     // when it came to have its reason
	Gates   bool          // it is part of readiness
	Symptom bool          // it only follows from another component's
}

// name is the path below the section.
func (t Trouble) name() string {
	_, below, _ := strings.Cut(t.Path, "/")
	return cmp.Or(below, t.Path)
}

var nouns = map[messages.Kind]string{
	messages.KindStore: "store", messages.KindLeaseGroup: "lease group", messages.KindTopic: "topic", messages.KindSubscription: "subscription",
	messages.KindSupervisor: "supervisor", messages.KindCondition: "condition", messages.KindRoutes: "server", messages.KindJob: "job",
	messages.KindListener: "listener", messages.KindLoop: "loop", messages.KindActors: "actors of",
}

// called names the component for a sentence, as in `the store "events"`.
func (t Trouble) called() string {
	if store, ok := t.Details.(*messages.StoreDetails); ok && store.Dependency {
		return named("the dependency ", t.name())
	}
	return named("the "+cmp.Or(nouns[t.Kind], "component")+" ", t.name())
}

// culprit is like called, but names a lease group's store if the trouble is that store's.
func (t Trouble) culprit() string {
	if store, _ := t.store(); store != nil && t.Kind == messages.KindLeaseGroup {
		return "the lease store " + strconv.Quote(t.storeName())
	}
	return t.called()
}

func (t Trouble) storeName() string {
	if group, ok := t.Details.(*messages.LeaseGroupDetails); ok {
		return group.LeaseStore.Name
	}
	return t.name()
}

// isMeasuredBy reports whether a stall is of the component's own work.
func (t Trouble) isMeasuredBy(kind messages.StallKind, source string) bool {
	switch {
	case kind == messages.StallStore:
		store, _ := t.store()
		return store != nil && source == t.storeName()
	case kind == "" || stallOfKind(kind).component != t.Kind:
		return false
	case kind == messages.StallRoute:
		return strings.HasSuffix(source, " of "+t.name())
	case kind == messages.StallKernel:
		stuck := detailsAs[messages.ExecutorDetails](t.Details).StuckContext
		return stuck != "" && (source == "" || source == stuck)
	default:
		return kind == messages.StallMutex || source == t.name()
	}
}

func (t Trouble) blocksReadiness() bool {
	return t.Status == messages.Down && (t.Gates || t.Path == messages.PathNode)
}

// Causes lists the paths of the root cause and of the other troubles that are no symptoms. After the root cause
// come the gravest and then the oldest, and last those that have ended. It reorders troubles.
func Causes(troubles []Trouble, root string) []string {
	// What the symptoms follow from may not show, as with a lease store that no group uses.
	if slices.ContainsFunc(troubles, func(t Trouble) bool { return !t.Symptom }) {
		troubles = slices.DeleteFunc(troubles, func(t Trouble) bool { return t.Symptom && t.Path != root })
	}
	slices.SortStableFunc(troubles, func(a, b Trouble) int {
		return cmp.Or(TrueFirst(a.Path == root, b.Path == root), TrueFirst(a.Status == messages.Down, b.Status == messages.Down),
			TrueFirst(b.hasEnded(), a.hasEnded()), cmp.Compare(a.Since, b.Since))
	})
	causes := make([]string, len(troubles))
	for i, t := range troubles {
		causes[i] = t.Path
	}
	return causes
}

// TrueFirst is a comparison that sorts true before false.
func TrueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}

// rank orders troubles so that a cause comes before what it brings about, and what harms before what does not.
type rank int

const (
	rankUnset     rank = iota
	rankEnding         // a fatal error, or a stall that holds
	rankUnwatched      // a runtime that is not started
	rankBroken         // the host has said that only a restart will help, or a store only seems to be away
	rankPrimaryDown
	rankLeasesDown
	rankHolding    // a store that holds work up
	rankNotRunning // a start or a drain
	rankSuspected
	rankBlocking // anything else that makes the node unready
	rankDown
	rankStore // one that is failing, and not yet DOWN
	rankCycle // it fills the mailboxes of its actors, and of those that ask them
	rankWork
	rankFront // where callers meet whatever is wrong behind it
	rankMinor
	rankDoubt // a store that answers, though a call or two have failed and not been tried again
	rankSymptom
	rankPast
)

// rootCause picks the trouble that a diagnosis is about. There must be one.
func rootCause(troubles []Trouble, liveness *messages.LivenessDetails) Trouble {
	root, best := troubles[0], troubles[0].rank(liveness)
	for _, t := range troubles[1:] {
		if r := t.rank(liveness); r < best || r == best && t.Since < root.Since {
			root, best = t, r
		}
	}
	return root
}

func (t Trouble) rank(liveness *messages.LivenessDetails) rank {
	down := t.Status == messages.Down
	switch details := t.Details.(type) {
	case *messages.LivenessDetails:
		if t.Reason != messages.ReasonOverloaded && t.Reason != messages.ReasonUnresponsive {
			return t.stallRank(details)
		}
	case *messages.NodeDetails:
		switch t.Reason {
		case messages.ReasonFatal, messages.ReasonStuck:
			return rankSymptom
		case messages.ReasonNotRunning:
			return rankNotRunning
		case messages.ReasonNotWatched:
			return rankUnwatched
		}
	case *messages.StoreDetails:
		switch {
		case down && t.Gates:
			return rankPrimaryDown
		case slices.Contains(liveness.HeldBy, t.name()):
			return rankHolding
		}
	case *messages.LeaseGroupDetails:
		switch {
		case t.Symptom:
		case t.Reason == messages.ReasonLeaseStoreDown:
			return rankLeasesDown
		case t.Reason == messages.ReasonLeaseStoreFailing && slices.Contains(liveness.HeldBy, details.LeaseStore.Name):
			return rankHolding
		}
	}
	switch store, reason := t.store(); {
	case t.hasEnded():
		return rankPast
	case reason == messages.ReasonRecentFailures && store.FailingSince.IsZero() && store.Failures < doubtsInARow:
		return rankDoubt
	case t.Symptom:
		return rankSymptom
	case t.blocksReadiness():
		return rankBlocking
	case down:
		return rankDown
	default:
		return cmp.Or(remedyFor(t.Kind, t.Reason).rank, rankWork)
	}
}

func (t Trouble) stallRank(details *messages.LivenessDetails) rank {
	switch clock := blamedClock(details); {
	case t.Status == messages.Down || t.Reason == messages.ReasonPutOff:
		return rankEnding
	case clock.Kind == messages.StallRestart && !isHeld(clock), clock.Kind == messages.StallStore:
		return rankBroken
	case stallOfKind(clock.Kind).shownByComponent:
		return rankSymptom
	case clock.Finding == messages.FindingInside, !t.Symptom && !isHeld(clock):
		return rankSuspected
	default:
		return rankSymptom
	}
}

// hasEnded reports whether the trouble is that of a store which works again, and still shows its recent failures.
func (t Trouble) hasEnded() bool {
	store, reason := t.store()
	return reason == messages.ReasonRecentFailures && !store.TroubleEnded.IsZero()
}

// givesWayTo reports whether work that stands still is the better root cause, although this trouble ranks first.
// That is so if the trouble has ended, or began after the work stopped and so may follow from it.
func (t Trouble) givesWayTo(still messages.StallClock, liveness *messages.LivenessDetails) bool {
	store, _ := t.store()
	switch rank := t.rank(liveness); {
	case still.Kind == "" || stallOfKind(still.Kind).shownByComponent || rank <= rankSuspected:
		return false
	case isHeld(still): // by a store that shows no trouble at this moment, so only the clock can name it
		return store == nil && remedyFor(t.Kind, t.Reason).ofStillWork
	case t.isMeasuredBy(still.Kind, still.Source):
		return false
	case rank == rankDoubt || rank == rankPast:
		return true
	default:
		return store == nil && t.Kind != messages.KindLiveness && (rank == rankSymptom || t.Began.After(still.Since))
	}
}

// store returns the store that the trouble is about, with that store's own reason. It returns nil for any other trouble.
func (t Trouble) store() (*messages.StoreDetails, messages.Reason) {
	switch details := t.Details.(type) {
	case *messages.StoreDetails:
		return details, t.Reason
	case *messages.LeaseGroupDetails:
		if t.Reason == messages.ReasonLeaseStoreDown || t.Reason == messages.ReasonLeaseStoreFailing {
			return &details.LeaseStore.StoreDetails, details.LeaseStore.Reason
		}
	}
	return nil, ""
}

// isHeld reports whether a store is to blame for a clock's work. The clock names that store only after two ticks.
func isHeld(c messages.StallClock) bool {
	return len(c.HeldBy) > 0 || c.Finding == messages.FindingOutside
}

// stillClock is the blamed clock, or else the clock of work that stands still and has not been judged yet.
func stillClock(details *messages.LivenessDetails) messages.StallClock {
	still := blamedClock(details)
	if still.Kind != "" {
		return still
	}
	for _, c := range details.Clocks {
		if !c.Since.IsZero() && c.Finding == "" && !stallOfKind(c.Kind).shownByComponent && (still.Kind == "" || Blame(c.Kind) < Blame(still.Kind)) {
			still = c
		}
	}
	return still
}

// blamedClock is the clock of the stall to talk about. It is zero if no stall is suspected.
func blamedClock(details *messages.LivenessDetails) (blamed messages.StallClock) {
	// A cause may come to hold a tick after its symptom, as a dispatcher's stall does after that of its actors.
	holds := func(c messages.StallClock) bool {
		return slices.Contains(details.Stalls, c.Kind) ||
			len(details.Stalls) > 0 && c.Checkpoints == checkpoints-1 && c.Finding == messages.FindingInside && len(c.HeldBy) == 0
	}
	for _, c := range details.Clocks {
		if !holds(c) && !slices.Contains(details.Suspected, c.Kind) {
			continue
		}
		if blamed.Kind == "" || cmp.Or(TrueFirst(holds(c), holds(blamed)), TrueFirst(!c.Trial, !blamed.Trial),
			TrueFirst(!isHeld(c), !isHeld(blamed)), Blame(c.Kind)-Blame(blamed.Kind)) < 0 {
			blamed = c
		}
	}
	return blamed
}
