package evidence

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit/load"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
)

// BenchmarkLook gives the cost of each way to read the goroutines, and the longest stop of the world that it causes.
func BenchmarkLook(b *testing.B) {
	camera := Camera{Clock: clock.New()}
	film := func(b *testing.B) {
		camera.Watch(b.Context(), time.Millisecond, func() bool { return false }, func(film waitgraph.Film) {
			require.NotErrorIs(b, film.Err, errMisread)
			(*waitgraph.Graph)(nil).Next(1, 2, film, waitgraph.Facts{})
		})
	}
	for _, goroutines := range []int{100, 5000, 100_000} {
		var parked, arrived sync.WaitGroup
		quit := make(chan struct{})
		for range goroutines {
			arrived.Add(1)
			parked.Go(func() { recurse(12, func() { arrived.Done(); <-quit }) })
		}
		arrived.Wait()
		for name, look := range map[string]func(*testing.B){"census": func(*testing.B) { camera.Census() }, "film": film} {
			b.Run(fmt.Sprint(name, " of ", goroutines), func(b *testing.B) {
				b.ReportAllocs()
				before := load.Read()
				for b.Loop() {
					look(b)
				}
				spent := load.Read().Since(before)
				b.ReportMetric(spent.CPU.Seconds()*1000/float64(b.N), "cpu-ms/op")
				b.ReportMetric(spent.LongestStop.Seconds()*1000, "longest-stop-ms")
			})
		}
		close(quit)
		parked.Wait()
	}
}

func recurse(depth int, then func()) {
	if depth == 0 {
		then()
		return
	}
	recurse(depth-1, then)
}
