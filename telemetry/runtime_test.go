package telemetry_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation"
)

// life is all that a real runtime, with a component of each kind, emitted on simulated time.
type life struct {
	reader *sdkmetric.ManualReader
	spans  *tracetest.InMemoryExporter
	logs   bytes.Buffer
	caller trace.SpanContext // of the request and the supervisor's run
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func mute(actor.Context) {}

// live takes a runtime through an outage, a pause, a stall and a fatal, and leaves it running.
func live(t *testing.T) *life {
	sim := simulation.New(1)
	l := &life{reader: sdkmetric.NewManualReader(), spans: tracetest.NewInMemoryExporter()}
	tracers := sdktrace.NewTracerProvider(sdktrace.WithSyncer(l.spans))
	health := must(actors.New("node-1", actors.WithClock(sim.Clock()), actors.WithTracerProvider(tracers),
		actors.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(l.reader))),
		actors.WithLogger(slog.New(slog.NewJSONHandler(&l.logs, &slog.HandlerOptions{Level: slog.LevelDebug})))))
	t.Cleanup(func() { require.NoError(t, errors.Join(health.Close(), sim.Close())) })

	database, pool := sim.NewStore(), sim.NewPool()
	appends := must(health.AddStore("events", database.Call)).Operation("append")
	group := must(health.AddLeaseGroup("accounts", 4, must(health.AddLeaseStore("leases", database.Call))))
	group.SetRunning(true)
	require.NoError(t, group.SetOwned([]int{0, 1, 2, 3}))
	must(health.AddSubscription("accounts", "balances", func(context.Context) (messages.SubscriptionReading, error) {
		return messages.SubscriptionReading{Parked: 2, Partitions: []messages.PartitionReading{{Position: int64(sim.Elapsed()), Lag: 7}}}, nil
	}))
	must(health.AddPool("drivers", pool.Submit))
	commands, accounts := must(health.AddCommands("accounts")), must(health.AddActors("accounts"))
	ingest := must(health.AddSupervisor("ingest", actors.Override(func(o *actors.Options) { o.RunTimeout = time.Hour })))
	health.Start()
	health.SetState(messages.Running)
	sim.Advance(time.Second)

	system := sim.NewActorSystem()
	must(health.WatchSystem(system, actors.Kind("mute", actor.ReceiveFunc(mute))))
	asked := system.Root.Spawn(actor.PropsFromFunc(mute))
	for range 3 {
		sim.RequestFuture(system, asked, "balance", time.Second)
	}
	system.Root.Send(system.NewLocalPID("gone"), "balance")

	appends.Record(nil)
	appends.Record(nil)
	appends.Record(errors.New("dial postgres://app:hunter2@db: refused"))
	database.Fail()
	sim.Advance(30 * time.Second)
	database.Heal()
	sim.Advance(2 * time.Minute)

	ctx, caller := tracers.Tracer("host").Start(t.Context(), "caller")
	l.caller = caller.SpanContext()
	must(health.Health(ctx))
	require.Error(t, ingest.Run(ctx, func(_ context.Context, run *actors.Run) error {
		run.Enter(messages.PhaseDiscover)
		return errors.New("no such stream")
	}))
	cache := must(health.AddCondition("cache"))
	sim.Advance(time.Second)
	cache.Remove()
	sim.Pause(12 * time.Second)

	pool.Wedge()
	require.True(t, sim.AdvanceUntil(time.Hour, func() bool { return !health.Live() }))
	sim.Advance(time.Second)
	pool.Heal()
	require.True(t, sim.AdvanceUntil(time.Hour, health.Live))

	pool.Wedge()
	root := actor.NewActorSystem().Root
	account := root.Spawn(actor.PropsFromFunc(func(actor.Context) {}, actor.WithDispatcher(pool), accounts.Watch()))
	for range 3 {
		commands.Begin()
		root.Send(account, "deposit")
	}
	sim.Advance(10 * time.Second)
	health.Fatal(messages.Origin{Part: "executor"}, errors.New("a corrupt snapshot"))
	sim.Advance(time.Second)
	return l
}

func (l *life) records(t *testing.T) (records []map[string]any) {
	for line := range strings.Lines(l.logs.String()) {
		var record map[string]any
		require.NoError(t, json.Unmarshal([]byte(line), &record))
		records = append(records, record)
	}
	return records
}

func keys[Value any](m map[string]Value) []string { return slices.Sorted(maps.Keys(m)) }

func TestAStallThatIsStillThereAtTheEndHasNotRecovered(t *testing.T) {
	for _, wedgedFor := range []time.Duration{90 * time.Second, 4 * time.Minute} { // suspected, and stalled
		for _, drains := range []bool{false, true} {
			sim, spans := simulation.New(1), tracetest.NewInMemoryExporter()
			health := must(actors.New("node-1", actors.WithClock(sim.Clock()), actors.WithLogger(slog.New(slog.DiscardHandler)),
				actors.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSyncer(spans)))))
			pool := sim.NewPool()
			must(health.AddPool("drivers", pool.Submit))
			health.Start()
			health.SetState(messages.Running)
			pool.Wedge()
			sim.Advance(wedgedFor)
			if drains {
				health.SetState(messages.Stopping)
				sim.Advance(10 * time.Second)
			}
			require.NoError(t, errors.Join(health.Close(), sim.Close()))

			var outcomes []string
			for _, span := range spans.GetSpans() {
				if span.Name == "nodehealth.incident" && attributeOf(span, "nodehealth.component").AsString() == messages.PathLiveness {
					outcomes = append(outcomes, attributeOf(span, "nodehealth.outcome").AsString())
				}
			}
			require.NotEmpty(t, outcomes)
			assert.Equal(t, "closed", outcomes[len(outcomes)-1], "after %s, with a drain: %t", wedgedFor, drains)
		}
	}
}
