package actors_test

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/messages"
)

func earlyTrials(o *actors.Options) {
	o.NoTrials, o.TrialAfter = false, o.StallTimeout
	o.SampleInterval, o.SubscriptionStuckAfter = 50*time.Millisecond, 100*time.Millisecond
}

// shows waits for a component's status and reason, such as "DEGRADED stuck", and returns the report that has them.
func (f *field) shows(path, finding string) (report *messages.Report) {
	f.t.Helper()
	eventually(f.t, func() bool {
		report = must(f.Health(f.ctx))
		component := report.Find(path)
		return component != nil && findingOf(component.Verdict) == finding
	}, path+" is "+finding)
	return report
}

func (f *field) getsATrial(kind messages.StallKind) {
	f.t.Helper()
	report := f.shows(messages.PathLiveness, "DOWN stalled")
	details := report.Find(messages.PathLiveness).Details.(*messages.LivenessDetails)
	assert.Equal(f.t, []messages.StallKind{kind}, details.Stalls)
	assert.True(f.t, details.Trial)
	assert.Equal(f.t, messages.RestartHelpsUnknown, report.Diagnosis.RestartHelps)
}

// getsNoTrial waits for longer than the latest trial takes under earlyTrials.
func (f *field) getsNoTrial() {
	f.t.Helper()
	testkit.Stays(f.t, f.Live, 4*f.Options().StallTimeout, 10*time.Millisecond, "the node is live")
}

// loseDeliveries runs a consumer whose channel of deliveries is closed under it.
func (f *field) loseDeliveries() {
	deliveries := make(chan int)
	go func() { deliveries <- 1; close(deliveries) }()
	require.ErrorIs(f.t, f.Loop("deliveries", func() error {
		for delivery := range deliveries {
			f.t.Log("delivered", delivery)
		}
		return errRefused
	}), errRefused)
}

func (f *field) loseScheduler(options ...actors.ComponentOption) {
	job := must(f.AddJob("billing", append(options, actors.Every(100*time.Millisecond))...))
	require.NoError(f.t, job.Do(f.ctx, answers))
}

func (f *field) losePartition(options ...actors.ComponentOption) {
	var position atomic.Int64
	must(f.AddSubscription("billing", "invoices", func(context.Context) (messages.SubscriptionReading, error) {
		return messages.SubscriptionReading{Partitions: []messages.PartitionReading{{Partition: 0, Position: position.Add(1)}, {Partition: 1, Lag: 5}}}, nil
	}, options...))
}

func (f *field) loseBroker() (back func()) {
	var isBack atomic.Bool
	must(f.AddSecondaryStore("broker", func(context.Context) error {
		if isBack.Load() {
			return nil
		}
		return errRefused
	}))
	return func() { isBack.Store(true) }
}

func TestWorkThatHasStoppedComing(t *testing.T) {
	t.Parallel()
	testkit.EachAlone(t, map[string]func(*field){
		"a loop ends": func(f *field) {
			options := f.Options()
			options.NoTrials = true
			require.NoError(f.t, f.SetOptions(options))
			f.loseDeliveries()
			assert.NotEqual(f.t, messages.Up, must(f.Health(f.ctx)).Find("loops/deliveries").Status)
			details := f.shows(messages.PathLiveness, "DOWN stalled").Find(messages.PathLiveness).Details.(*messages.LivenessDetails)
			assert.Equal(f.t, messages.StallLoop, details.Stalled)
			assert.Equal(f.t, &messages.LoopDetails{Ended: 1, LastError: "connection refused"},
				f.shows("loops/deliveries", "DOWN loop_ended").Find("loops/deliveries").Details)
		},
		"a loop runs again": func(f *field) {
			f.loseDeliveries()
			f.work.Go(func() { _ = f.Loop("deliveries", func() error { f.onChannel(); return nil }) })
			f.shows("loops/deliveries", "UP")
			f.staysLive()
		},
		"a loop ends in a drain": func(f *field) {
			f.SetState(messages.Stopping)
			f.loseDeliveries()
			f.staysLive()
			f.shows("loops/deliveries", "UP")
		},
		"a loop ends while its broker is away": func(f *field) {
			back := f.loseBroker()
			f.loseDeliveries()
			f.shows(messages.PathLiveness, "DEGRADED held")
			f.getsNoTrial()
			back()
			f.shows("loops/deliveries", "DOWN loop_ended")
		},
		"a scheduler dies": func(f *field) {
			f.loseScheduler()
			f.getsATrial(messages.StallSchedule)
		},
		"a scheduler's store is away": func(f *field) {
			f.loseBroker()
			f.loseScheduler()
			f.getsNoTrial()
		},
		"a scheduler stops on standby": func(f *field) {
			f.SetStandby(true)
			f.loseScheduler()
			f.getsNoTrial()
		},
		"the scheduler of a job that is not critical dies": func(f *field) {
			f.loseScheduler(actors.NotCritical())
			f.shows("jobs/billing", "DEGRADED run_overdue")
			f.getsNoTrial()
		},
		"a partition is not read": func(f *field) {
			f.losePartition()
			f.shows("subscriptions/billing/invoices", "DEGRADED stuck")
			f.getsNoTrial()
		},
		"a critical partition is not read": func(f *field) {
			f.losePartition(actors.Critical())
			f.getsATrial(messages.StallSubscription)
		},
	}, func(t *testing.T, play func(*field)) { play(newField(t, earlyTrials)) })
}

func TestALoopThatPanicsOrExitsIsFatal(t *testing.T) {
	panicking := runningNode(t)
	require.ErrorContains(t, panicking.Loop("deliveries", func() error { panic("a bug") }), "a bug")
	assert.False(t, panicking.Live())

	exiting := runningNode(t)
	go func() { _ = exiting.Loop("deliveries", func() error { runtime.Goexit(); return nil }) }()
	eventually(t, func() bool { return !exiting.Live() }, "the node is not live")
}

func TestAnInvalidLoopIsNotRun(t *testing.T) {
	w := newWorld(t)
	notRun := func() error { panic("it was run") }
	require.ErrorContains(t, w.Loop("a/b", notRun), "a name must be")
	require.ErrorContains(t, w.Loop("a", notRun, actors.Required()), "Required does not apply")
	require.ErrorContains(t, w.Loop("a", nil), "nil")
	for i := range 1024 {
		require.NoError(t, w.Loop(fmt.Sprint(i), func() error { return nil }))
	}
	require.ErrorContains(t, w.Loop("a", notRun), "1024 names")
}
