package rules

import (
	"slices"
	"time"
)

// Rise is how sure it is that a count only ever grows.
type Rise uint8

// The degrees of that.
const (
	Steady Rise = iota
	Rising      // one more span will tell
	Growing
)

const (
	// risingSpans is how many in a row must each have a higher floor than the one before.
	risingSpans = 4
	// leastGrowth keeps a small process from being judged by a handful.
	leastGrowth = 100
)

// paces are the lengths of spans, in windows. A leak that is lost in the noise of one shows in the next.
var paces = [...]time.Duration{1, 12, 144}

// Growth follows a count by its floor, which is the least that it was within a span. Neither a burst nor a
// plateau raises that span after span.
type Growth struct{ byPace [len(paces)]floors }

// Observe takes the count. window is the length of the shortest span.
func (g *Growth) Observe(now, window time.Duration, count int) {
	for i, pace := range paces {
		g.byPace[i].observe(now, min(window, Never/pace)*pace, count)
	}
}

// Rise is the surest of any pace.
func (g *Growth) Rise() (rise Rise) {
	for i := range g.byPace {
		rise = max(rise, g.byPace[i].rise)
	}
	return rise
}

type floors struct {
	began moment // the present span
	least int
	past  []int // oldest first

	rise       Rise
	base, step int // where the rise began, and what each span must add to it
}

func (f *floors) observe(now, span time.Duration, count int) {
	if f.began.aged(now, span) {
		f.endSpan()
	}
	if !f.began.set {
		f.began, f.least = at(now), count
	}
	f.least = min(f.least, count)
	if count <= f.base {
		f.rise = Steady
	}
}

func (f *floors) endSpan() {
	f.began, f.past = moment{}, append(f.past[max(len(f.past)-risingSpans, 0):], f.least)
	var steps []int
	for i := 1; i < len(f.past); i++ {
		steps = append(steps, f.past[i]-f.past[i-1])
	}
	grown := f.least - f.past[0]
	switch {
	case f.rise != Steady && steps[len(steps)-1] >= f.step:
		f.rise = Growing
	case len(steps) == risingSpans && grown >= max(leastGrowth, f.past[0]/4) && slices.Min(steps) >= grown/20:
		f.rise, f.base, f.step = Rising, f.past[0], grown/20
	default:
		f.rise = Steady
	}
}
