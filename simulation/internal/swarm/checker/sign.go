package checker

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// Sign is the truth about a fault between actors, which its steps do not tell. The zero value is a harmless fault.
type Sign struct {
	Stops bool // the actor gets no work done, for this cause
	Cause Cause

	ShownAt string        // unless empty, the component that must leave UP
	Within  time.Duration // of steady watching
}

// Begun takes the sign of a fault that has begun at an actor.
func (c *Checker) Begun(actor string, sign Sign) {
	if w := c.work(actor); sign.Stops {
		// The runtime knows exactly what the actor waits for. So, as with a lock, no other trouble excuses it.
		w.stop(scenario.Wait{Place: scenario.OnLock})
		w.cause = sign.Cause
	}
	if part := c.component(sign.ShownAt); part != nil {
		part.owed, part.owedFrom = sign.Within, c.now
	}
}

// Ended undoes [Checker.Begun].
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
