package hostcall_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/internal/hostcall"
)

func TestAwaitNamesOnlyCallbacksThatHadTheirTime(t *testing.T) {
	var started []func()
	calls := hostcall.NewCalls(func(fn func()) { started = append(started, fn) })
	logs := hostcall.Name{Role: "the log handler"}
	closed := func(done <-chan struct{}) bool {
		select {
		case <-done:
			return true
		default:
			return false
		}
	}

	calls.Run(logs, func() {})
	assert.NoError(t, calls.Await(func(done <-chan struct{}) bool {
		started[0]()
		calls.Run(logs, func() {}) // the host has reported something, just as the wait ends
		return closed(done)
	}))
	assert.ErrorContains(t, calls.Await(closed), "has not returned: the log handler")
}
