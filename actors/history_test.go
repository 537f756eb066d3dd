package actors_test

import (
	"context"
	"errors"
	"slices"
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

// changesOf lists the changes that the history has of one component.
func (w *world) changesOf(path string) []messages.Change {
	return slices.DeleteFunc(w.History(), func(change messages.Change) bool { return change.Path != path })
}

func TestATroubleThatLastsStaysInTheHistoryWhileAnotherFlaps(t *testing.T) {
	w := newWorld(t)
	events, cache := w.fake(w.AddStore, "events"), must(w.AddCondition("cache"))
	flap := func() {
		for i := range 1000 {
			require.NoError(t, cache.Set(messages.Verdict{Status: []messages.Status{messages.Degraded, messages.Up}[i%2]}))
			w.engine.Settle()
		}
	}
	w.run()
	events.fail()
	w.until(time.Minute)
	outage, root := w.changesOf("stores/events"), w.changesOf("")

	flap()
	assert.Equal(t, outage[len(outage)-2:], w.changesOf("stores/events"), "DEGRADED, and then DOWN")
	assert.Contains(t, w.changesOf(""), root[len(root)-1], "the node became unready")
	assert.Len(t, w.History(), 1000)
	assert.True(t, slices.IsSortedFunc(w.History(), func(a, b messages.Change) int { return a.At.Compare(b.At) }))

	events.heal()
	w.until(5 * time.Minute)
	flap()
	assert.Empty(t, w.changesOf("stores/events"), "a trouble that has ended goes like any other change")
}

func TestEachPauseIsDatedFromWhenItBegan(t *testing.T) {
	w := newWorld(t)
	must(w.AddProcess())
	w.run()
	for i, length := range secondsList(20, 7) {
		w.until(w.engine.Monotonic() + 5*time.Second)
		began := w.engine.Now().UTC()
		w.engine.Jump(length)
		w.until(w.engine.Monotonic() + time.Second)

		changes := w.changesOf("process")
		require.Len(t, changes, i+1)
		assert.Equal(t, began, changes[i].Began.UTC())
		assert.Equal(t, length, changes[i].Ended.Sub(changes[i].Began))
		assert.Contains(t, changes[i].Message, length.String())
	}
}

func TestAnOutageIsDatedApartFromTheWaitAfterIt(t *testing.T) {
	w := newWorld(t)
	events := w.fake(w.AddStore, "events")
	w.run()
	start := w.engine.Now().UTC()
	events.fail()
	w.until(35 * time.Second)
	events.heal()
	w.until(45 * time.Second)
	assert.Equal(t, start.Add(40*time.Second), detailsAt[*messages.StoreDetails](w, "stores/events").TroubleEnded.UTC())

	w.until(2 * time.Minute)
	changes := w.changesOf("stores/events")
	require.GreaterOrEqual(t, len(changes), 4)
	assert.Equal(t, start.Add(10*time.Second), changes[len(changes)-4].Began.UTC())
	assert.Equal(t, start.Add(40*time.Second), changes[len(changes)-1].Ended.UTC())
}

// ongoingErrors lists the texts of a component's kinds of error that are ongoing.
func (w *world) ongoingErrors(path string) (texts []string) {
	w.engine.Settle()
	history, _ := w.ErrorsOf(path)
	for _, kind := range history.Kinds {
		if kind.Ongoing {
			texts = append(texts, kind.Message)
		}
	}
	return texts
}

func TestTheEndOfAnOutageClearsAllItsErrors(t *testing.T) {
	w := newWorld(t)
	events := w.fake(w.AddStore, "events")
	call := func(operation string, outcome error) { events.Operation(operation).Record(outcome) }
	w.run()
	events.fail()
	call("compact", errRefused)
	w.until(25 * time.Second)
	assert.Len(t, w.ongoingErrors("stores/events"), 2)

	call("append", nil) // so the probe is skipped, and compact is never called again
	w.until(26 * time.Second)
	assert.Empty(t, w.ongoingErrors("stores/events"))

	call("append", errors.New("read-only"))
	call("read", nil)
	w.until(27 * time.Second)
	assert.Equal(t, []string{"read-only"}, w.ongoingErrors("stores/events"), "with no outage, each operation speaks for itself")
}

func TestARetryThatFailsInAnotherWayClearsTheErrorBefore(t *testing.T) {
	w := newWorld(t)
	ingest := must(w.AddSupervisor("ingest"))
	w.run()
	ongoingAfter := func(err error) []string {
		require.Error(t, ingest.Run(t.Context(), func(context.Context, *actors.Run) error { return err }))
		return w.ongoingErrors("supervisors/ingest")
	}
	deleted := actors.NeedsOperator(errors.New("stream not found"))

	assert.Equal(t, []string{"connection refused"}, ongoingAfter(errRefused))
	assert.Equal(t, []string{"stream not found"}, ongoingAfter(deleted))
	assert.Equal(t, []string{"stream not found", "connection refused"}, ongoingAfter(errRefused), "a cut only hides the deletion")
	assert.Equal(t, []string{"stream not found"}, ongoingAfter(deleted))
}

func TestABacklogIsNotGoneWhenAnOutageTakesThePartitionsAway(t *testing.T) {
	w := newWorld(t)
	leases := w.fake(w.AddLeaseStore, "leases")
	owned := []messages.PartitionReading{{Lag: 240}}
	must(w.AddSubscription("views", "balances", func(context.Context) (messages.SubscriptionReading, error) {
		return messages.SubscriptionReading{Partitions: owned}, nil
	}))
	const path = "subscriptions/views/balances"
	w.run()
	leases.fail()
	w.until(15 * time.Second)
	owned = nil
	w.until(30 * time.Second)
	details := detailsAt[*messages.SubscriptionDetails](w, path)
	assert.Equal(t, "DEGRADED unknown", w.finding(path))
	assert.True(t, details.Stale)
	assert.EqualValues(t, 240, details.Lag)

	leases.heal()
	w.until(time.Minute)
	assert.Equal(t, "UP", w.finding(path), "the partitions are another node's now")
}
