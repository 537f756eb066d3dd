package actors_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
)

// failsLivenessAt runs until the node is not live, and returns that time, or zero if it never is.
func (w *world) failsLivenessAt(limit time.Duration) time.Duration {
	if !w.engine.AdvanceUntil(limit, func() bool { return !w.Live() }) {
		return 0
	}
	return w.engine.Monotonic()
}

func TestEachCheckpointProbesAfreshThoughCallsSucceed(t *testing.T) {
	w := newWorld(t)
	events := w.fake(w.AddStore, "events")
	w.engine.Every(time.Second, func() { events.Operation("read").Record(nil) })
	commands := must(w.AddCommands("accounts"))
	w.run()
	commands.Begin()
	assert.Equal(t, 181*time.Second, w.failsLivenessAt(time.Hour))
	assert.Equal(t, secondsList(0, 61, 121, 181), events.probedAt)

	events.fail()
	w.until(10 * time.Minute)
	assert.False(t, w.Live(), "a later outage does not undo a stall")
	commands.End()
	w.until(10*time.Minute + time.Second)
	assert.True(t, w.Live())
}

func TestWorkWaitsOnlyOnTheStoresThatItNames(t *testing.T) {
	for name, test := range map[string]struct {
		waitsOn func(events, search *actors.Store) actors.ComponentOption
		away    string
		stalls  bool
	}{
		"by default on the write path": {func(_, _ *actors.Store) actors.ComponentOption { return actors.ComponentOption{} }, "events", false},
		"and not on the rest":          {func(_, _ *actors.Store) actors.ComponentOption { return actors.ComponentOption{} }, "search", true},
		"on a named one":               {func(_, search *actors.Store) actors.ComponentOption { return actors.WaitsOn(search) }, "search", false},
		"and then on no other":         {func(_, search *actors.Store) actors.ComponentOption { return actors.WaitsOn(search) }, "events", true},
		"on nothing":                   {func(_, _ *actors.Store) actors.ComponentOption { return actors.WaitsOn() }, "events", true},
	} {
		w := newWorld(t)
		stores := map[string]*fakeStore{"events": w.fake(w.AddStore, "events"), "search": w.fake(w.AddSecondaryStore, "search")}
		commands := must(w.AddCommands("accounts", test.waitsOn(stores["events"].Store, stores["search"].Store)))
		w.run()
		stores[test.away].hang()
		commands.Begin()
		assert.Equal(t, test.stalls, w.failsLivenessAt(time.Hour) != 0, name)
	}
}

func TestRemovingTheStoreThatHoldsAClockLetsItGoOn(t *testing.T) {
	w := newWorld(t)
	events, commands := w.fake(w.AddStore, "events"), must(w.AddCommands("accounts"))
	w.run()
	events.hang()
	commands.Begin()
	w.until(10 * time.Minute)
	assert.Equal(t, []string{"events"}, detailsAt[*messages.LivenessDetails](w, "liveness").HeldBy)
	assert.Equal(t, []string{"stores/events"}, w.report().Causes)

	events.Remove()
	assert.InDelta(t, 12*time.Minute, w.failsLivenessAt(time.Hour), float64(10*time.Second))
}

func TestLeavingRunningOrClosingZeroesTheClocks(t *testing.T) {
	w := newWorld(t)
	must(w.AddCommands("accounts")).Begin()
	w.Start()
	w.until(time.Hour)
	w.SetState(messages.Running)
	assert.Equal(t, time.Hour+3*time.Minute, w.failsLivenessAt(2*time.Hour))

	require.NoError(t, w.Close())
	w.Start()
	assert.True(t, w.Live())
	assert.Equal(t, time.Hour+6*time.Minute, w.failsLivenessAt(2*time.Hour))

	w.SetState(messages.Stopping)
	assert.Zero(t, w.failsLivenessAt(2*time.Hour))
}

