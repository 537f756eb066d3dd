//go:build nodehealth_delays

package wakeup

import (
	"math/rand/v2"
	"syscall"
	"time"

	"github.com/nodehealth/nodehealth/internal/seam"
)

const (
	delayOneIn   = 4
	longestDelay = 4 * time.Millisecond
)

// delayed bounds the actors that are held up at once, because each of them keeps a thread.
var delayed = make(chan struct{}, 32)

// delay holds an actor up before some of its messages, as a busy machine would. A test that fails only with the
// build tag nodehealth_delays assumes an order or a speed that the runtime does not promise.
//
// The simulator needs no delays, because it draws the order of messages itself.
func delay(scheduler seam.Scheduler) {
	if seam.Simulated(scheduler) || rand.IntN(delayOneIn) > 0 {
		return
	}
	select {
	case delayed <- struct{}{}:
		defer func() { <-delayed }()
	default:
		return
	}
	// A system call, because under testing/synctest a time.Sleep would count as idle, and would move the fake clock.
	length := syscall.NsecToTimeval(rand.N(longestDelay).Nanoseconds())
	syscall.Select(0, nil, nil, nil, &length) //nolint:errcheck // a signal only shortens the delay
}
