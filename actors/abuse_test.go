package actors_test

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/messages"
)

// These tests run on real goroutines and real time.

func liveHeap() int64 {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func statusAt(t *testing.T, h *actors.NodeHealth, path string) messages.Verdict {
	return must(h.Health(t.Context())).Find(path).Verdict
}

func TestAMillionFailedCallsGrowNothing(t *testing.T) {
	h := realNode(t)
	events := must(h.AddStore("events", answers))
	h.Start()
	h.SetState(messages.Running)
	require.NoError(t, h.Sample(t.Context()))
	heap, goroutines := liveHeap(), runtime.NumGoroutine()

	var most atomic.Int64
	var callers sync.WaitGroup
	for caller := range 4 {
		callers.Go(func() {
			operation := events.Operation(fmt.Sprint("call-", caller))
			for i := range 250_000 {
				operation.Record(errRefused)
				if caller == 0 && i%1000 == 0 {
					most.Store(max(most.Load(), int64(runtime.NumGoroutine())))
				}
			}
		})
	}
	callers.Wait()

	store := must(h.Health(t.Context())).Find("stores/events")
	assert.Equal(t, uint64(1_000_000), store.Details.(*messages.StoreDetails).Calls.Failed)
	assert.NotEqual(t, messages.Up, store.Status)
	assert.True(t, h.Live())
	assert.Len(t, h.Errors()[0].Errors, 100)
	assert.Less(t, most.Load(), int64(goroutines+50))
	assert.Less(t, liveHeap()-heap, int64(2<<20))
}

func TestTenThousandProbesThatNeverReturn(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		const stores = 10_000
		outliveGoroutines(t)
		h := realNode(t, changed(func(o *actors.Options) { o.StoreDownAfter, o.SampleInterval = time.Hour, 100*time.Millisecond }))
		release := make(chan struct{})
		defer close(release) // also after a failure, or later tests would find these goroutines
		var probes, samples atomic.Int64
		for i := range stores {
			must(h.AddSecondaryStore(fmt.Sprint("deaf-", i), func(context.Context) error { probes.Add(1); <-release; return nil }))
		}
		must(h.AddStore("events", func(context.Context) error { samples.Add(1); return nil }))
		goroutines := runtime.NumGoroutine()
		h.Start()
		h.SetState(messages.Running)

		eventually(t, func() bool { return probes.Load() >= int64(stores) && samples.Load() >= 10 && h.Ready() }, "the healthy store is still probed")
		assert.Equal(t, int64(stores), probes.Load())
		assert.True(t, h.Live())
		assert.Equal(t, messages.ReasonNeverConnected, statusAt(t, h, "secondaryStores").Reason)
		require.ErrorContains(t, h.Close(), fmt.Sprintf("and %d more", stores-20))
		eventually(t, func() bool { return runtime.NumGoroutine() <= goroutines+stores+5 }, "one goroutine for each probe")
	})
}

func TestAHundredThousandActorsThatComeAndGo(t *testing.T) {
	for _, started := range []bool{true, false} {
		h, system := realNode(t), seam.NewSystem()
		accounts := must(h.AddActors("accounts", actors.Critical()))
		if started {
			h.Start()
			h.SetState(messages.Running)
		}
		var alive sync.WaitGroup
		receive := func(ctx actor.Context) {
			switch ctx.Message().(type) {
			case string:
				ctx.Stop(ctx.Self())
			case *actor.Stopped:
				alive.Done()
			}
		}
		comeAndGo := func(props *actor.Props) {
			for range 100 {
				for range 1000 {
					alive.Add(1)
					system.Root.Send(system.Root.Spawn(props), "stop")
				}
				alive.Wait()
			}
		}
		comeAndGo(actor.PropsFromFunc(receive)) // Proto.Actor's own registry grows by 9 MB, once
		heap := liveHeap()
		comeAndGo(actor.PropsFromFunc(receive, accounts.Watch()))

		eventually(t, func() bool {
			return must(h.Health(t.Context())).Find("actors/accounts").Details.(*messages.ActorsDetails).Count == 0
		}, "all are counted out")
		assert.Equal(t, messages.Up, statusAt(t, h, "actors").Status)
		assert.True(t, h.Live())
		assert.Less(t, liveHeap()-heap, int64(5<<20), "keeping them all would take 100 MB")
	}
}

func TestEveryCoreBusyIsNoStall(t *testing.T) {
	testkit.EachAlone(t, map[string]int{"one core": 1, "all cores": runtime.NumCPU()}, func(t *testing.T, cores int) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		h := realNode(t, changed(func(o *actors.Options) { o.StallTimeout, o.SampleInterval = 2*time.Second, 100*time.Millisecond }))
		var samples, restarts atomic.Int64
		must(h.AddStore("events", func(context.Context) error { samples.Add(1); return nil }))
		must(h.AddDispatcher("default", actor.NewDefaultDispatcher(300)))
		commands := must(h.AddCommands("accounts"))
		h.Subscribe(func(event messages.Event) {
			if event.Change != nil && !event.Change.Live {
				restarts.Add(1)
			}
		})
		h.Start()
		h.SetState(messages.Running)

		var host sync.WaitGroup
		for range 4 * cores {
			host.Go(func() {
				for samples.Load() < 25 { // longer than the stall timeout
					commands.Begin()
					for range 1_000_000 {
						if samples.Load() < 0 {
							return
						}
					}
					commands.End()
				}
			})
		}
		host.Wait()
		assert.True(t, h.Live())
		require.NoError(t, h.Close())
		assert.Zero(t, restarts.Load())
	})
}
