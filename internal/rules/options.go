package rules

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// Options are the thresholds. Package actors documents them, and converts its own type to this type. The compiler
// therefore keeps the two types alike.
type Options struct {
	SampleInterval         time.Duration
	StoreDownAfter         time.Duration
	FailureWindow          time.Duration
	HandoverGrace          time.Duration
	StallTimeout           time.Duration
	TrialAfter             time.Duration
	NoTrials               bool
	ObserveOnly            bool
	UnreadyWhenStuck       bool
	ReconcileTimeout       time.Duration
	TopicsRequired         bool
	MaxInFlight            int
	ExecutorSaturation     float64
	LagDegradedAt          int64
	ParkedDegradedAt       int64
	SubscriptionStuckAfter time.Duration
	UnhealthyAfter         int
	HealthyAfter           int
	UnhealthyFor           time.Duration
	TaskUnhealthyAfter     int
	TaskHealthyAfter       int
	RunTimeout             time.Duration
	ErrorsStored           int
	NoStacks               bool
}

// Thresholds is a set of options that can be overridden together for one component.
type Thresholds uint

// The sets of thresholds. An option that is in no set applies to the whole runtime, and cannot be overridden.
const (
	AnyThresholds Thresholds = 1 << iota // the options that every component can override
	ProbeThresholds
	FailureThresholds
	HandoverThresholds
	StallThresholds
	ReconcileThresholds
	TopicThresholds
	SubscriptionThresholds
	SupervisorThresholds
)

// Tick is how often the runtime looks at the node.
func (o Options) Tick() time.Duration { return min(time.Second, o.StallTimeout/10) }

// ReconcileOverdueAfter returns the reconcile timeout, or its default.
func (o Options) ReconcileOverdueAfter() time.Duration {
	return cmp.Or(o.ReconcileTimeout, min(time.Minute, o.StallTimeout/3))
}

// StallLimits returns the thresholds on one node for the work that these options judge. The tick is a parameter,
// because work that overrides stallTimeout still has the runtime's tick.
func (o Options) StallLimits(node string, tick time.Duration) StallLimits {
	limits := StallLimits{Timeout: o.StallTimeout, Tick: tick, TrialAfter: Never, RetryAfter: o.retryAfter()}
	if !o.NoTrials {
		limits.TrialAfter = TrialAfter(node, o.TrialAfter, o.StallTimeout)
	}
	return limits
}

// retryAfter returns the first wait after a restart that did not help. The wait applies even if trials are switched
// off.
func (o Options) retryAfter() time.Duration { return trialBase(o.TrialAfter, o.StallTimeout) }

// Validate returns an error that lists every invalid option with its name, value and range, or nil.
func (o Options) Validate() error {
	var problems []error
	for _, row := range o.rows() {
		if !row.valid {
			problems = append(problems, fmt.Errorf("option %s is %s, and must be %s", row.name, row.value, row.want))
		}
	}
	return errors.Join(problems...)
}

// ValidateOverride is [Options.Validate] for one component's options, which may differ from the runtime's only
// in the thresholds that judge it.
func (o Options) ValidateOverride(base Options, judging Thresholds) error {
	own := o
	if judging&ReconcileThresholds == 0 {
		own.ReconcileTimeout = 0 // the runtime's reconcile timeout may be above this component's stall timeout
	}
	problems, before := []error{own.Validate()}, base.rows()
	for i, row := range o.rows() {
		if row.value != before[i].value && row.set&(judging|AnyThresholds) == 0 {
			problems = append(problems, fmt.Errorf("option %s cannot be overridden for it", row.name))
		}
	}
	return errors.Join(problems...)
}

// ValidateChange is [Options.Validate] for options that replace others while the node runs.
func (o Options) ValidateChange(before Options) error {
	if o.NoStacks != before.NoStacks { // work that began while stacks were off has not noted its goroutine
		return errors.Join(o.Validate(), errors.New("option noStacks cannot change while the node runs"))
	}
	return o.Validate()
}

