// Package evidence finds out what the goroutines behind a stall are doing, and says it in a sentence.
//
// In a process of ordinary size it reads a traceback, which says who started whom, and whose methods each
// goroutine is in. In a crowded one it reads the goroutine profile, which has labels instead. It shows no
// argument's value.
package evidence

import (
	"runtime"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
)

// The pprof labels by which goroutines are found in a crowded process.
const (
	LabelKey  = "nodehealth.actor" // names one piece of work
	SourceKey = "nodehealth.work"  // names its source, and is unique in the process
)

// group is the goroutines that share a stack and their labels.
type group struct {
	count         int
	label, source string
	frames        []messages.Frame // innermost first
	cut           bool             // the stack is deeper than what was recorded

	// Only a traceback has these.
	id, parent uint64
	state      string
	waited     time.Duration // at least; the Go runtime counts whole minutes
	bubbled    bool          // it is in a test of testing/synctest, whose clock is not the one that waited goes by
	receivers  []receiver
	creator    messages.Frame // its go statement
	leaked     bool           // the garbage collector has proved that nothing can wake it

	// Addresses, for a goroutine whose wait is rare. Each may be missing.
	lock      uintptr   // that it waits for
	object    uintptr   // the first argument of its innermost foreign call that shows one
	arguments []uintptr // of its foreign calls

	// work is how many of the innermost frames are the work itself, as opposed to what runs it.
	work int
}

// receiver is the first argument of one of this library's methods on a stack.
type receiver struct {
	frame   int
	address uintptr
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

func isUnwinding(f messages.Frame) bool {
	return f.Function == "runtime.gopanic" || f.Function == "runtime.Goexit"
}
