package rules

import "time"

// Progress notices work that is there and does not move.
type Progress struct {
	still moment
}

// Observe takes whether there is work now, and whether any work has moved since the last call. A standstill is dated
// when it is first seen, so its age is never overstated.
func (p *Progress) Observe(now time.Duration, busy, moved bool) {
	if moved {
		p.still = moment{}
	}
	p.still.keepWhile(busy, now)
}

// StillSince returns when the work was first seen not to move, or Never.
func (p *Progress) StillSince() time.Duration { return p.still.since() }
