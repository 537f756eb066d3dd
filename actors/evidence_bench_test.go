package actors_test

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/messages"
)

// BenchmarkLabelled sends a message to a watched actor that runs on the sender's goroutine.
func BenchmarkLabelled(b *testing.B) {
	kind, root := must(realNode(b).AddActors("accounts")), seam.NewSystem().Root
	measure := func(options ...actors.WatchOption) func(*testing.B) {
		inline := actor.WithDispatcher(actor.NewSynchronizedDispatcher(300))
		pid, message := root.Spawn(actor.PropsFromFunc(func(actor.Context) {}, kind.Watch(options...), inline)), &deposit{}
		return func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				root.Send(pid, message)
			}
		}
	}
	b.Run("without", measure())
	b.Run("with", measure(actors.Labelled()))
}

// BenchmarkWaitingActors has 100,000 labelled actors wait for three times the stall timeout, with their store away
// and with it there, which takes the most captures. It gives how much the process grows meanwhile, and the longest
// stop of the world but for the garbage collector's.
func BenchmarkWaitingActors(b *testing.B) {
	for name, probe := range map[string]error{"outage": errRefused, "deadlock": nil} {
		b.Run(name, func(b *testing.B) {
			h := realNode(b, changed(func(o *actors.Options) { o.StallTimeout = 6 * time.Second }))
			must(h.AddStore("events", func(context.Context) error { return probe }))
			freed := make(chan struct{})
			defer waitingActors(must(h.AddActors("accounts", actors.Critical())), 100_000, func() { <-freed }).Wait()
			defer close(freed)
			debug.FreeOSMemory()
			before, stopsBefore := memoryAndStops()
			h.Start()
			h.SetState(messages.Running)
			peak, stops := before, stopsBefore
			for b.Loop() {
				for end := time.Now().Add(3 * h.Options().StallTimeout); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
					var memory uint64
					memory, stops = memoryAndStops()
					peak = max(peak, memory)
				}
			}
			longest := 0.0
			for i, count := range stops.Counts {
				if count > stopsBefore.Counts[i] {
					longest = stops.Buckets[i+1]
				}
			}
			b.Log(must(h.Health(b.Context())).Evidence[0].Summary)
			b.ReportMetric(float64(before>>20), "MB-before")
			b.ReportMetric(100*float64(peak-before)/float64(before), "%-more")
			b.ReportMetric(1000*longest, "longest-stop-ms")
		})
	}
}

func memoryAndStops() (uint64, *metrics.Float64Histogram) {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}, {Name: "/sched/pauses/total/other:seconds"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64(), samples[2].Value.Float64Histogram()
}
