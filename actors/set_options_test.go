package actors_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/messages"
)

func (w *world) set(change func(*actors.Options)) {
	w.t.Helper()
	options := w.Options()
	change(&options)
	require.NoError(w.t, w.SetOptions(options))
	w.engine.Settle()
}

func (w *world) setStallTimeout(timeout time.Duration) {
	w.t.Helper()
	w.set(func(o *actors.Options) { o.StallTimeout = timeout })
}

func TestANewStallTimeoutReachesAClockThatRuns(t *testing.T) {
	const s = time.Second
	for name, stick := range stuckWork(t) {
		for _, c := range []struct{ at, timeout, failsAt time.Duration }{
			{5 * s, 30 * s, 30 * s},
			{50 * s, 30 * s, 70 * s},   // it has passed no checkpoint
			{130 * s, 30 * s, 140 * s}, // it has passed two, and still gets a third
			{175 * s, 30 * s, 180 * s}, // as it would have
			{130 * s, 300 * time.Millisecond, 130*s + 100*time.Millisecond},
			{5 * s, 600 * s, 600 * s},
			{179 * s, 600 * s, 600 * s},
			{179 * s, 210 * s, 210 * s},
			{250 * s, 600 * s, 600 * s}, // it held, and is taken back
			{250 * s, 240 * s, 250 * s}, // it holds by either
			{250 * s, 30 * s, 250 * s},
		} {
			w := newWorld(t)
			stick(w, actors.ComponentOption{})
			w.run()
			w.until(c.at)
			w.setStallTimeout(c.timeout)
			assert.Equal(t, c.failsAt, w.failsLivenessAt(time.Hour), "%s: %+v", name, c)
		}
	}
}

func TestAnOverrideStaysOnTopOfNewOptions(t *testing.T) {
	for name, stick := range stuckWork(t) {
		for want, change := range map[time.Duration]func(*actors.Options){
			3 * time.Minute: func(o *actors.Options) { o.StallTimeout = 3 * time.Minute }, // no different at first
			2 * time.Minute: func(o *actors.Options) { o.StallTimeout *= 4 },
		} {
			w := newWorld(t)
			stick(w, actors.Override(change))
			w.run()
			w.until(10 * time.Second)
			w.setStallTimeout(30 * time.Second)
			assert.Equal(t, want, w.failsLivenessAt(time.Hour), name)
		}
	}
}

func TestOptionsThatKeepChangingLoseNoStall(t *testing.T) {
	for name, stick := range stuckWork(t) {
		w := newWorld(t)
		stick(w, actors.ComponentOption{})
		w.run()
		for n := 0; w.Live(); n++ { // more often than a tick comes
			require.Less(t, w.engine.Monotonic(), 4*time.Second, name)
			w.setStallTimeout(3*time.Second + time.Duration(n%2)*300*time.Millisecond)
			w.until(w.engine.Monotonic() + 100*time.Millisecond)
		}
		assert.GreaterOrEqual(t, w.engine.Monotonic(), 3*time.Second, name)
	}
}

func TestWorkThatMovesOrIsHeldOutlastsAnyChange(t *testing.T) {
	w := newWorld(t)
	events := w.fake(w.AddStore, "events")
	must(w.AddCommands("held", actors.Critical())).Begin()
	must(w.AddPool("drivers", func(_ context.Context, tick func()) error { tick(); return nil }, actors.WaitsOn()))
	events.fail()
	w.run()
	for _, timeout := range []time.Duration{time.Second, time.Hour, 100 * time.Millisecond, 3 * time.Minute} {
		require.Zero(t, w.failsLivenessAt(w.engine.Monotonic()+61900*time.Millisecond))
		w.setStallTimeout(timeout)
	}
	assert.Zero(t, w.report().Paused, "a shorter tick makes no pause of the time since the last")
	events.heal()
	assert.NotZero(t, w.failsLivenessAt(w.engine.Monotonic()+3*time.Minute))
}