// ChangesFrom describes each option that has changed, as in "stallTimeout 3m0s -> 5m0s".
func (o Options) ChangesFrom(before Options) (changes []string) {
	old := before.rows()
	for i, row := range o.rows() {
		if row.value != old[i].value {
			changes = append(changes, fmt.Sprintf("%s %s -> %s", row.name, old[i].value, row.value))
		}
	}
	return changes
}

type optionRow struct {
	name, value string
	set         Thresholds
	valid       bool
	want        string
}

func newOptionRow[T any](name string, value T, set Thresholds, valid bool, want string) optionRow {
	return optionRow{name, fmt.Sprint(value), set, valid, want}
}

func (o Options) rows() []optionRow {
	positive := func(name string, d time.Duration, set Thresholds) optionRow {
		return newOptionRow(name, d, set, d > 0, "> 0")
	}
	notNegative := func(name string, d time.Duration, set Thresholds) optionRow {
		return newOptionRow(name, d, set, d >= 0, ">= 0")
	}
	count := func(name string, n int64, set Thresholds) optionRow {
		return newOptionRow(name, n, set, n >= 1, ">= 1")
	}
	flag := func(name string, on bool, set Thresholds) optionRow { return newOptionRow(name, on, set, true, "") }
	return []optionRow{
		positive("sampleInterval", o.SampleInterval, 0),
		notNegative("storeDownAfter", o.StoreDownAfter, ProbeThresholds),
		positive("failureWindow", o.FailureWindow, FailureThresholds),
		notNegative("handoverGrace", o.HandoverGrace, HandoverThresholds),
		newOptionRow("stallTimeout", o.StallTimeout, StallThresholds, o.StallTimeout >= 100*time.Millisecond, ">= 100ms"),
		notNegative("trialAfter", o.TrialAfter, StallThresholds),
		flag("noTrials", o.NoTrials, StallThresholds),
		flag("observeOnly", o.ObserveOnly, 0),
		flag("unreadyWhenStuck", o.UnreadyWhenStuck, 0),
		newOptionRow("reconcileTimeout", o.ReconcileTimeout, ReconcileThresholds,
			o.ReconcileTimeout == 0 || o.ReconcileTimeout > 0 && o.ReconcileTimeout < o.StallTimeout,
			fmt.Sprintf(">= 0 and < stallTimeout (%s)", o.StallTimeout)),
		flag("topicsRequired", o.TopicsRequired, TopicThresholds),
		count("maxInFlight", int64(o.MaxInFlight), 0),
		newOptionRow("executorSaturation", o.ExecutorSaturation, 0, o.ExecutorSaturation > 0 && o.ExecutorSaturation <= 1, "in (0, 1]"),
		count("lagDegradedAt", o.LagDegradedAt, SubscriptionThresholds),
		count("parkedDegradedAt", o.ParkedDegradedAt, SubscriptionThresholds),
		positive("subscriptionStuckAfter", o.SubscriptionStuckAfter, SubscriptionThresholds),
		count("unhealthyAfter", int64(o.UnhealthyAfter), SupervisorThresholds),
		count("healthyAfter", int64(o.HealthyAfter), SupervisorThresholds),
		notNegative("unhealthyFor", o.UnhealthyFor, SupervisorThresholds),
		count("taskUnhealthyAfter", int64(o.TaskUnhealthyAfter), SupervisorThresholds),
		count("taskHealthyAfter", int64(o.TaskHealthyAfter), SupervisorThresholds),
		notNegative("runTimeout", o.RunTimeout, SupervisorThresholds),
		newOptionRow("errorsStored", o.ErrorsStored, AnyThresholds, o.ErrorsStored >= 1 && o.ErrorsStored <= 10000, "1 to 10000"),
		flag("noStacks", o.NoStacks, 0),
	}
}
