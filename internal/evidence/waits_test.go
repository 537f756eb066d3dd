package evidence

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

func TestAGoroutineThatWaitsForACoreIsStillInItsSleepOrRead(t *testing.T) {
	for function, want := range map[string]rules.Wait{
		"time.Sleep":                     rules.Sleeping,
		"internal/poll.runtime_pollWait": rules.OnNetwork,
		"sync.(*Mutex).Lock":             rules.Spinning,
		"runtime.Gosched":                rules.Spinning,
	} {
		woken := group{state: "runnable", frames: []messages.Frame{{Function: function}, {Function: "main.poll"}}}
		assert.Equal(t, want, waitOf(woken).kind, function)
	}
}
