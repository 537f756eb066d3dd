package checker

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// Sign says what a fault between actors really does, which the fault's steps do not show. The zero Sign is a harmless fault.
type Sign struct {
	Stops bool // the actor gets no work done, for this cause
	Cause Cause

	ShownAt string        // unless empty, the component that must leave UP
	Within  time.Duration // how soon the component must leave UP, while nothing disturbs the runtime
}

// Begun notes that a fault with this sign has begun at an actor.
func (c *Checker) Begun(actor string, sign Sign) {
	if sign.Stops {
		w := c.work(actor)
		// The runtime knows exactly what the actor waits for. So, as with a lock, no other trouble excuses it.
		w.stop(scenario.Wait{Place: scenario.OnLock})
		w.cause = sign.Cause
	}
	if part := c.component(sign.ShownAt); part != nil {
		part.owed, part.owedFrom = sign.Within, c.now
	}
}

// Ended notes that a fault which was given to [Checker.Begun] has ended.
func (c *Checker) Ended(actor string, sign Sign) {
	if sign.Stops {
		c.work(actor).release()
	}
	if part := c.component(sign.ShownAt); part != nil {
		part.owed = 0
	}
}

func (c *Checker) checkSign(part *component) {
	if part.owed > 0 && part.shown.status == messages.Up && c.now > max(part.owedFrom, c.wokeAt, c.healedAt)+part.owed {
		c.failVerdict(VerdictsAreTimely, part, messages.Degraded, "its requests are in trouble")
	}
}
