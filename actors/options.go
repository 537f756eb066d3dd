package actors

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// Options are the runtime's thresholds. Start from [DefaultOptions], since the zero value is not valid. No duration
// counts the time for which the whole process was paused.
type Options struct {
	// SampleInterval is how often stores are probed, subscriptions read and conditions checked.
	// Above zero; 10s by default.
	SampleInterval time.Duration `json:"sampleInterval" yaml:"sampleInterval"`
	// StoreDownAfter is how long a store may fail before it is DOWN. It is also the timeout of a probe, though a probe
	// always gets at least a second. Zero or more; 15s by default, which rides out a failover.
	StoreDownAfter time.Duration `json:"storeDownAfter" yaml:"storeDownAfter"`
	// FailureWindow is how long a failure or a panic keeps its component DEGRADED. Above zero; 1m by default.
	FailureWindow time.Duration `json:"failureWindow" yaml:"failureWindow"`
	// HandoverGrace is how long partitions may be on the move, or a topic rebalancing. Zero or more;
	// 1m by default. Keep it above the time to live of a lease.
	HandoverGrace time.Duration `json:"handoverGrace" yaml:"handoverGrace"`
	// StallTimeout is how long work may stand still, while its stores answer, before liveness fails. At least 100ms; 3m
	// by default. Keep it well above the slowest healthy piece of work.
	StallTimeout time.Duration `json:"stallTimeout" yaml:"stallTimeout"`
	// TrialAfter is how long unclear work may stand still before a restart is tried. Work is unclear if it may be
	// waiting for something outside the process. Each node adds up to 100% to the time, by a hash of its id, so that a
	// fleet does not restart at once. Zero or more. Zero, the default, means five times StallTimeout. A trial never
	// comes sooner than StallTimeout.
	TrialAfter time.Duration `json:"trialAfter" yaml:"trialAfter"`
	// NoTrials leaves unclear work DEGRADED for as long as it lasts. False by default.
	NoTrials bool `json:"noTrials" yaml:"noTrials"`
	// ObserveOnly keeps every stall from failing liveness, so that the runtime can be tried safely. The report, the log
	// and a metric say when the node would have been restarted. A fatal error still fails liveness. False by default.
	ObserveOnly bool `json:"observeOnly" yaml:"observeOnly"`
	// UnreadyWhenStuck makes the node unready while a stall holds, so that a node whose restart is put off leaves the
	// load balancer. False by default, since a stall that every node has would take them all out.
	UnreadyWhenStuck bool `json:"unreadyWhenStuck" yaml:"unreadyWhenStuck"`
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
	// ParkedDegradedAt is the number of parked entries at which a subscription is DEGRADED. At least 1; 100 by default.
	ParkedDegradedAt int64 `json:"parkedDegradedAt" yaml:"parkedDegradedAt"`
	// SubscriptionStuckAfter is how long a partition with lag may stay at one position. Above zero;
	// 1m by default.
	SubscriptionStuckAfter time.Duration `json:"subscriptionStuckAfter" yaml:"subscriptionStuckAfter"`
	// UnhealthyAfter is how many failed runs in a row make a supervisor unhealthy. At least 1; 3 by default.
	UnhealthyAfter int `json:"unhealthyAfter" yaml:"unhealthyAfter"`
	// HealthyAfter is how many clean runs in a row make a supervisor healthy again. At least 1; 3 by default.
	HealthyAfter int `json:"healthyAfter" yaml:"healthyAfter"`
	// UnhealthyFor is the least time that a row of failed runs or tasks must span to make a supervisor unhealthy. Zero
	// or more; zero by default. Raise it for a loop that retries quickly.
	UnhealthyFor time.Duration `json:"unhealthyFor" yaml:"unhealthyFor"`
	// TaskUnhealthyAfter is how many task failures, with no progress between them, make a supervisor
	// unhealthy. At least 1; 3 by default.
	TaskUnhealthyAfter int `json:"taskUnhealthyAfter" yaml:"taskUnhealthyAfter"`
	// TaskHealthyAfter is how many task successes in a row make a supervisor healthy again. At least 1; 3 by default.
	TaskHealthyAfter int `json:"taskHealthyAfter" yaml:"taskHealthyAfter"`
	// RunTimeout is how long a supervisor may show no sign of life. Zero or more. Zero, the default,
	// means StallTimeout.
	RunTimeout time.Duration `json:"runTimeout" yaml:"runTimeout"`
	// ErrorsStored is how many errors each component keeps. From 1 to 10000; 100 by default.
	ErrorsStored int `json:"errorsStored" yaml:"errorsStored"`
	// NoStacks keeps the runtime from reading goroutines' stacks. Evidence then has no stack and names no line. The
	// runtime also cannot see what work waits for, so work that waits on an undeclared server fails liveness as a
	// deadlock does. False by default.
	NoStacks bool `json:"noStacks" yaml:"noStacks"`
}

// DefaultOptions returns thresholds that suit a node under a kubelet with default probe settings.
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

// Tick returns how often the runtime looks at the node: a tenth of StallTimeout, and a second at most.
func (o Options) Tick() time.Duration { return rules.Options(o).Tick() }

// Validate returns an error that lists every invalid option with its name, value and range. It returns nil if all are
// valid.
func (o Options) Validate() error { return rules.Options(o).Validate() }

// Options returns the options that are in force.
func (h *NodeHealth) Options() Options { return Options(*h.runtime.Options()) }

// SetOptions replaces the options while the node runs. Each component's [Override] is applied to the new options. If
// the result is invalid for the runtime or for any component, SetOptions returns an error and changes nothing. NoStacks
// cannot be changed.
//
// Work that is standing still keeps its age. After StallTimeout is shortened, no new stall holds for a third of the new
// timeout. A longer StallTimeout takes back a stall that has not lasted that long.
func (h *NodeHealth) SetOptions(options Options) error {
	return h.runtime.SetOptions(rules.Options(options))
}

// Advice proposes thresholds, from the longest standstills and outages that the node has survived since it started. It
// changes no option.
func (h *NodeHealth) Advice() messages.Advice { return h.board.Advice() }
