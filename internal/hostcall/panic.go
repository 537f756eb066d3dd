package hostcall

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/internal/errchain"
)

// LocatePanic adds the line of a panic to its error, since that line would be lost with the stack. It must be called by
// the deferred function that recovered, while the stack still stands.
func LocatePanic(err error) error {
	var callers [32]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers[:])])
	for panicking, more := false, true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		inRuntime := strings.HasPrefix(frame.Function, "runtime.") || strings.HasPrefix(frame.Function, "internal/")
		if panicking && !inRuntime {
			return errchain.Explained(err, func(text string) string {
				return fmt.Sprintf("%s, in %s at %s:%d", text, frame.Function, frame.File, frame.Line)
			})
		}
		panicking = panicking || frame.Function == "runtime.gopanic"
	}
	return err
}

// Run is [Contain] for a run of the host's work, whose caller wants the result. The error of a panic names its line.
// ended also learns whether the run returned, since only a run that returned can have been cancelled.
func Run(run func() error, ended func(err error, returned bool)) (err error) {
	Contain(func() error {
		err = run()
		return nil
	}, func(panicked error) {
		if panicked != nil {
			err = LocatePanic(panicked)
		}
		ended(err, panicked == nil)
	})
	return err
}

// goexitError stands for a call of runtime.Goexit, which has no value of its own.
type goexitError struct{}

func (goexitError) Error() string { return "the goroutine called runtime.Goexit" }

// Contain runs the host's code, and then calls ended with the code's result. If the code panicked or called
// runtime.Goexit, the result is an error that says so.
func Contain(call func() error, ended func(error)) {
	var err error = goexitError{}
	defer func() {
		if value := recover(); value != nil {
			err = errchain.FromPanic(value)
		}
		ended(err)
	}()
	err = call()
}

// Matches reports whether any of the host's functions accepts an error. If a function panics, the answer is no.
func Matches(tests []func(error) bool, err error) bool {
	defer func() { _ = recover() }()
	return slices.ContainsFunc(tests, func(matches func(error) bool) bool { return matches(err) })
}
