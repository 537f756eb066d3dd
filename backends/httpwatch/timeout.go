package httpwatch

import (
	"context"
	"runtime"
	"strings"
)

// underTimeoutHandler reports whether [http.TimeoutHandler] has started this goroutine. At the deadline that
// handler sends 503 and throws the response away, while under any other deadline a late response still arrives.
// The writer cannot tell the two apart, since middleware in between may hide it.
func underTimeoutHandler(ctx context.Context) bool {
	if _, hasDeadline := ctx.Deadline(); !hasDeadline {
		return false
	}
	callers := make([]uintptr, 64)
	depth := runtime.Callers(0, callers)
	for depth == len(callers) {
		callers = make([]uintptr, 2*depth)
		depth = runtime.Callers(0, callers)
	}
	outermost, _ := runtime.CallersFrames(callers[depth-2 : depth-1]).Next() // the last is runtime.goexit
	return strings.HasPrefix(outermost.Function, "net/http.(*timeoutHandler).")
}
