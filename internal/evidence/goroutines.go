// Package evidence reads the goroutines of the process, and says in a sentence where stuck work waits.
//
// It has three sources, from the cheapest to the dearest:
//
//   - The goroutine profile counts the goroutines at each place. It is read now and then while the node is healthy.
//   - A short execution trace gives each goroutine's id and stack, and shows whether it ran. It is taken only of
//     work that has stood still, and works at any number of goroutines.
//   - A traceback adds who started whom. It stops the world, so it is rationed.
//
// It shows no argument's value, and it reads no pprof label.
package evidence

import (
	"runtime"
	"slices"

	"github.com/petermattis/goid"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// maxDepth is the depth to which Go's execution trace records a stack.
const maxDepth = 128

// GoroutineID returns the id of the calling goroutine. It takes about a nanosecond.
func GoroutineID() uint64 { return uint64(goid.Get()) }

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
		return waitgraph.FileAndLine(line)
	}
	return ""
}

// Panicking reports whether the trace was taken in a call that a panic has deferred.
func (t Trace) Panicking() bool { return has(t.frames(), "runtime.gopanic") }

// belowUnwinding drops the deferred calls that caught a panic, which lie above it and say nothing of its cause.
func belowUnwinding(frames []messages.Frame) []messages.Frame {
	return frames[max(slices.IndexFunc(frames, isUnwinding), 0):]
}

func isGoexit(f messages.Frame) bool { return f.Function == "runtime.goexit" }

func isUnwinding(f messages.Frame) bool {
	return f.Function == "runtime.gopanic" || f.Function == "runtime.Goexit"
}
