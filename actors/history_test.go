package actors_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
)

var outOfTheBalancer = actors.Maintenance{For: time.Hour, Reason: "a disk is replaced", Unready: true}

// The actors hear of two calls in either order, and the later call's news may reach the aggregator first.
func TestNoChangeSaysReadyOfANodeThatNeverWas(t *testing.T) {
	for name, shut := range map[string]func(*world){
		"a store that has not answered": func(w *world) { w.fake(w.AddStore, "events").hang() },
		"a condition that is not set":   func(w *world) { must(w.AddCondition("schema", actors.Required())) },
		"a fatal error":                 func(w *world) { w.Fatal(messages.Origin{}, errRefused) },
		"a maintenance":                 func(w *world) { require.NoError(w.t, w.BeginMaintenance(outOfTheBalancer)) },
	} {
		requireNeverReady := func(w *world, seed uint64) {
			require.False(w.t, w.report().Ready, "seed %d", seed)
			for _, change := range w.History() {
				require.False(w.t, change.Ready, "seed %d: %+v", seed, change)
			}
		}
		t.Run(name+", before the start", func(t *testing.T) {
			for seed := range uint64(100) {
				w := worldOn(t, newEngine(t, seed))
				shut(w)
				w.run()
				requireNeverReady(w, seed)
			}
		})
		t.Run(name+", before the last condition is met", func(t *testing.T) {
			for seed := range uint64(100) {
				w := worldOn(t, newEngine(t, seed))
				cache := must(w.AddCondition("cache", actors.Required()))
				w.run()
				require.NoError(t, cache.Set(messages.Verdict{Status: messages.Down})) // so its news is first in the mailbox
				shut(w)
				require.NoError(t, cache.Set(messages.Verdict{Status: messages.Up}))
				w.engine.Settle()
				requireNeverReady(w, seed)
			}
		})
	}
}

func TestTheHistorySaysReadyAfterAMaintenanceThatNoActorHeardOf(t *testing.T) {
	w := newWorld(t)
	cache := must(w.AddCondition("cache", actors.Required()))
	w.run()
	saysReady := func() bool { history := w.History(); return history[len(history)-1].Ready }

	require.True(t, w.engine.Hold(messages.PathNode, true))
	require.NoError(t, w.BeginMaintenance(outOfTheBalancer))
	require.NoError(t, cache.Set(messages.Verdict{Status: messages.Up}))
	w.engine.Settle()
	assert.False(t, saysReady())

	w.EndMaintenance()
	w.engine.Hold(messages.PathNode, false)
	w.until(time.Second)
	assert.True(t, saysReady())
}

func TestTheHistorySaysReadyAfterACloseThatTheNodesActorMissed(t *testing.T) {
	w := newWorld(t)
	cache := must(w.AddCondition("cache"))
	w.run()

	require.True(t, w.engine.Hold(messages.PathNode, true))
	require.NoError(t, w.Close())
	require.NoError(t, cache.Set(messages.Verdict{Status: messages.Up}))
	w.engine.Settle()
	w.Start()
	w.engine.Hold(messages.PathNode, false)
	w.until(w.engine.Monotonic() + time.Second)

	history := w.History()
	assert.True(t, history[len(history)-1].Ready)
}
