package rules

import (
	"cmp"
	"slices"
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

func (t Trouble) blocksReadiness() bool {
	return t.Status == messages.Down && (t.Gates || t.Path == messages.PathNode)
}

// Causes lists the root cause, and then the other troubles that are no symptoms, the gravest and then the oldest
// first. It reorders troubles.
func Causes(troubles []Trouble, root string) []string {
	// What the symptoms follow from may not show, as with a lease store that no group uses.
	if slices.ContainsFunc(troubles, func(t Trouble) bool { return !t.Symptom }) {
		troubles = slices.DeleteFunc(troubles, func(t Trouble) bool { return t.Symptom && t.Path != root })
	}
	slices.SortStableFunc(troubles, func(a, b Trouble) int {
		return cmp.Or(TrueFirst(a.Path == root, b.Path == root), TrueFirst(a.Status == messages.Down, b.Status == messages.Down), cmp.Compare(a.Since, b.Since))
	})
	causes := make([]string, len(troubles))
	for i, t := range troubles {
		causes[i] = t.Path
	}
	return causes
}

// TrueFirst compares for a sort.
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
	rankDoubt // a store that answers again, though its latest call of some operation failed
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
	switch recovered := t.recoveredStore(); {
	case recovered != nil && len(recovered.FailingOperations) > 0:
		return rankDoubt
	case recovered != nil:
		return rankPast
	case t.blocksReadiness() && !t.Symptom:
		return rankBlocking
	case t.Symptom:
		return rankSymptom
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
	case clock.Kind == messages.StallRestart && len(clock.HeldBy) == 0, clock.Kind == messages.StallStore:
		return rankBroken
	case clock.Kind == messages.StallCondition || clock.Kind == messages.StallListener || hasStoppedComing(clock.Kind): // which say more themselves
		return rankSymptom
	case clock.Finding == messages.FindingInside, !t.Symptom && len(clock.HeldBy) == 0:
		return rankSuspected
	default:
		return rankSymptom
	}
}

// recoveredStore is the trouble's store, if that has succeeded since the failures for which it is DEGRADED.
func (t Trouble) recoveredStore() *messages.StoreDetails {
	store, reason := t.store()
	if store == nil || reason != messages.ReasonRecentFailures || !store.FailingSince.IsZero() {
		return nil
	}
	return store
}

// store is the one that the trouble is about, if any, with its own reason.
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

// byBlame orders the kinds of stall so that each comes before those that it tends to bring about.
var byBlame = []messages.StallKind{
	messages.StallRestart, messages.StallDrivers, messages.StallStore, messages.StallDispatcher, messages.StallActor, messages.StallReconcile,
	messages.StallSupervisor, messages.StallJob, messages.StallRoute, messages.StallListener, messages.StallKernel,
	messages.StallMutex, messages.StallLoop, messages.StallSchedule, messages.StallSubscription, messages.StallCondition, messages.StallRuntime,
}

// hasStoppedComing reports whether a kind of stall is of work that no longer starts. No goroutine waits in such work.
func hasStoppedComing(kind messages.StallKind) bool {
	return kind == messages.StallLoop || kind == messages.StallSchedule || kind == messages.StallSubscription
}

// Blame is lower for the kind of stall that is the likelier cause of the other.
func Blame(kind messages.StallKind) int { return slices.Index(byBlame, kind) }

// blamedClock is that of the stall to talk about. It is zero if none is suspected.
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
			TrueFirst(len(c.HeldBy) == 0, len(blamed.HeldBy) == 0), Blame(c.Kind)-Blame(blamed.Kind)) < 0 {
			blamed = c
		}
	}
	return blamed
}
