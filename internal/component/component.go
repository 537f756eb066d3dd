// Package component says what a component is: the interface that each kind implements, and the services that
// it is given. It knows no kind, and nothing of how a cell runs.
package component

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// Component is what differs from one kind of cell to the next. Except for Moved, its methods run under the
// cell's mutex, and so must run none of the host's code.
type Component interface {
	Tunable
	// Moved tells the ticker, from atomics alone, that the cell must be woken.
	Moved() bool
	// Advance folds counters, and starts the work that is due.
	Advance(now rules.Stamp)
	// Judge gives the verdict, and the next time at which the cell must be woken.
	Judge(now time.Duration) (verdict messages.Verdict, deadline time.Duration)
	// Details changes nothing.
	Details(now time.Duration) messages.Details
	// IsSymptom reports whether a verdict other than UP only follows from another component's trouble.
	IsSymptom(now time.Duration, verdict messages.Verdict) bool
}

// Tunable is a component, or a part of one, whose thresholds can change while it runs.
type Tunable interface {
	// Tune takes its options, with its overrides on top, under the cell's mutex. A constructor calls it too, so
	// that each threshold is read in one place. It passes them on to the meter, the prober and the like.
	Tune(now time.Duration, options rules.Options)
}

// Retiring is a component that has something to let go of when it is removed.
type Retiring interface {
	// Retire runs under the cell's mutex.
	Retire()
}

// Direct is a component whose state is all in atomics, and that the plain probes read. A report must agree
// with those even while its actor is wedged.
type Direct interface {
	// Read needs no mutex.
	Read() (messages.Verdict, messages.Details)
}

// Clock is a stall's, which a cell keeps running beside its component.
type Clock interface {
	// Running tells the ticker, from atomics alone, that the cell must be woken at each tick.
	Running() bool
	// Start and Stop are called when it joins the node and leaves it, and Step after each Advance. All three
	// run under the cell's mutex.
	Start()
	Stop()
	Step(now time.Duration) (deadline time.Duration)
}

// Kind is what all the components that one Add method makes have in common.
type Kind struct {
	Noun    string        // for error messages
	Section rules.Section // none for those that are not in the tree
	Folder  string        // what their paths start with, if they have no section
	Reports messages.Kind
	// Lasting says that the details of one that is UP do not change with time alone. They come only from its
	// errors, from state under the cell's mutex, and from atomics that Moved looks at. So a poll may pass it over.
	Lasting bool

	Accepts    Option           // besides Override and OnRemove
	Thresholds rules.Thresholds // that judge them, and so can be overridden
}

// Path is that of the component with this name.
func (k *Kind) Path(name string) string {
	switch section := k.Section.Info(); {
	case section.Single:
		return section.Name
	case k.Section == 0:
		return k.Folder + "/" + name
	default:
		return section.Name + "/" + name
	}
}

// ThresholdsOf are those that judge one component of the kind.
func (k *Kind) ThresholdsOf(settings Settings) rules.Thresholds {
	if settings.Critical {
		return k.Thresholds | rules.StallThresholds
	}
	return k.Thresholds
}

// Option is a set of the options of the Add methods.
type Option uint

// The options that only some kinds accept.
const (
	Required Option = 1 << iota
	Critical
	WaitsOn
	Answers
	ExplainedBy
	CheckedBy
	OnReconcileOverdue
	StartDelay
	NotCritical // a kind that accepts it is critical by default
	Every
	Dependency
	ActorKinds
)

// Settings are what the options of one Add call came to, as far as kinds share them.
type Settings struct {
	Name               string
	Options            rules.Options
	Overridden         bool
	Required, Critical bool
	Waits              Waits
}

// StoreClass is a set of the kinds of store.
type StoreClass uint8

// The kinds of store.
const (
	PrimaryStores StoreClass = 1 << iota
	SecondaryStores
	LeaseStores
)

// Waits says which stores some work waits on. The zero value is none.
type Waits struct {
	Named   bool       // by the host, so that no default applies
	Paths   []string   // and not handles, so that a store can be replaced
	Classes StoreClass // every store of these
}

// Or returns the waits, or a default if the host named none.
func (w Waits) Or(otherwise Waits) Waits {
	if w.Named {
		return w
	}
	return otherwise
}

// The usual defaults.
var (
	WritePath  = Waits{Classes: PrimaryStores | LeaseStores}
	EveryStore = Waits{Classes: PrimaryStores | LeaseStores | SecondaryStores}
)
