//go:build unix

package benchmarks

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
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
	{"spawn", spawning(func(ctx actor.Context) {
		if _, stopped := ctx.Message().(*actor.Stopped); stopped {
			counter.Add(1)
		}
	})},
	// A bare actor that does not even read its messages stops within the first stack of its goroutine, with no byte to
	// spare. Any frame on top of that, the watch's or the actor's own, has Go grow the stack.
	{"emptySpawn", spawning(func(actor.Context) {})},
}

func spawning(receive actor.ReceiveFunc) func(*testing.B, *actor.RootContext) func() {
	return func(b *testing.B, root *actor.RootContext) func() {
		props := actor.PropsFromFunc(receive)
		return func() {
			for range batch {
				if err := root.StopFuture(root.Spawn(props)).Wait(); err != nil {
					b.Fatal(err)
				}
			}
		}
	}
}

// BenchmarkSystem gives the cost of a watched system, and of Proto.Actor's own metrics, as a ratio to a bare system.
// The two sides take turns, so that a noisy machine treats them alike. The cost is the CPU time of the whole process,
// which includes the collector's and the runtime's own.
func BenchmarkSystem(b *testing.B) {
	// The metrics come last, since they keep every actor that was ever spawned, and so slow the collector down.
	for _, side := range []struct {
		name string
		make func(*testing.B) *actor.ActorSystem
	}{{"nodehealth", watchedSystem}, {"metrics", meteredSystem}} {
		for _, workload := range workloads {
			b.Run("of="+workload.name+"/with="+side.name, func(b *testing.B) {
				compareTurns(b, workload.prepare(b, quietSystem().Root), workload.prepare(b, side.make(b).Root))
			})
		}
	}
}

func compareTurns(b *testing.B, bare, other func()) {
	turns := [...]func(){bare, other}
	var spent [len(turns)]time.Duration
	for b.Loop() {
		first := rand.IntN(2)
		for _, side := range [...]int{first, 1 - first} {
			before := cpuTime(b)
			turns[side]()
			spent[side] += cpuTime(b) - before
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(spent[0])/float64(b.N*batch), "bare-cpu-ns")
	b.ReportMetric(float64(spent[1])/float64(spent[0]), "times-bare")
	b.ReportMetric(math.Round((testing.AllocsPerRun(5, other)-testing.AllocsPerRun(5, bare))/batch), "more-allocs")
}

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
