package actors_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
)

func (w *world) calls(path string) messages.CallCounts {
	return detailsAt[*messages.StoreDetails](w, path).Calls
}

func TestDoCountsACallByHowItEnded(t *testing.T) {
	for name, test := range map[string]struct {
		blocking          bool
		cancelAt, timeout time.Duration
		returns           error
		want              messages.CallCounts
	}{
		"a success":                      {want: messages.CallCounts{Succeeded: 1}},
		"an error":                       {returns: errRefused, want: messages.CallCounts{Failed: 1}},
		"a doubtful error":               {returns: actors.Doubtful(errRefused), want: messages.CallCounts{Doubtful: 1}},
		"given up early":                 {cancelAt: 900 * time.Millisecond, want: messages.CallCounts{Cancelled: 1}},
		"given up after a second":        {cancelAt: 1100 * time.Millisecond, want: messages.CallCounts{Failed: 1}},
		"given up, in a driver's words":  {cancelAt: time.Millisecond, returns: errRefused, want: messages.CallCounts{Cancelled: 1}},
		"given up, and meant to block":   {blocking: true, cancelAt: time.Minute, want: messages.CallCounts{Cancelled: 1}},
		"past its deadline":              {timeout: time.Millisecond, want: messages.CallCounts{Failed: 1}},
		"past it, and meant to block":    {blocking: true, timeout: time.Minute, want: messages.CallCounts{Cancelled: 1}},
		"past it before the call begins": {timeout: -1, want: messages.CallCounts{Cancelled: 1}},
	} {
		w := newWorld(t)
		reads := w.fake(w.AddStore, "events").Operation("read")
		if test.blocking {
			reads.MeantToBlock()
		}
		w.run()
		w.until(2500 * time.Millisecond)
		ctx, cancel := context.WithCancel(t.Context())
		if test.cancelAt != 0 {
			w.engine.Once(test.cancelAt, cancel)
		} else if test.timeout != 0 {
			ctx, _ = w.engine.WithTimeout(ctx, test.timeout)
		}
		var returned error
		err := reads.Do(ctx, func(ctx context.Context) error {
			if test.cancelAt != 0 || test.timeout != 0 {
				returned = w.engine.Await(ctx, nil)
			}
			if test.returns != nil {
				returned = test.returns
			}
			return returned
		})
		cancel()
		assert.Equal(t, returned, err, name)
		assert.Equal(t, test.want, w.calls("stores/events"), name)
	}
}

func TestDoAllocatesNothingAndSurvivesAPanic(t *testing.T) {
	w := newWorld(t)
	reads, ctx := w.fake(w.AddStore, "events").Operation("read"), t.Context()
	commands := must(w.AddCommands("accounts"))
	w.run()
	assert.Zero(t, testing.AllocsPerRun(2000, func() { _ = reads.Do(ctx, answers) }))
	assert.ErrorContains(t, reads.Do(ctx, nil), "its function is nil")

	commands.Begin()
	assert.Panics(t, func() { _ = reads.Do(ctx, func(context.Context) error { panic("a bug") }) })
	assert.Equal(t, 181*time.Second, w.failsLivenessAt(time.Hour), "the call is under way no longer")
}

func TestACallUnderWayCountsAsTheCommandsOwn(t *testing.T) {
	for name, test := range map[string]struct {
		beginsAt time.Duration
		blocking bool
		unclear  bool
	}{
		"with it":        {beginsAt: 10 * time.Minute, unclear: true},
		"shortly before": {beginsAt: 9*time.Minute + 30*time.Second, unclear: true},
		"a while after":  {beginsAt: 11*time.Minute + 30*time.Second, unclear: true},
		"long before":    {beginsAt: time.Minute},
		"meant to block": {beginsAt: 10 * time.Minute, blocking: true},
		"just now":       {beginsAt: 12*time.Minute + 50*time.Second},
	} {
		w := newWorld(t)
		reads, commands := w.fake(w.AddStore, "events").Operation("read"), must(w.AddCommands("accounts"))
		if test.blocking {
			reads.MeantToBlock()
		}
		w.engine.Every(300*time.Millisecond, func() { // other calls come and go
			call := reads.Begin()
			w.engine.Once(2*time.Second, func() { call.End(nil) })
		})
		w.engine.Once(test.beginsAt, func() { reads.Begin() })
		w.engine.Once(10*time.Minute, commands.Begin)
		w.run()
		stalledAfter := w.failsLivenessAt(time.Hour) - 10*time.Minute
		assert.Equal(t, test.unclear, detailsAt[*messages.LivenessDetails](w, "liveness").Trial, name)
		if test.unclear {
			assert.InDelta(t, 22.5, stalledAfter.Minutes(), 7.5, name)
		} else {
			assert.InDelta(t, 180, stalledAfter.Seconds(), 1, name)
		}
	}
}

