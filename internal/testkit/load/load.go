// Package load measures what a stretch of a benchmark costs the whole process.
package load

import (
	"runtime/metrics"
	"time"
)

// Reading is the state of the process's counters at one moment.
type Reading struct {
	at                time.Time
	cpu               time.Duration
	allocated, forced uint64
	stops             *metrics.Float64Histogram
}

// Spent is what the process has spent between two readings. The stops leave out the garbage collector's own.
type Spent struct {
	Wall, CPU            time.Duration
	Stopped, LongestStop time.Duration // at most, since Go counts stops in buckets
	Allocated            uint64        // bytes
	ForcedCollections    uint64
}

// Read reads the counters.
func Read() Reading {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/cycles/forced:gc-cycles"}, {Name: "/sched/pauses/total/other:seconds"}}
	metrics.Read(samples)
	return Reading{time.Now(), cpuTime(), samples[0].Value.Uint64(), samples[1].Value.Uint64(), samples[2].Value.Float64Histogram()}
}

// Since returns what was spent since an earlier reading.
func (r Reading) Since(before Reading) Spent {
	spent := Spent{Wall: r.at.Sub(before.at), CPU: r.cpu - before.cpu, Allocated: r.allocated - before.allocated, ForcedCollections: r.forced - before.forced}
	for i, count := range r.stops.Counts {
		if stops := count - before.stops.Counts[i]; stops > 0 {
			spent.LongestStop = time.Duration(r.stops.Buckets[i+1] * float64(time.Second))
			spent.Stopped += time.Duration(stops) * spent.LongestStop
		}
	}
	return spent
}
