package engine

import (
	"bytes"
	"fmt"
	"runtime"
	"time"

	"github.com/nodehealth/nodehealth/internal/evidence"
)

// guardPeriod is the real time between two looks of the guard.
const guardPeriod = 100 * time.Millisecond

const blockedOnFuture = `simulation: an actor waits for a future that is on real time, which stops the whole simulation.
Make the actor system with sim.NewActorSystem(), or watch it with health.WatchSystem(system).
Then ask with ctx.RequestFuture inside an actor, and with sim.RequestFuture anywhere else.`

// Runs reports whether the caller is work that the engine runs.
func (e *Engine) Runs() bool { return e.running.Load() == evidence.GoroutineID() }

// GuardFutures ends the process with an explanation if work blocks on a real future. The actor that should reply
// cannot run meanwhile, so the test would otherwise burn the future's timeout and then fail for no visible reason.
func (e *Engine) GuardFutures() { e.guarded.Do(func() { e.guard(e.switches.Load()) }) }

func (e *Engine) guard(switches uint64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return
	}
	e.guardTimer = time.AfterFunc(guardPeriod, func() {
		goroutine, now := e.running.Load(), e.switches.Load()
		if goroutine != 0 && now == switches {
			if stack := stackOnFuture(goroutine); stack != nil && e.switches.Load() == now {
				panic(fmt.Sprintf("%s\n\n%s", blockedOnFuture, stack))
			}
		}
		e.guard(now)
	})
}

// stackOnFuture returns the stack of a goroutine if it is parked on a future, and nil otherwise.
func stackOnFuture(goroutine uint64) []byte {
	all := make([]byte, 8<<20)
	for stack := range bytes.SplitSeq(all[:runtime.Stack(all, true)], []byte("\n\n")) {
		if bytes.HasPrefix(stack, fmt.Appendf(nil, "goroutine %d [sync.Cond.Wait", goroutine)) && bytes.Contains(stack, []byte("actor.(*Future).wait")) {
			return stack
		}
	}
	return nil
}
