package actors

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// Options are the runtime's thresholds. Start from [DefaultOptions], since the zero value is not valid.
// Every duration is in watched time, which leaves out the pauses of the process.
type Options struct {
	// SampleInterval is how often stores are probed, subscriptions read and conditions checked.
	// Above zero; 10s by default.
	SampleInterval time.Duration `json:"sampleInterval" yaml:"sampleInterval"`
	// StoreDownAfter is how long a store may fail before it is DOWN, and also a probe's timeout,
	// which is a second at least. Zero or more; 15s by default, which rides out a failover.
	StoreDownAfter time.Duration `json:"storeDownAfter" yaml:"storeDownAfter"`
	// FailureWindow is how long a failure or a panic keeps its component DEGRADED. Above zero; 1m by default.
	FailureWindow time.Duration `json:"failureWindow" yaml:"failureWindow"`
	// HandoverGrace is how long partitions may be on the move, or a topic rebalancing. Zero or more;
	// 1m by default. Keep it above the time to live of a lease.
	HandoverGrace time.Duration `json:"handoverGrace" yaml:"handoverGrace"`
	// StallTimeout is how long work may stand still, while its stores answer, before liveness fails.
	// At least 100ms; 3m by default. Keep it well above the slowest honest piece of work.
	StallTimeout time.Duration `json:"stallTimeout" yaml:"stallTimeout"`
	// TrialAfter is how long work may stay unclear, counted from when it stopped, before a restart is tried.
	// Each node adds up to as much again, by a hash of its id. Zero or more. Zero, the default, means five
	// times StallTimeout, and a trial never comes sooner than that timeout.
	TrialAfter time.Duration `json:"trialAfter" yaml:"trialAfter"`
	// NoTrials leaves unclear work DEGRADED for as long as it lasts. False by default.
	NoTrials bool `json:"noTrials" yaml:"noTrials"`
	// ReconcileTimeout is when a lease group's reconcile is overdue. Below StallTimeout. Zero, the
	// default, means a third of StallTimeout, and a minute at most.
	ReconcileTimeout time.Duration `json:"reconcileTimeout" yaml:"reconcileTimeout"`
	// TopicsRequired makes the node unready while it does not read one of its topics. True by default.
	TopicsRequired bool `json:"topicsRequired" yaml:"topicsRequired"`
	// MaxInFlight is how many commands the host lets run at once. At least 1; 4096 by default.
	MaxInFlight int `json:"maxInFlight" yaml:"maxInFlight"`
	// ExecutorSaturation is the share of MaxInFlight at which the executor is DEGRADED. Above 0 and
	// at most 1; 0.9 by default.
	ExecutorSaturation float64 `json:"executorSaturation" yaml:"executorSaturation"`
	// LagDegradedAt is the lag at which a subscription is DEGRADED. At least 1; 10000 by default.
	LagDegradedAt int64 `json:"lagDegradedAt" yaml:"lagDegradedAt"`
	// ParkedDegradedAt is the same for its parked entries. At least 1; 100 by default.
	ParkedDegradedAt int64 `json:"parkedDegradedAt" yaml:"parkedDegradedAt"`
	// SubscriptionStuckAfter is how long a partition with lag may stay at one position. Above zero;
	// 1m by default.
	SubscriptionStuckAfter time.Duration `json:"subscriptionStuckAfter" yaml:"subscriptionStuckAfter"`
	// UnhealthyAfter is how many failed runs in a row make a supervisor unhealthy. At least 1; 3 by default.
	UnhealthyAfter int `json:"unhealthyAfter" yaml:"unhealthyAfter"`
	// HealthyAfter is how many clean runs in a row make it healthy again. At least 1; 3 by default.
	HealthyAfter int `json:"healthyAfter" yaml:"healthyAfter"`
	// UnhealthyFor is the least time that those failed runs, or failed tasks, must span. Zero or
	// more; zero by default. Raise it for a loop that retries quickly.
	UnhealthyFor time.Duration `json:"unhealthyFor" yaml:"unhealthyFor"`
	// TaskUnhealthyAfter is how many task failures, with no progress between them, make a supervisor
	// unhealthy. At least 1; 3 by default.
	TaskUnhealthyAfter int `json:"taskUnhealthyAfter" yaml:"taskUnhealthyAfter"`
	// TaskHealthyAfter is how many successes in a row make it healthy again. At least 1; 3 by default.
	TaskHealthyAfter int `json:"taskHealthyAfter" yaml:"taskHealthyAfter"`
	// RunTimeout is how long a supervisor may show no sign of life. Zero or more. Zero, the default,
	// means StallTimeout.
	RunTimeout time.Duration `json:"runTimeout" yaml:"runTimeout"`
	// ErrorsStored is how many errors each component keeps. From 1 to 10000; 100 by default.
	ErrorsStored int `json:"errorsStored" yaml:"errorsStored"`
}

