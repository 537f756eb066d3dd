package rules

import "time"

// Progress notices work that is there and does not move.
type Progress struct {
	still moment
}

// Observe says whether there is work now, and whether any has moved since the last observation.
// Stillness is dated when it is first seen, so it is never taken for older than it is.
func (p *Progress) Observe(now time.Duration, busy, moved bool) {
	if moved {
		p.still = moment{}
	}
	p.still.keepWhile(busy, now)
}

// StillSince is when the work was first seen not to move, or Never.
func (p *Progress) StillSince() time.Duration { return p.still.since() }
