package actors_test

import (
	"context"
	"fmt"
	"io/fs"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/messages"
)

func TestTheLifecycleIsSeenAtOnceEvenWithEveryActorWedged(t *testing.T) {
	w := newWorld(t)
	w.Start()
	w.engine.Settle()
	for _, path := range w.engine.Paths() {
		w.engine.Hold(path, true)
	}
	assert.False(t, w.Ready())
	assert.False(t, w.StartedUp())

	w.SetState(messages.Running)
	assert.True(t, w.Ready())
	w.SetState(messages.Stopping)
	w.SetState(messages.Running)
	assert.Equal(t, messages.Stopping, w.State())
	assert.False(t, w.Ready())
	assert.True(t, w.StartedUp())

	assert.True(t, w.Live())
	w.Fatal(messages.Origin{}, errRefused)
	assert.False(t, w.Live())
}

func TestAnUnknownStateChangesNothingAndIsKept(t *testing.T) {
	w := newWorld(t)
	w.SetState("running")
	w.engine.Settle()
	assert.Equal(t, messages.New, w.State())
	history, _ := w.ErrorsOf("node")
	require.Len(t, history.Errors, 1)
	assert.Contains(t, history.Errors[0].Message, `state "running" is none of`)
}

func TestTheFirstFatalStaysThroughRestartsOfActorsAndOfTheRuntime(t *testing.T) {
	w := newWorld(t)
	w.run()
	w.Fatal(messages.Origin{Part: "executor", Partition: new(3)}, fmt.Errorf("append: %w", &fs.PathError{Op: "write", Err: fs.ErrClosed}))
	w.Fatal(messages.Origin{Part: "later"}, nil)
	for range 20 {
		for _, path := range w.engine.Paths() {
			w.engine.Panic(path)
		}
	}
	require.NoError(t, w.Close())
	w.Start()
	w.until(time.Hour)

	assert.False(t, w.Ready())
	assert.False(t, w.Live())
	details := detailsAt[*messages.LivenessDetails](w, "liveness")
	assert.Equal(t, messages.Origin{Part: "executor", Partition: new(3)}, details.Fatal.Origin)
	assert.Equal(t, int64(2), details.FatalErrors)
	assert.Equal(t, "DOWN fatal", w.finding("node"))
	assert.Equal(t, []string{"liveness"}, w.report().Causes)
}

func TestAGuardedLoopIsFatalUnlessItReturns(t *testing.T) {
	for name, test := range map[string]struct {
		loop func()
		live bool
	}{
		"return":    {func() {}, true},
		"panic":     {func() { panic("boom") }, false},
		"nil panic": {func() { panic(nil) }, false},
		"Goexit":    {runtime.Goexit, false},
	} {
		h := realNode(t)
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			h.Guard(messages.Origin{Part: "loop"}, test.loop)
		}()
		<-ended
		assert.Equal(t, test.live, h.Live(), name)
	}
}

func TestDrainWaitsBeforeItEndsTheWatches(t *testing.T) {
	w := newWorld(t)
	w.run()
	w.engine.Go(func() { assert.NoError(t, w.Drain(context.Background(), 5*time.Second)) })
	w.until(5*time.Second - 1)
	assert.False(t, w.Ready())
	assert.False(t, isClosed(w.Drained()))
	w.until(5 * time.Second)
	assert.True(t, isClosed(w.Drained()))
	assert.NoError(t, w.Drain(t.Context(), 0))
}

func TestADrainThatIsCutShortStillEndsTheWatches(t *testing.T) {
	h := realNode(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, h.Drain(ctx, time.Hour), context.Canceled)
	assert.True(t, isClosed(h.Drained()))
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func TestCloseDropsProbesAndStopsWatchedTime(t *testing.T) {
	w := newWorld(t)
	events := w.fake(w.AddStore, "events")
	w.run()
	w.Start()
	events.hang()
	w.until(12 * time.Second)
	require.NoError(t, w.Close())
	w.until(time.Hour)

	assert.False(t, w.Running())
	assert.Equal(t, "DOWN not_watched", w.finding("node"))
	assert.Equal(t, "UP", w.finding("stores/events"))
	assert.Empty(t, w.Errors())
	require.ErrorIs(t, w.Sample(t.Context()), actors.ErrNotRunning)

	events.heal()
	w.run()
	assert.True(t, w.Ready())
	assert.Equal(t, secondsList(0, 10, 3600), events.probedAt)
	assert.Zero(t, w.report().Paused, "being closed is no pause")
}

func TestCloseLeavesNoGoroutineButThoseItNames(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		others := goleak.IgnoreCurrent()
		h := realNode(t)
		release := make(chan struct{})
		var entered atomic.Int32
		must(h.AddStore("polite", func(ctx context.Context) error { entered.Add(1); <-ctx.Done(); return ctx.Err() }))
		must(h.AddStore("deaf", func(context.Context) error { entered.Add(1); <-release; return nil }))
		must(h.AddPool("drivers", func(ctx context.Context, _ func()) error { entered.Add(1); <-ctx.Done(); return ctx.Err() }))
		h.Start()
		h.SetState(messages.Running)
		eventually(t, func() bool { return entered.Load() == 3 }, "all are inside the host's code")

		require.EqualError(t, h.Close(), "the health runtime is closed, but the host's code has not returned: the probe of stores/deaf")
		close(release)
		require.NoError(t, h.Close())
		goleak.VerifyNone(t, others)
	})
}

func TestAPlainMockClockDrivesItATickAtATime(t *testing.T) {
	mock := clock.NewMock()
	h := realNode(t, actors.WithClock(mock), changed(func(o *actors.Options) { o.StallTimeout = 10 * time.Second }))
	commands := must(h.AddCommands("accounts"))
	h.Start()
	h.SetState(messages.Running)
	commands.Begin()
	began := mock.Now()
	eventually(t, func() bool { mock.Add(time.Second); return !h.Live() }, "the command stalls")
	assert.GreaterOrEqual(t, mock.Since(began), 10*time.Second)
}

func TestAWedgedAggregatorFailsLivenessAndSaysSo(t *testing.T) {
	w := newWorld(t)
	w.run()
	w.engine.Hold(seam.AggregatorPath, true)
	w.until(3 * time.Minute)
	assert.True(t, w.Live())
	w.until(3*time.Minute + time.Second)
	assert.False(t, w.Live())
	history := w.History()
	assert.Contains(t, history[len(history)-1].Message, `own actor "aggregator" has not answered`)

	w.engine.Hold(seam.AggregatorPath, false)
	w.until(3*time.Minute + 3*time.Second)
	assert.True(t, w.Live())
	assert.Equal(t, "UP", w.finding("liveness"))
}

func TestRunUntilIsTheWholeLifecycle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := realNode(t)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		began := time.Now()
		go h.RunUntil(ctx, 5*time.Second)
		time.Sleep(59 * time.Second)
		assert.True(t, h.Ready())
		time.Sleep(2 * time.Second)
		assert.Equal(t, messages.Stopping, h.State())
		<-h.Drained()
		assert.Equal(t, 65*time.Second, time.Since(began))
	})
}
