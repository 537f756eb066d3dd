// Package exit lets a command choose the exit code of the process.
package exit

import (
	"errors"
	"fmt"
)

// Failure is the exit code of an error that did not choose one.
const Failure = 2

// With returns an error that ends the process with code. The message of err is printed as one line; if err is nil,
// nothing is printed.
func With(code int, err error) error {
	return &coded{code: code, cause: err}
}

// Resolve returns the exit code for a command's error, and the error to print, which is nil when there is nothing
// to say. An error that did not come from [With] has the code fallback.
func Resolve(err error, fallback int) (code int, message error) {
	if err == nil {
		return 0, nil
	}
	if chosen, ok := errors.AsType[*coded](err); ok {
		if chosen.cause == nil {
			return chosen.code, nil
		}
		return chosen.code, err
	}
	return fallback, err
}

type coded struct {
	code  int
	cause error
}

func (c *coded) Error() string {
	if c.cause == nil {
		return fmt.Sprintf("exit code %d", c.code)
	}
	return c.cause.Error()
}

func (c *coded) Unwrap() error { return c.cause }