func TestTrialsAreSpreadOverAFleetAndWaitOutAnOutage(t *testing.T) {
	trialAt := func(node string, outage time.Duration, change func(*actors.Options)) time.Duration {
		w := newWorld(t)
		w.NodeHealth = must(actors.New(node, actors.WithClock(w.engine), quiet, changed(change)))
		events := w.fake(w.AddStore, "events")
		must(w.AddCommands("accounts")).Begin()
		events.Operation("read").Begin()
		w.run()
		if outage > 0 {
			events.fail()
			w.engine.Once(outage, events.heal)
		}
		return w.failsLivenessAt(3 * time.Hour)
	}
	tenMinutes := func(o *actors.Options) { o.TrialAfter = 10 * time.Minute }
	times := map[time.Duration]bool{}
	for i := range 5 {
		at := trialAt(fmt.Sprint("node-", i), 0, tenMinutes)
		assert.InDelta(t, 15, at.Minutes(), 5)
		times[at] = true
	}
	assert.Len(t, times, 5)
	assert.InDelta(t, 59, (trialAt("node-1", time.Hour, tenMinutes) - trialAt("node-1", 0, tenMinutes)).Minutes(), 0.5)
	assert.Zero(t, trialAt("node-1", 0, func(o *actors.Options) { o.NoTrials = true }))
	assert.GreaterOrEqual(t, trialAt("node-1", 0, func(o *actors.Options) { o.TrialAfter = time.Second }), 3*time.Minute)
}

func TestAStoreIsAskedWhyOnlyWhileCallsDoNotReturn(t *testing.T) {
	for finding, want := range map[messages.Finding]string{
		messages.FindingOutside: "DEGRADED held", messages.FindingInside: "DOWN stalled", messages.FindingUnclear: "DEGRADED unclear",
	} {
		w := newWorld(t)
		askedAt := map[time.Duration]int{}
		events := w.fake(w.AddStore, "events", actors.ExplainedBy(func(context.Context) (messages.Finding, string, error) {
			askedAt[w.engine.Monotonic()]++
			return finding, "they wait for a lock\nheld by password=hunter2", nil
		}))
		commands := must(w.AddCommands("accounts"))
		w.run()
		w.until(time.Minute)
		require.Empty(t, askedAt)

		commands.Begin()
		call := events.Operation("insert").Begin()
		w.until(10 * time.Minute)
		assert.Equal(t, want, w.finding("liveness"))
		assert.Equal(t, finding == messages.FindingOutside, w.finding("stores/events") == "DEGRADED calls_waiting")
		assert.NotContains(t, fmt.Sprint(w.report().Find("liveness").Message, w.report().Find("stores/events").Message), "hunter2")
		for at, times := range askedAt {
			assert.Equal(t, 1, times, at)
		}

		call.End(nil)
		commands.End()
		w.until(10*time.Minute + 2*time.Second)
		assert.Equal(t, messages.Up, w.report().Status)
	}
}

