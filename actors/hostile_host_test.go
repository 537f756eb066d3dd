package actors_test

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/messages"
)

// misbehaving is a log handler and a span processor that do nothing but call a function.
type misbehaving func()

func (m misbehaving) Enabled(context.Context, slog.Level) bool        { return true }
func (m misbehaving) Handle(context.Context, slog.Record) error       { m(); return nil }
func (m misbehaving) WithAttrs([]slog.Attr) slog.Handler              { return m }
func (m misbehaving) WithGroup(string) slog.Handler                   { return m }
func (m misbehaving) OnStart(context.Context, sdktrace.ReadWriteSpan) { m() }
func (m misbehaving) OnEnd(sdktrace.ReadOnlySpan)                     {}
func (m misbehaving) Shutdown(context.Context) error                  { return nil }
func (m misbehaving) ForceFlush(context.Context) error                { return nil }

func TestHostCodeThatBlocksPanicsOrExitsHarmsOnlyItself(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	testkit.EachAlone(t, map[string]misbehaving{
		"blocks": func() { <-release },
		"panics": func() { panic("a bug in the host") },
		"exits":  runtime.Goexit,
	}, func(t *testing.T, misbehave misbehaving) {
		outliveGoroutines(t)
		defer close(release) // each case has a process, and so a channel, of its own
		h := realNode(t, actors.WithLogger(slog.New(misbehave)),
			actors.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(misbehave))))
		h.Subscribe(func(messages.Event) { misbehave() })
		var told atomic.Int64
		h.Subscribe(func(event messages.Event) { told.Add(int64(1 + event.Lost)) })
		cache := must(h.AddCondition("cache", actors.Required()))
		h.Start()
		h.SetState(messages.Running)
		goroutines := runtime.NumGoroutine()

		flap := func(times int) {
			for i := range times {
				status := []messages.Status{messages.Down, messages.Up}[i%2]
				require.NoError(t, cache.Set(messages.Verdict{Status: status}))
				require.Equal(t, status, must(h.Readiness(t.Context())).Status)
			}
		}
		flap(8000) // which fills every queue
		heap := liveHeap()
		flap(4000)
		assert.Less(t, liveHeap()-heap, int64(4<<20))
		assert.Less(t, runtime.NumGoroutine(), goroutines+20)
		assert.True(t, h.Live())
		eventually(t, func() bool { return told.Load() >= 3*11_999 }, "the other subscriber hears of it all")

		if path.Base(t.Name()) == "blocks" {
			assert.ErrorContains(t, h.Close(), "a subscriber, a telemetry provider, the log handler")
		}
	})
}

func TestEverythingAtOnce(t *testing.T) {
	h := realNode(t, changed(func(o *actors.Options) { o.StallTimeout, o.SampleInterval = 100*time.Millisecond, time.Millisecond }))
	leases, system := must(h.AddLeaseStore("leases", answers)), seam.NewSystem()
	ctx := t.Context()
	deeds := []func(name string){
		func(string) { h.Start() },
		func(string) { h.Start(); h.SetState(messages.Running) },
		func(string) { _ = h.Close() },
		func(string) { h.SetStandby(!h.Standby()) },
		func(string) { _ = h.Sample(ctx) },
		func(string) {
			must(h.Health(ctx))
			must(h.RecentHealth(ctx))
			must(h.Readiness(ctx))
			must(h.Liveness(ctx))
		},
		func(string) { h.History(); h.Errors(); h.Subscribe(func(messages.Event) {})() },
		using(func(name string) (*actors.Store, error) { return h.AddStore(name, answers) }, func(s *actors.Store) {
			s.Operation("append").Record(errRefused)
			s.Operation("append").Record(nil)
		}),
		using(func(name string) (*actors.LeaseGroup, error) { return h.AddLeaseGroup(name, 4, leases) }, func(g *actors.LeaseGroup) {
			defer g.BeginReconcile()()
			g.SetRunning(true)
			g.SetMembers([]string{"node-2"})
			assert.NoError(t, g.SetOwned(g.Share()))
		}),
		using(func(name string) (*actors.Topic, error) { return h.AddTopic(name) }, func(topic *actors.Topic) {
			topic.JoinFailed(errRefused)
			topic.SetState(messages.TopicReading)
		}),
		using(func(name string) (*actors.Subscription, error) {
			return h.AddSubscription("group", name, func(context.Context) (messages.SubscriptionReading, error) {
				return messages.SubscriptionReading{}, nil
			})
		}, func(s *actors.Subscription) { s.Pause(0, "why"); s.Resume(0) }),
		using(func(name string) (*actors.Commands, error) { return h.AddCommands(name) }, (*actors.Commands).Begin),
		using(func(name string) (*actors.Watchdog, error) {
			return h.AddDispatcher(name, actor.NewDefaultDispatcher(1))
		}, func(*actors.Watchdog) {}),
		using(func(name string) (*actors.Condition, error) { return h.AddCondition(name, actors.Required()) }, func(c *actors.Condition) {
			assert.NoError(t, c.Set(messages.Verdict{Status: messages.Up}))
		}),
		using(func(name string) (*actors.Actors, error) { return h.AddActors(name, actors.Critical()) }, func(a *actors.Actors) {
			system.Root.Poison(system.Root.Spawn(actor.PropsFromFunc(func(actor.Context) {}, a.Watch())))
		}),
	}
	var callers sync.WaitGroup
	for seed := range uint64(8) {
		callers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 1500 {
				deeds[random.IntN(len(deeds))](fmt.Sprint("name-", random.IntN(3)))
			}
		})
	}
	callers.Wait()

	h.Start()
	h.SetState(messages.Running)
	eventually(t, func() bool { return must(h.Health(ctx)).Status == messages.Up && h.Ready() && h.Live() }, "nothing is left behind")
	components := 0
	for range must(h.Health(ctx)).All() {
		components++
	}
	assert.Equal(t, 8, components)
	assert.NoError(t, h.Close())
}

// using adds a component unless its name is taken, and uses it before, while and after it is removed.
func using[C interface{ Remove() }](add func(name string) (C, error), use func(C)) func(name string) {
	return func(name string) {
		component, err := add(name)
		if err != nil {
			return
		}
		use(component)
		var both sync.WaitGroup
		both.Go(component.Remove)
		use(component)
		both.Wait()
		use(component)
	}
}
