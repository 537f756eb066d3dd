package evidence

import (
	"bytes"
	"fmt"
	"runtime"
	"runtime/pprof"
	"slices"
	"sync/atomic"

	"github.com/google/pprof/profile"

	"github.com/nodehealth/nodehealth/messages"
)

const (
	// maxGoroutines bounds the memory of a profile, which grows with their number.
	maxGoroutines = 250_000
	// maxLabelled is the most pieces of work under way whose labels are read. Go spends some kilobytes on each
	// goroutine with labels of its own, which is a good part of its stack, and a few hundred bytes without.
	maxLabelled = 10_000

	// The depths to which the Go runtime records stacks, with labels and without.
	maxDepth     = 128
	maxBareDepth = len(runtime.StackRecord{}.Stack0)
)

// underWay counts the pieces of work of every runtime in the process.
var underWay atomic.Int64

// Census is one source's part in the count of the work under way. The zero value is none. A source that cannot be
// judged without telling its pieces apart takes no part.
type Census struct{ pieces int }

// Set takes how many pieces the source is running, and whether it is watched. If not, no later call may come to
// take them off, and so they do not count.
func (c *Census) Set(pieces int, watched bool) {
	if !watched {
		pieces = 0
	}
	underWay.Add(int64(pieces - c.pieces))
	c.pieces = pieces
}

func checkSize() error {
	if n := runtime.NumGoroutine(); n > maxGoroutines {
		return fmt.Errorf("%d goroutines are more than the %d that are captured", n, maxGoroutines)
	}
	return nil
}

func readProfile() ([]group, error) {
	var encoded bytes.Buffer
	if err := pprof.Lookup("goroutine").WriteTo(&encoded, 0); err != nil {
		return nil, err
	}
	parsed, err := profile.Parse(&encoded)
	if err != nil {
		return nil, err
	}
	groups, stacks := make([]group, 0, len(parsed.Sample)), map[uint64][]messages.Frame{}
	var frames []messages.Frame
	for _, sample := range parsed.Sample {
		frames = frames[:0]
		for _, location := range sample.Location {
			for _, line := range location.Line {
				frames = append(frames, frame(line.Function.Name, line.Function.Filename, int(line.Line)))
			}
		}
		g := group{count: int(sample.Value[0]), cut: len(frames) >= maxDepth}
		if values := sample.Label[LabelKey]; len(values) > 0 {
			g.label = values[0]
		}
		if values := sample.Label[SourceKey]; len(values) > 0 {
			g.source = values[0]
		}
		key := hashOf(frames) // goroutines that differ only in their labels share their frames
		if stacks[key] == nil {
			stacks[key] = slices.DeleteFunc(slices.Clone(frames), isGoexit)
		}
		g.frames, g.work = stacks[key], len(stacks[key])
		groups = append(groups, g)
	}
	return groups, nil
}

// readBareProfile has no labels.
func readBareProfile() (groups []group) {
	var records []runtime.StackRecord
	n, fits := runtime.NumGoroutine(), false
	for !fits {
		records = make([]runtime.StackRecord, n+n/64+64)
		n, fits = runtime.GoroutineProfile(records)
	}
	places := map[runtime.StackRecord]int{}
	for _, record := range records[:n] {
		i, known := places[record]
		if !known {
			trace := Trace(slices.Clone(record.Stack()))
			frames := trace.frames()
			i, places[record] = len(groups), len(groups)
			groups = append(groups, group{frames: frames, work: len(frames), cut: len(trace) == maxBareDepth})
		}
		groups[i].count++
	}
	return groups
}