func TestReadinessBacksOffWhileOnlyTheProbePasses(t *testing.T) {
	for _, required := range []bool{false, true} {
		w := newWorld(t)
		events := w.fake(w.AddStore, "events")
		if required {
			events.Operation("append").Require()
		}
		outcome, returns, wasReady := errRefused, 0, false
		w.engine.Every(time.Second, func() {
			if required {
				events.Operation("read").Record(nil)
			}
			if w.Ready() {
				events.Operation("append").Record(outcome)
			}
			if w.Ready() && !wasReady {
				returns++
			}
			wasReady = w.Ready()
		})
		w.run()
		w.until(20 * time.Second)
		assert.Equal(t, map[bool]string{false: "DOWN calls_failing", true: "DOWN operation_failing"}[required], w.finding("stores/events"))
		w.until(time.Hour)
		assert.InDelta(t, 15, returns, 5)

		outcome = nil
		w.until(time.Hour + 15*time.Minute)
		require.True(t, w.Ready())
		outcome, returns = errRefused, 0
		w.until(time.Hour + 16*time.Minute + 20*time.Second)
		assert.Equal(t, 2, returns, "a good stretch has reset the back-off")
	}
}

func TestAnOperationThatReturnsOnlyDoubtfulErrorsDegradesItsStore(t *testing.T) {
	w := newWorld(t)
	reads, commands := w.fake(w.AddStore, "events").Operation("select"), must(w.AddCommands("accounts"))
	w.run()
	for range 10 {
		reads.Record(actors.Doubtful(errRefused))
		reads.Record(nil)
	}
	w.until(time.Second)
	require.Equal(t, "UP", w.finding("stores/events"))

	commands.Begin()
	stop := w.engine.Every(time.Second, func() { reads.Record(actors.Doubtful(errRefused)) })
	w.until(10 * time.Minute)
	assert.Equal(t, "DEGRADED operation_errors", w.finding("stores/events"))
	assert.Contains(t, w.report().Find("stores/events").Message, "select")
	assert.Equal(t, "DEGRADED unclear", w.finding("liveness"))
	stop()
	w.until(11 * time.Minute)
	assert.Equal(t, "UP", w.finding("stores/events"))
}

func TestAnErrorThatNeedsARestartFailsLivenessUntilASuccess(t *testing.T) {
	closed := fmt.Errorf("publish: %w", actors.NeedsRestart(errRefused))
	for name, wire := range map[string]func(w *world) (report func(error)){
		"a call, though the probe passes": func(w *world) func(error) { return w.fake(w.AddStore, "events").Operation("append").Record },
		"a probe": func(w *world) func(error) {
			events := w.fake(w.AddSecondaryStore, "events")
			return func(err error) {
				events.behaviour = func(context.Context) error { return err }
				require.NoError(t, w.Sample(t.Context()))
			}
		},
		"a run": func(w *world) func(error) {
			ingest := must(w.AddSupervisor("ingest"))
			return func(err error) { _ = ingest.Run(t.Context(), func(context.Context, *actors.Run) error { return err }) }
		},
		"a task": func(w *world) func(error) { return must(w.AddSupervisor("ingest")).TaskEnded },
	} {
		w := newWorld(t)
		report := wire(w)
		w.run()
		w.until(time.Minute)
		report(closed)
		assert.Equal(t, time.Minute+15*time.Second, w.failsLivenessAt(time.Hour), name)
		assert.Equal(t, messages.StallRestart, detailsAt[*messages.LivenessDetails](w, "liveness").Stalled, name)
		assert.Contains(t, w.AppendLiveChecks(nil), messages.Check{Name: "restart", Reason: messages.ReasonStalled}, name)
		w.until(2 * time.Minute)
		require.False(t, w.Live(), name)
		report(nil)
		w.until(2*time.Minute + time.Second)
		assert.True(t, w.Live(), name)
	}
}

func TestTheHostsAnswerOutweighsABackendsDoubt(t *testing.T) {
	w := newWorld(t)
	reads := w.fake(w.AddStore, "events", actors.Answers(func(err error) bool { return errors.Is(err, errRefused) })).Operation("read")
	w.run()
	reads.Record(actors.Doubtful(errRefused))
	assert.Equal(t, messages.CallCounts{Succeeded: 1}, w.report().Find("stores/events").Details.(*messages.StoreDetails).Calls)
}