// DefaultOptions suit a node under a kubelet with its own defaults.
func DefaultOptions() Options {
	return Options{
		SampleInterval:         10 * time.Second,
		StoreDownAfter:         15 * time.Second,
		FailureWindow:          time.Minute,
		HandoverGrace:          time.Minute,
		StallTimeout:           3 * time.Minute,
		TopicsRequired:         true,
		MaxInFlight:            4096,
		ExecutorSaturation:     0.9,
		LagDegradedAt:          10000,
		ParkedDegradedAt:       100,
		SubscriptionStuckAfter: time.Minute,
		UnhealthyAfter:         3,
		HealthyAfter:           3,
		TaskUnhealthyAfter:     3,
		TaskHealthyAfter:       3,
		ErrorsStored:           100,
	}
}

// Tick is how often the runtime looks at the node: a tenth of StallTimeout, and a second at most.
func (o Options) Tick() time.Duration { return min(time.Second, o.StallTimeout/10) }

// Validate refuses all the invalid options together, each with its name, value and range.
func (o Options) Validate() error {
	var problems []error
	for _, row := range o.rows() {
		if !row.valid {
			problems = append(problems, fmt.Errorf("option %s is %s, and must be %s", row.name, row.value, row.want))
		}
	}
	return errors.Join(problems...)
}

func (o Options) reconcileTimeout() time.Duration {
	return cmp.Or(o.ReconcileTimeout, min(time.Minute, o.StallTimeout/3))
}

type optionRow struct {
	name, value string
	valid       bool
	want        string
}

func newOptionRow[T any](name string, value T, valid bool, want string) optionRow {
	return optionRow{name, fmt.Sprint(value), valid, want}
}

func (o Options) rows() []optionRow {
	positive := func(name string, d time.Duration) optionRow { return newOptionRow(name, d, d > 0, "> 0") }
	notNegative := func(name string, d time.Duration) optionRow { return newOptionRow(name, d, d >= 0, ">= 0") }
	count := func(name string, n int64) optionRow { return newOptionRow(name, n, n >= 1, ">= 1") }
	return []optionRow{
		positive("sampleInterval", o.SampleInterval),
		notNegative("storeDownAfter", o.StoreDownAfter),
		positive("failureWindow", o.FailureWindow),
		notNegative("handoverGrace", o.HandoverGrace),
		newOptionRow("stallTimeout", o.StallTimeout, o.StallTimeout >= 100*time.Millisecond, ">= 100ms"),
		notNegative("trialAfter", o.TrialAfter),
		newOptionRow("noTrials", o.NoTrials, true, ""),
		newOptionRow("reconcileTimeout", o.ReconcileTimeout, o.ReconcileTimeout == 0 || o.ReconcileTimeout > 0 && o.ReconcileTimeout < o.StallTimeout,
			fmt.Sprintf(">= 0 and < stallTimeout (%s)", o.StallTimeout)),
		newOptionRow("topicsRequired", o.TopicsRequired, true, ""),
		count("maxInFlight", int64(o.MaxInFlight)),
		newOptionRow("executorSaturation", o.ExecutorSaturation, o.ExecutorSaturation > 0 && o.ExecutorSaturation <= 1, "in (0, 1]"),
		count("lagDegradedAt", o.LagDegradedAt),
		count("parkedDegradedAt", o.ParkedDegradedAt),
		positive("subscriptionStuckAfter", o.SubscriptionStuckAfter),
		count("unhealthyAfter", int64(o.UnhealthyAfter)),
		count("healthyAfter", int64(o.HealthyAfter)),
		notNegative("unhealthyFor", o.UnhealthyFor),
		count("taskUnhealthyAfter", int64(o.TaskUnhealthyAfter)),
		count("taskHealthyAfter", int64(o.TaskHealthyAfter)),
		notNegative("runTimeout", o.RunTimeout),
		newOptionRow("errorsStored", o.ErrorsStored, o.ErrorsStored >= 1 && o.ErrorsStored <= 10000, "1 to 10000"),
	}
}
