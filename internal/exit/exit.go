// Package exit lets a command choose the exit code of the process.
package exit

import (
	"errors"
	"fmt"
)

// Failure is the exit code of an error that did not choose one.
const Failure = 2

// Code is an error that ends the process with that exit code, and prints nothing.
type Code int

func (c Code) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// Resolve returns the exit code for a command's error, and the error to print, which is nil when there is nothing
// to say. An error that is not a [Code] has the code fallback.
func Resolve(err error, fallback int) (code int, message error) {
	if chosen, ok := errors.AsType[Code](err); ok || err == nil {
		return int(chosen), nil
	}
	return fallback, err
}
