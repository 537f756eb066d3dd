package actors_test

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/internal/sim/engine"
	"github.com/nodehealth/nodehealth/messages"
)

var observeOnly = changed(func(o *actors.Options) { o.ObserveOnly = true })

// everyStall is stuckWork, with the two stalls that have no checkpoints.
func everyStall(t *testing.T) map[string]func(*world, actors.ComponentOption) {
	all := stuckWork(t)
	all["the runtime"] = func(w *world, _ actors.ComponentOption) { w.engine.Hold(seam.AggregatorPath, true) }
	all["the liveness actor"] = func(w *world, _ actors.ComponentOption) { w.engine.Hold(messages.PathLiveness, true) }
	all["an error that needs a restart"] = func(w *world, _ actors.ComponentOption) {
		must(w.AddTopic("payments", actors.Override(func(o *actors.Options) { o.TopicsRequired = false }))).JoinFailed(actors.NeedsRestart(errRefused))
	}
	return all
}

func (w *world) liveness() *messages.LivenessDetails {
	w.t.Helper()
	return detailsAt[*messages.LivenessDetails](w, "liveness")
}

// staysLiveUntil checks the probe at every timer, and all that has been told so far.
func (w *world) staysLiveUntil(at time.Duration, what string) {
	w.t.Helper()
	require.Zero(w.t, w.failsLivenessAt(at), what)
	for _, check := range w.AppendLiveChecks(nil) {
		assert.True(w.t, check.Passed, "%s: %s", what, check.Name)
	}
	for _, change := range w.History() {
		assert.True(w.t, change.Live && change.Reason != messages.ReasonStalled, "%s: %+v", what, change)
	}
}

func (w *world) toldOf(path string) (told []string) {
	for _, change := range w.History() {
		if change.Path == path {
			told = append(told, strings.TrimSpace(findingOf(change.Verdict)+" "+change.Message))
		}
	}
	return told
}

func TestUnderObserveOnlyNoStallFailsLiveness(t *testing.T) {
	for name, stick := range everyStall(t) {
		w := newWorld(t, observeOnly)
		stick(w, actors.ComponentOption{})
		w.run()
		w.staysLiveUntil(10*time.Minute, name)
		told := w.toldOf("liveness")
		assert.Regexp(t, "^DEGRADED put_off .* Liveness would have failed at 2030-01-01T00:0", told[len(told)-1], name)

		w.set(func(o *actors.Options) { o.ObserveOnly = false })
		assert.False(t, w.Live(), name)
	}
}

