package drill

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Compare reports the median time of a bare call, and that of a watched one beside it. They take turns call
// by call, so that both meet the same machine.
func Compare(b *testing.B, bare, watched func() error) {
	var bareTimes, watchedTimes []time.Duration
	timed := func(call func() error, times *[]time.Duration) {
		began := time.Now()
		err := call()
		*times = append(*times, time.Since(began))
		require.NoError(b, err)
	}
	for b.Loop() {
		timed(bare, &bareTimes)
		timed(watched, &watchedTimes)
	}
	b.ReportMetric(median(bareTimes), "ns/op")
	b.ReportMetric(median(watchedTimes)/median(bareTimes), "watched/bare")
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2])
}