func TestClocksWithNoCheckpointsGetAThirdOfAShorterTimeout(t *testing.T) {
	w := newWorld(t)
	w.run()
	w.engine.Hold(seam.AggregatorPath, true)
	w.until(100 * time.Second)
	w.setStallTimeout(30 * time.Second)
	assert.Equal(t, 111*time.Second, w.failsLivenessAt(time.Hour))
	w.setStallTimeout(15 * time.Second)
	w.until(113 * time.Second)
	assert.False(t, w.Live(), "one that holds goes on holding")

	w = newWorld(t)
	events := w.fake(w.AddStore, "events")
	w.run()
	events.Operation("append").Record(actors.NeedsRestart(errRefused))
	w.until(10 * time.Second)
	w.set(func(o *actors.Options) { o.StoreDownAfter = 6 * time.Second })
	assert.Equal(t, 12*time.Second, w.failsLivenessAt(time.Hour))
}

func TestASupervisorsStallFollowsItsRunTimeout(t *testing.T) {
	w := newWorld(t, changed(func(o *actors.Options) { o.RunTimeout = 10 * time.Minute }))
	must(w.AddSupervisor("ingest", actors.Critical()))
	w.run()
	require.Equal(t, 10*time.Minute, w.failsLivenessAt(time.Hour))
	for _, timeout := range []time.Duration{5 * time.Minute, 2 * time.Minute} {
		w.setStallTimeout(timeout)
		assert.False(t, w.Live(), timeout)
	}
	w.set(func(o *actors.Options) { o.RunTimeout = 11 * time.Minute })
	assert.Equal(t, 11*time.Minute, w.failsLivenessAt(time.Hour))
}

func TestATrialFollowsNewOptions(t *testing.T) {
	w := newWorld(t)
	w.fake(w.AddStore, "events").Operation("append").Begin()
	must(w.AddCommands("accounts")).Begin()
	w.run()
	trialAt := w.failsLivenessAt(time.Hour)
	require.Greater(t, trialAt, 15*time.Minute)
	w.set(func(o *actors.Options) { o.NoTrials = true })
	require.Zero(t, w.failsLivenessAt(2*time.Hour))
	w.set(func(o *actors.Options) { o.NoTrials = false })
	assert.Equal(t, 2*time.Hour+time.Minute, w.failsLivenessAt(3*time.Hour), "a third of stallTimeout later")
	w.set(func(o *actors.Options) { o.TrialAfter = 150 * time.Minute })
	assert.InDelta(t, 10*trialAt, w.failsLivenessAt(6*time.Hour), float64(10*time.Second))
}

func TestEveryKindTakesItsNewThresholds(t *testing.T) {
	w := newWorld(t)
	events := w.fake(w.AddStore, "events")
	group := must(w.AddLeaseGroup("orders", 1, w.fake(w.AddLeaseStore, "leases").Store))
	group.SetRunning(true)
	must(w.AddTopic("payments"))
	must(w.AddCommands("accounts")).Begin()
	must(w.AddSubscription("projections", "balances", func(context.Context) (messages.SubscriptionReading, error) {
		return messages.SubscriptionReading{Parked: 5}, nil
	}))
	must(w.AddSupervisor("ingest"))
	must(w.AddProcess())
	pid := w.spawn("account", must(w.AddActors("accounts")).Watch(), w.obedient)
	w.run()
	w.send(pid, explode{})
	w.engine.Jump(time.Minute)
	w.until(65 * time.Second)
	for n := range 5 {
		events.Operation("append").Record(fmt.Errorf("error %d", n))
	}
	events.fail()
	w.until(68 * time.Second)

	changes := map[string][2]string{
		"stores/events":                      {"DEGRADED recent_failures", "DOWN lost_contact"},
		"ownership/orders":                   {"UP", "DOWN owns_none"},
		"topics/payments":                    {"DOWN joining", "DEGRADED joining"},
		"executor":                           {"UP", "DEGRADED saturated"},
		"subscriptions/projections/balances": {"UP", "DEGRADED parked"},
		"supervisors/ingest":                 {"UP", "DOWN run_overdue"},
		"actors/accounts":                    {"DEGRADED panicked", "UP"},
		"process":                            {"DEGRADED paused", "UP"},
	}
	for path, change := range changes {
		assert.Equal(t, change[0], w.finding(path), path)
	}
	w.set(func(o *actors.Options) {
		o.StoreDownAfter, o.HandoverGrace, o.RunTimeout, o.FailureWindow = time.Second, time.Second, time.Second, time.Second
		o.TopicsRequired, o.MaxInFlight, o.ParkedDegradedAt, o.ErrorsStored = false, 1, 5, 2
	})
	for path, change := range changes {
		assert.Equal(t, change[1], w.finding(path), path)
	}
	history, _ := w.ErrorsOf("stores/events")
	require.Len(t, history.Errors, 2)
	assert.Equal(t, "error 4", history.Errors[0].Message, "the newest stay: this and the probe's")
}