func TestAPoolIsOfferedATickEachThirtiethOfTheTimeoutUpToABound(t *testing.T) {
	w := newWorld(t)
	var queued []func()
	pool := must(w.AddPool("drivers", func(_ context.Context, tick func()) error {
		queued = append(queued, tick)
		return nil
	}))
	w.run()
	assert.Equal(t, 3*time.Minute, w.failsLivenessAt(time.Hour))
	require.Len(t, queued, 31)

	queued[0]()
	w.until(3*time.Minute + time.Second)
	assert.True(t, w.Live())
	assert.Equal(t, 6*time.Minute+time.Second, w.failsLivenessAt(time.Hour))
	w.until(time.Hour)
	assert.Len(t, queued, 1+128)
	pool.Remove()
	w.engine.Settle()
	assert.True(t, w.Live())
}

func TestAPoolThatRefusesBlocksOrPanicsHasNotRunItsTick(t *testing.T) {
	for name, submit := range map[string]func(*world, context.Context) error{
		"refuses": func(*world, context.Context) error { return errRefused },
		"blocks":  func(w *world, ctx context.Context) error { return w.engine.Await(ctx, nil) },
		"panics":  func(*world, context.Context) error { panic("send on closed channel") },
	} {
		w := newWorld(t)
		must(w.AddPool("drivers", func(ctx context.Context, _ func()) error { return submit(w, ctx) }))
		w.run()
		assert.Equal(t, 3*time.Minute, w.failsLivenessAt(time.Hour), name)
		assert.NoError(t, w.Close(), name)
	}
}

func TestABusyPoolThatTakesATickNowAndThenIsNotStuck(t *testing.T) {
	w := newWorld(t)
	offers := 0
	must(w.AddPool("drivers", func(_ context.Context, tick func()) error {
		offers++
		if offers%50 != 0 {
			return errRefused
		}
		tick()
		return nil
	}))
	w.run()
	assert.Zero(t, w.failsLivenessAt(time.Hour))
}

func TestAWedgedCellOfTheRuntimeIsAStall(t *testing.T) {
	// The clock starts at the first wake-up, which for an idle store is the next sample.
	for path, firstSeen := range map[string]time.Duration{"liveness": time.Second, "executor": time.Second, "stores/events": 11 * time.Second} {
		w := newWorld(t)
		w.fake(w.AddStore, "events")
		must(w.AddCommands("accounts"))
		w.run()
		require.True(t, w.engine.Hold(path, true))
		assert.Equal(t, firstSeen+3*time.Minute, w.failsLivenessAt(time.Hour), path)
		assert.Equal(t, "DOWN stalled", w.finding("liveness"), path)
		assert.Equal(t, messages.StallRuntime, detailsAt[*messages.LivenessDetails](w, "liveness").Stalled)
		assert.False(t, w.report().Live)
	}
}

func TestRetryingARefusedWriteIsNoStallEvenBetweenPauses(t *testing.T) {
	w := newWorld(t)
	events := w.fake(w.AddStore, "events")
	must(w.AddCommands("accounts")).Begin()
	w.run()
	w.stutter(200, func() {
		events.Operation("read").Record(nil)
		events.Operation("append").Record(errRefused)
		require.True(t, w.Live())
	})
}

func TestWorkWaitsOnTheStoreThatReplacesItsOwn(t *testing.T) {
	w := newWorld(t)
	first := w.fake(w.AddSecondaryStore, "search")
	must(w.AddCommands("accounts", actors.WaitsOn(first.Store))).Begin()
	first.Remove()
	w.fake(w.AddSecondaryStore, "search").fail()
	w.run()
	assert.Zero(t, w.failsLivenessAt(time.Hour))
}

func TestAPoolThatDroppedItsTickAtCloseGetsAnother(t *testing.T) {
	w := newWorld(t)
	must(w.AddPool("drivers", func(ctx context.Context, tick func()) error {
		w.engine.Once(time.Second/2, func() {
			if ctx.Err() == nil {
				tick()
			}
		})
		return nil
	}))
	w.run()
	require.NoError(t, w.Close())
	w.Start()
	assert.Zero(t, w.failsLivenessAt(time.Hour))
}
