// Package component says what a component is: the interface that each kind implements, and the services that
// it is given. It knows no kind, and nothing of how a cell runs.
package component

import (
	"context"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// Component is the part of a cell that differs from one kind to the next. Except for Moved, its methods run under the
// cell's mutex, and so must run none of the host's code.
type Component interface {
	Tunable
	// Moved tells the ticker, from atomics alone, that the cell must be woken.
	Moved() bool
	// Advance reads the host's counters into the rule, and starts the work that is due.
	Advance(now rules.Stamp)
	// Judge gives the verdict, and the next time at which the cell must be woken.
	Judge(now time.Duration) (verdict messages.Verdict, deadline time.Duration)
	// Details describes the component for a report. It must change nothing.
	Details(now time.Duration) messages.Details
	// IsSymptom reports whether a verdict other than UP only follows from another component's trouble.
	IsSymptom(now time.Duration, verdict messages.Verdict) bool
}

// Tunable is a component, or a part of one, whose thresholds can change while it runs.
type Tunable interface {
	// Tune takes the component's options, with its overrides applied, and passes them on to its clocks and its prober.
	// It runs under the cell's mutex. A constructor calls Tune too, so that each threshold is read in one place.
	Tune(now time.Duration, options rules.Options)
}

// Retiring is a component that must release something when it is removed.
type Retiring interface {
	// Retire releases what the component holds. It runs under the cell's mutex.
	Retire()
}

// Dating is a component whose status may begin later than its failure does, or last longer.
type Dating interface {
	// Failure dates the latest failure, for the change to a verdict. It runs under the cell's mutex.
	Failure(now time.Duration, verdict messages.Verdict) rules.Period
}

// Direct is a component that keeps all its state in atomics, which the plain probes read. A report reads the same
// atomics, so that it agrees with the probes even while the component's actor is stuck.
type Direct interface {
	// Read returns the current verdict and details, without the cell's mutex.
	Read() (messages.Verdict, messages.Details)
}

// Clock measures a stall. A cell keeps its clocks running beside its component.
type Clock interface {
	// Running tells the ticker, from atomics alone, that the cell must be woken at each tick.
	Running() bool
	// Start is called when the clock joins the node, Stop when it leaves, and Step after each Advance. All three run
	// under the cell's mutex.
	Start()
	Stop()
	Step(now time.Duration) (deadline time.Duration)
}

// Kind is what all the components that one Add method makes have in common.
type Kind struct {
	Noun    string        // what error messages call the component
	Section rules.Section // zero if the components are not in the report's tree
	Folder  string        // the start of their paths, if they have no section
	Reports messages.Kind
	// Lasting says that the details of a component that is UP do not change with time alone, so a poll may reuse its
	// last answer. The details must then come only from the component's errors, from state under the cell's mutex, and
	// from atomics that Moved reads.
	Lasting bool

	Accepts    OptionSet        // the options that apply, besides Override and OnRemove
	Thresholds rules.Thresholds // the thresholds that judge the kind, and so can be overridden
}

// Path returns the path of the component of this kind that has this name.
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

// ThresholdsOf returns the thresholds that judge a component of this kind with these settings.
func (k *Kind) ThresholdsOf(settings Settings) rules.Thresholds {
	if settings.Critical {
		return k.Thresholds | rules.StallThresholds
	}
	return k.Thresholds
}

// OptionSet is a set of the options of the Add methods.
type OptionSet uint

// The options that only some kinds accept.
const (
	Required OptionSet = 1 << iota
	Critical
	WaitsOn
	Answers
	ExplainedBy
	CheckedBy
	OnReconcileOverdue
	StartDelay
	NotCritical // a kind that accepts NotCritical is critical by default
	Every
	Dependency
	ActorKinds
)

// Settings are the options of one Add call that are common to many kinds.
type Settings struct {
	Name               string
	Options            rules.Options
	Overridden         bool
	Required, Critical bool
	Waits              Waits

	// The remaining options each apply to one or two kinds. A function is nil unless the host gave it.
	StartDelay, Period time.Duration
	Dependency         bool
	Answers            []func(error) bool
	Check              func(context.Context) (messages.Verdict, error)
	Explain            func(context.Context) (messages.Finding, string, error)
	OnOverdue          func(context.Context)
}

// StoreClass is a set of the kinds of store.
type StoreClass uint8

// The kinds of store.
const (
	PrimaryStores StoreClass = 1 << iota
	SecondaryStores
	LeaseStores
)

// Waits says which stores some work waits on. The zero value is no store.
type Waits struct {
	Named   bool       // the host has named the stores, so no default applies
	Paths   []string   // paths are kept in place of handles, so that a store can be replaced
	Classes StoreClass // the work waits on every store of these classes
}

// Or returns w if the host has named the stores, and otherwise the default.
func (w Waits) Or(otherwise Waits) Waits {
	if w.Named {
		return w
	}
	return otherwise
}

// The usual defaults: the stores that a write needs, and all the stores.
var (
	WritePath  = Waits{Classes: PrimaryStores | LeaseStores}
	EveryStore = Waits{Classes: PrimaryStores | LeaseStores | SecondaryStores}
)