func TestANewSampleIntervalBeginsAtOnce(t *testing.T) {
	w := newWorld(t)
	events := w.fake(w.AddStore, "events")
	w.run()
	w.until(12 * time.Second)
	w.set(func(o *actors.Options) { o.SampleInterval = 3 * time.Second })
	w.until(20 * time.Second)
	assert.Equal(t, secondsList(0, 10, 12, 15, 18), events.probedAt)
}

func TestBadOptionsAreRefusedWhole(t *testing.T) {
	w := newWorld(t)
	must(w.AddCommands("accounts")).Begin()
	group := must(w.AddLeaseGroup("orders", 1, w.fake(w.AddLeaseStore, "leases").Store,
		actors.Override(func(o *actors.Options) { o.ReconcileTimeout = time.Minute })))
	w.run()

	short := w.Options()
	short.StallTimeout = 30 * time.Second
	invalid := short
	invalid.HealthyAfter = 0
	require.ErrorContains(t, w.SetOptions(invalid), "option healthyAfter is 0")
	require.ErrorContains(t, w.SetOptions(short), `lease group "orders": option reconcileTimeout is 1m0s`)
	blind := w.Options()
	blind.NoStacks = true
	require.ErrorContains(t, w.SetOptions(blind), "option noStacks cannot change")
	assert.Equal(t, actors.DefaultOptions(), w.Options())
	assert.Equal(t, 3*time.Minute, w.failsLivenessAt(time.Hour))

	group.Remove()
	require.NoError(t, w.SetOptions(short))
	assert.Equal(t, short, w.Options())
}

func TestOptionsMayChangeWhileComponentsComeAndTheRuntimeRestarts(t *testing.T) {
	h := realNode(t)
	options := h.Options()
	var all sync.WaitGroup
	all.Go(func() {
		for n := range 100 {
			options.StallTimeout, options.SampleInterval = time.Duration(5+n%2)*time.Second, time.Duration(1+n)*time.Second
			options.TopicsRequired = n < 99
			assert.NoError(t, h.SetOptions(options))
		}
	})
	all.Go(func() {
		for n := range 100 {
			must(h.AddTopic(fmt.Sprint("topic-", n)))
			must(h.AddCommands("accounts", stallsAfter(time.Hour))).Remove()
		}
	})
	all.Go(func() {
		for range 5 {
			h.Start()
			assert.NoError(t, h.Close())
		}
	})
	all.Wait()
	for _, topic := range must(h.Health(t.Context())).Find("topics").Components {
		assert.Equal(t, messages.Degraded, topic.Status, topic.Name)
	}
}

func TestAfterAnyChangesAStallHoldsNoSoonerThanItsTimeoutAndNoLaterThanOneMore(t *testing.T) {
	for seed := range uint64(80) {
		random := rand.New(rand.NewPCG(seed, 0))
		upTo := func(limit time.Duration) time.Duration { return time.Duration(random.Int64N(int64(limit))) }
		w := worldOn(t, newEngine(t, seed))
		events, latency := w.fake(w.AddStore, "events"), upTo(50*time.Millisecond)
		events.behaviour = func(ctx context.Context) error { return w.engine.Delay(ctx, latency) }
		must(w.AddCommands("accounts")).Begin()
		w.run()
		for range 1 + random.IntN(6) {
			if w.failsLivenessAt(w.engine.Monotonic()+upTo(40*time.Second)) != 0 {
				require.GreaterOrEqual(t, w.engine.Monotonic(), w.Options().StallTimeout, "seed %d", seed)
			}
			wasLive := w.Live()
			w.setStallTimeout(time.Second + upTo(2*time.Minute))
			require.False(t, wasLive && !w.Live(), "seed %d: at once", seed)
		}
		failedAt := w.failsLivenessAt(w.engine.Monotonic() + w.Options().StallTimeout + time.Second)
		require.GreaterOrEqual(t, failedAt, w.Options().StallTimeout, "seed %d", seed)
	}
}
