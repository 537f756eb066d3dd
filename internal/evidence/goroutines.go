// Package evidence finds out what the goroutines behind a stall are doing, and says it in a sentence.
//
// In a process of ordinary size it reads a traceback, which says who started whom, and whose methods each
// goroutine is in. In a crowded one it reads the goroutine profile, which has labels instead. It keeps no
// argument's value.
package evidence

import (
	"bytes"
	"fmt"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/nodehealth/nodehealth/messages"
)

// The pprof labels by which goroutines are found in a crowded process.
const (
	LabelKey  = "nodehealth.actor" // names one piece of work
	SourceKey = "nodehealth.work"  // names its source, and is unique in the process
)

// maxGoroutines bounds the memory of a profile, which grows with their number.
const maxGoroutines = 250_000

// maxDepth is the depth to which the Go runtime records a profile's stacks.
const maxDepth = 128

// group is the goroutines that share a stack and their labels.
type group struct {
	count         int
	label, source string
	frames        []messages.Frame // innermost first

	// Only a traceback has these.
	id, parent uint64
	state      string
	waited     time.Duration // at least; the Go runtime counts whole minutes
	receivers  []receiver

	// work is how many of the innermost frames are the work itself, as opposed to what runs it.
	work int
}

// receiver is the first argument of one of this library's methods on a stack.
type receiver struct {
	frame   int
	address uintptr
}

func readProfile() ([]group, error) {
	if n := runtime.NumGoroutine(); n > maxGoroutines {
		return nil, fmt.Errorf("%d goroutines are more than the %d that are captured", n, maxGoroutines)
	}
	var encoded bytes.Buffer
	if err := pprof.Lookup("goroutine").WriteTo(&encoded, 0); err != nil {
		return nil, err
	}
	parsed, err := profile.Parse(&encoded)
	if err != nil {
		return nil, err
	}
	groups := make([]group, 0, len(parsed.Sample))
	for _, sample := range parsed.Sample {
		g := group{count: int(sample.Value[0])}
		if values := sample.Label[LabelKey]; len(values) > 0 {
			g.label = values[0]
		}
		if values := sample.Label[SourceKey]; len(values) > 0 {
			g.source = values[0]
		}
		for _, location := range sample.Location {
			for _, line := range location.Line {
				g.frames = append(g.frames, frame(line.Function.Name, line.Function.Filename, int(line.Line)))
			}
		}
		g.frames = slices.DeleteFunc(g.frames, isGoexit)
		g.work = len(g.frames)
		groups = append(groups, g)
	}
	return groups, nil
}

// Trace is the call stack of one goroutine at one moment. Taking it is cheap, since nothing is looked up until it is used.
type Trace []uintptr

// Here returns the caller's stack. In a deferred call during a panic, that includes where the panic came from.
func Here() Trace {
	var counters [maxDepth]uintptr
	return slices.Clone(counters[:runtime.Callers(2, counters[:])])
}

func (t Trace) frames() []messages.Frame {
	var frames []messages.Frame
	callers := runtime.CallersFrames(t)
	for more := len(t) > 0; more; {
		var f runtime.Frame
		f, more = callers.Next()
		frames = append(frames, frame(f.Function, f.File, f.Line))
	}
	return slices.DeleteFunc(frames, isGoexit)
}

// Place is the line that a person should open first, such as "account.go:88", or nothing. In a trace of a
// panic it is where that was raised.
func (t Trace) Place() string {
	if line, ok := MainModule().Line(belowUnwinding(t.frames())); ok {
		return Place(line)
	}
	return ""
}

// belowUnwinding drops the deferred calls that caught a panic, which lie above it and say nothing of its cause.
func belowUnwinding(frames []messages.Frame) []messages.Frame {
	return frames[max(slices.IndexFunc(frames, isUnwinding), 0):]
}

func isGoexit(f messages.Frame) bool { return f.Function == "runtime.goexit" }
