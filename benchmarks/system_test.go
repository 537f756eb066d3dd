//go:build unix

package benchmarks

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
)

func watchedSystem(b *testing.B) *actor.ActorSystem {
	system := quietSystem()
	_, err := runningNode(b).WatchSystem(system)
	require.NoError(b, err)
	return system
}

// meteredSystem has Proto.Actor's own metrics, which take their instruments from the global provider.
func meteredSystem(b *testing.B) *actor.ActorSystem {
	provider, before := sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader())), otel.GetMeterProvider()
	otel.SetMeterProvider(provider)
	b.Cleanup(func() { otel.SetMeterProvider(before) })
	return quietSystem(actor.WithMetricProviders(provider))
}

// Each workload returns a function that does one batch.
var workloads = []struct {
	name    string
	prepare func(*testing.B, *actor.RootContext) func()
}{
	{"message", func(_ *testing.B, root *actor.RootContext) func() {
		received := make(chan struct{}, 1)
		pid := root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
			if message, isDeposit := ctx.Message().(*deposit); isDeposit && message.last {
				received <- struct{}{}
			}
		}))
		some, last := &deposit{}, &deposit{last: true}
		return func() {
			for range batch - 1 {
				root.Send(pid, some)
			}
			root.Send(pid, last)
			<-received
		}
	}},
	{"request", func(b *testing.B, root *actor.RootContext) func() {
		pid, question := root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
			if message, isDeposit := ctx.Message().(*deposit); isDeposit {
				ctx.Respond(message)
			}
		})), &deposit{}
		return func() {
			for range batch {
				if err := root.RequestFuture(pid, question, time.Minute).Wait(); err != nil {
					b.Fatal(err)
				}
			}
		}
	}},
	{"spawn", func(b *testing.B, root *actor.RootContext) func() {
		props := actor.PropsFromFunc(func(actor.Context) {})
		return func() {
			for range batch {
				if err := root.StopFuture(root.Spawn(props)).Wait(); err != nil {
					b.Fatal(err)
				}
			}
		}
	}},
}

// BenchmarkSystem gives the cost of a watched system, and of Proto.Actor's own metrics, as ratios to a bare system.
// The three take turns, and each ratio is the median over the turns, so that a noisy machine treats them alike.
func BenchmarkSystem(b *testing.B) {
	for _, workload := range workloads {
		b.Run("of="+workload.name, func(b *testing.B) {
			names := [...]string{"bare", "nodehealth", "metrics"}
			var turns [len(names)]func()
			for i, system := range [...]*actor.ActorSystem{quietSystem(), watchedSystem(b), meteredSystem(b)} {
				turns[i] = workload.prepare(b, system.Root)
			}
			var times [len(names)][]float64
			for b.Loop() {
				for i, turn := range turns {
					began := time.Now()
					turn()
					times[i] = append(times[i], float64(time.Since(began))/batch)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(times[0]), "bare-ns")
			for i, name := range names {
				if i > 0 {
					b.ReportMetric(median(times[i])/median(times[0]), name+"/bare")
				}
				b.ReportMetric(testing.AllocsPerRun(3, turns[i])/batch, name+"-allocs")
			}
		})
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// BenchmarkIdleActors gives the share of a core that a process with idle actors uses, and the bytes of each actor.
func BenchmarkIdleActors(b *testing.B) {
	for _, count := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprintf("actors=%d/with=nodehealth", count), func(b *testing.B) { idle(b, watchedSystem(b), count) })
		b.Run(fmt.Sprintf("actors=%d/with=bare", count), func(b *testing.B) { idle(b, quietSystem(), count) })
	}
}

func idle(b *testing.B, system *actor.ActorSystem, count int) {
	var started sync.WaitGroup
	props := actor.PropsFromFunc(func(actor.Context) { started.Done() })
	before := memoryInUse()
	for range count / batch {
		started.Add(batch)
		for range batch {
			system.Root.Spawn(props)
		}
		started.Wait()
	}
	time.Sleep(3 * time.Second) // an actor comes to rest at its second tick
	bytes := memoryInUse() - before
	cpu, began := cpuTime(b), time.Now()
	for b.Loop() {
		time.Sleep(10 * time.Second)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*float64(cpuTime(b)-cpu)/float64(time.Since(began)), "%-of-a-core")
	b.ReportMetric(float64(bytes)/float64(count), "B/actor")
	runtime.KeepAlive(system)
}