func TestObserveOnlySaysWhenTheNodeWouldHaveBeenRestarted(t *testing.T) {
	var log bytes.Buffer
	w := newWorld(t, observeOnly, actors.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	commands := must(w.AddCommands("accounts"))
	commands.Begin()
	w.run()
	w.until(5 * time.Minute)
	wouldHave := engine.Epoch.Add(3 * time.Minute)
	assert.True(t, w.report().Live && w.report().Ready)
	assert.Equal(t, []string{"liveness", "executor"}, w.report().Causes)
	assert.Equal(t, &messages.PutOff{By: messages.ByObserveOnly, Since: wouldHave}, w.liveness().PutOff)
	assert.Equal(t, messages.StallKernel, w.liveness().Stalled)
	assert.Regexp(t, `reason=put_off detail="No command.* Liveness would have failed at 2030-01-01T00:03:00Z, but the node is set only to observe`, log.String())

	commands.End()
	w.until(6 * time.Minute)
	assert.Equal(t, "UP", w.finding("liveness"))
	assert.Nil(t, w.liveness().PutOff)
	assert.Equal(t, wouldHave, w.liveness().WouldHaveRestarted)
	assert.Equal(t, map[messages.PutOffBy]int64{messages.ByObserveOnly: 1}, w.liveness().RestartsPutOff)
}

func TestAFatalErrorCountsWhateverPutsRestartsOff(t *testing.T) {
	w := newWorld(t, observeOnly)
	must(w.AddCommands("accounts")).Begin()
	w.run()
	require.NoError(t, w.BeginMaintenance(actors.Maintenance{For: time.Hour, Reason: "debugging", NoRestart: true}))
	w.until(5 * time.Minute)
	w.Fatal(messages.Origin{}, errRefused)
	assert.False(t, w.Live())
	assert.Equal(t, "DOWN fatal", w.finding("liveness"))
	assert.Nil(t, w.liveness().PutOff)
}

func TestUnreadyWhenStuck(t *testing.T) {
	options := changed(func(o *actors.Options) { o.ObserveOnly, o.UnreadyWhenStuck = true, true })
	for name, stick := range everyStall(t) {
		w := newWorld(t, options)
		w.run()
		stick(w, actors.ComponentOption{})
		w.until(10 * time.Second)
		require.True(t, w.AppendReadyChecks(nil)[0].Passed, name)
		w.staysLiveUntil(4*time.Minute, name)
		assert.False(t, w.Ready(), name)
		assert.Equal(t, messages.Check{Name: "node", Reason: messages.ReasonStuck}, w.AppendReadyChecks(nil)[0], name)
	}

	w := newWorld(t, options)
	events, commands := w.fake(w.AddSecondaryStore, "search"), must(w.AddCommands("accounts"))
	must(w.AddCommands("held", actors.Critical(), actors.WaitsOn(events.Store))).Begin()
	events.fail()
	commands.Begin()
	w.run()
	w.until(179 * time.Second)
	assert.True(t, w.report().Ready, "work that is only suspected or held is no stall")
	w.until(180 * time.Second)
	assert.Equal(t, "DOWN stuck", findingOf(w.report().Verdict))
	assert.NotContains(t, w.report().Causes, "node")
	commands.End()
	w.until(181 * time.Second)
	assert.True(t, w.Ready() && w.report().Ready)
}

func TestMaintenanceTakesTheNodeOutOfTheBalancerForItsTime(t *testing.T) {
	w := newWorld(t)
	w.run()
	require.NoError(t, w.BeginMaintenance(actors.Maintenance{For: time.Hour, Reason: "a new disk", Unready: true}))
	assert.False(t, w.Ready(), "as soon as the call returns")
	assert.Equal(t, "DOWN maintenance", findingOf(w.report().Verdict))
	assert.Equal(t, []string{"node"}, w.report().Causes)
	assert.Equal(t, &messages.Maintenance{Reason: "a new disk", Unready: true, Since: engine.Epoch, Until: engine.Epoch.Add(time.Hour)},
		detailsAt[*messages.NodeDetails](w, "node").Maintenance)

	w.until(time.Minute)
	require.NoError(t, w.BeginMaintenance(actors.Maintenance{For: 90500 * time.Millisecond, Reason: " nearly\ndone, password=hunter2 ", Unready: true}))
	require.True(t, w.engine.AdvanceUntil(time.Hour, w.Ready))
	assert.Equal(t, 150500*time.Millisecond, w.engine.Monotonic())
	_, exists := w.Maintenance()
	assert.False(t, exists)
	told := w.toldOf("node")
	assert.Equal(t, []string{
		"DOWN maintenance The node is out of the load balancer until 2030-01-01T01:00:00Z, for maintenance (a new disk).",
		`DOWN maintenance The node is out of the load balancer until 2030-01-01T00:02:30Z, for maintenance (nearly\ndone, password=***).`,
		"UP",
	}, told[len(told)-3:])
}

func TestMaintenancePutsOffEveryRestartUntilItEnds(t *testing.T) {
	for name, stick := range everyStall(t) {
		w := newWorld(t)
		w.run()
		require.NoError(t, w.BeginMaintenance(actors.Maintenance{For: 10 * time.Minute, Reason: "debugging", NoRestart: true}))
		stick(w, actors.ComponentOption{})
		w.staysLiveUntil(10*time.Minute-time.Millisecond, name)
		assert.True(t, w.AppendReadyChecks(nil)[0].Passed, name)
		assert.Equal(t, 10*time.Minute, w.failsLivenessAt(time.Hour), name)
	}
}

func TestMaintenanceTakesBackAFailedProbeAndCanBeEnded(t *testing.T) {
	w := newWorld(t)
	must(w.AddCommands("accounts")).Begin()
	w.run()
	require.NoError(t, w.BeginMaintenance(actors.Maintenance{For: time.Hour, Reason: "a new disk", Unready: true}))
	require.Equal(t, 3*time.Minute, w.failsLivenessAt(time.Hour), "being out of the balancer puts nothing off")

	require.NoError(t, w.BeginMaintenance(actors.Maintenance{For: time.Hour, Reason: "debugging", NoRestart: true}))
	assert.True(t, w.Live() && w.Ready())
	assert.Equal(t, "DEGRADED maintenance", w.finding("node"))
	since := engine.Epoch.Add(3 * time.Minute)
	assert.Equal(t, &messages.PutOff{By: messages.ByMaintenance, Since: since, Until: since.Add(time.Hour)}, w.liveness().PutOff)

	w.engine.Jump(2*time.Hour + 2*time.Second)
	w.until(w.engine.Monotonic())
	assert.True(t, w.Live(), "a pause does not use it up")
	assert.Equal(t, since.Add(3*time.Hour), w.liveness().PutOff.Until)
	w.EndMaintenance()
	assert.False(t, w.Live())
}

func TestABadMaintenanceChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.run()
	for want, m := range map[string]actors.Maintenance{
		"this is for 0s":                {Reason: "x", Unready: true},
		"at most 24h0m0s":               {For: 25 * time.Hour, Reason: "x", Unready: true},
		"needs a reason":                {For: time.Hour, Reason: " \n", Unready: true},
		"the limit is 256":              {For: time.Hour, Reason: strings.Repeat("x", 257), Unready: true},
		"put off its restarts, or both": {For: time.Hour, Reason: "x"},
	} {
		require.ErrorContains(t, w.BeginMaintenance(m), want)
		assert.Equal(t, messages.Up, w.report().Status)
	}
}

func TestADrainIsNeverToldAsARecovery(t *testing.T) {
	for seed := range uint64(20) { // the order in which the actors hear of it
		var log bytes.Buffer
		w := worldOn(t, newEngine(t, seed), actors.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
		must(w.AddCommands("accounts")).Begin()
		w.run()
		require.NotZero(t, w.failsLivenessAt(time.Hour))
		before := len(w.History())
		if seed%2 == 0 {
			require.NoError(t, w.Drain(t.Context(), time.Second))
		} else {
			require.NoError(t, w.Close())
		}
		w.engine.Settle()
		assert.NotContains(t, log.String(), "live again")
		assert.Contains(t, log.String(), `level=WARN msg="node is stopping, and was still stalled"`)
		for _, change := range w.History()[before:] {
			assert.False(t, change.Ready, "%+v", change)
		}
	}
}
