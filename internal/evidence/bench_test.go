package evidence

import (
	"fmt"
	"runtime/metrics"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkSnapshot is the cost of one look. A traceback stops the world for as long as runtime.Stack takes.
func BenchmarkSnapshot(b *testing.B) {
	for _, goroutines := range []int{100, maxTraced - 10, 100_000} {
		b.Run(fmt.Sprint(goroutines, " goroutines"), func(b *testing.B) {
			var parked, arrived sync.WaitGroup
			defer parked.Wait()
			quit := make(chan struct{})
			defer close(quit)
			for range goroutines {
				arrived.Add(1)
				parked.Go(func() { recurse(12, func() { arrived.Done(); <-quit }) })
			}
			arrived.Wait()
			before := stops()
			for b.Loop() {
				_, err := takeSnapshot(0)
				require.NoError(b, err)
			}
			after, longest := stops(), 0.0
			for i, count := range after.Counts {
				if count > before.Counts[i] {
					longest = after.Buckets[i+1]
				}
			}
			b.ReportMetric(1000*longest, "longest-stop-ms")
		})
	}
}

func stops() *metrics.Float64Histogram {
	sample := []metrics.Sample{{Name: "/sched/pauses/total/other:seconds"}}
	metrics.Read(sample)
	return sample[0].Value.Float64Histogram()
}
