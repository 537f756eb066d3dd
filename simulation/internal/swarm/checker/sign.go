package checker

import (
	"cmp"
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// Sign says what a fault really does, where the fault's steps do not show that. The zero Sign is a harmless fault.
type Sign struct {
	Stops bool // the work gets nothing done, for this cause
	Cause Cause
	// Place is where the work might as well be waiting. Empty means that the runtime knows exactly what the work waits
	// for. Then, as with a lock, no other trouble excuses the work.
	Place scenario.Place

	ShownAt string        // unless empty, the component that must leave UP
	Within  time.Duration // how soon the component must leave UP, while nothing disturbs the runtime
}

// Begun notes that a fault with this sign has begun in some work.
func (c *Checker) Begun(work string, sign Sign) {
	if sign.Stops {
		w := c.work(work)
		w.stop(scenario.Wait{Place: cmp.Or(sign.Place, scenario.OnLock)})
		w.cause = sign.Cause
	}
	if part := c.component(sign.ShownAt); part != nil {
		part.owed, part.owedFrom = sign.Within, c.now
	}
}

// Ended notes that a fault which was given to [Checker.Begun] has ended.
func (c *Checker) Ended(work string, sign Sign) {
	if sign.Stops {
		c.work(work).release()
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
