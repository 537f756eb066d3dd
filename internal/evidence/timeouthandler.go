package evidence

import (
	"runtime"
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// http.TimeoutHandler runs the handler behind it on a goroutine of its own, and leaves that goroutine behind at the timeout.
const (
	timeoutHandler = "net/http.(*timeoutHandler).ServeHTTP"
	timedHandler   = timeoutHandler + "."
)

// RunsTimedHandler reports whether http.TimeoutHandler started the goroutine, and no watched request runs on it.
func RunsTimedHandler(s *waitgraph.Stack) bool {
	return !s.InRequest && strings.HasPrefix(outermost(s.Frames), timedHandler)
}

// InTimeoutHandler reports whether the goroutine is within a call of http.TimeoutHandler.
func InTimeoutHandler(s *waitgraph.Stack) bool {
	return slices.ContainsFunc(s.Frames, isTimeoutHandler)
}

func isTimeoutHandler(f messages.Frame) bool { return f.Function == timeoutHandler }

// CalledByTimeoutHandler reports whether the trace is within a call of http.TimeoutHandler.
func (t Trace) CalledByTimeoutHandler() bool {
	return slices.ContainsFunc(t.frames(), isTimeoutHandler)
}

// StartedByTimeoutHandler reports whether http.TimeoutHandler has started the calling goroutine.
func StartedByTimeoutHandler() bool {
	callers := make([]uintptr, maxDepth)
	depth := runtime.Callers(0, callers)
	for depth == len(callers) {
		callers = make([]uintptr, 2*depth)
		depth = runtime.Callers(0, callers)
	}
	return strings.HasPrefix(outermost(Trace(callers[depth-2:depth]).frames()), timedHandler) // the last is runtime.goexit
}
