package rules

import (
	"slices"
	"time"
)

// Rise says how certain it is that a count keeps growing.
type Rise uint8

// The degrees of certainty.
const (
	Steady Rise = iota
	Rising      // one more span will show whether the count is growing
	Growing
)

const (
	// risingSpans is how many spans in a row must each have a higher floor than the span before.
	risingSpans = 4
	// leastGrowth keeps a small process from being judged by a handful of goroutines.
	leastGrowth = 100
)

// paces are the lengths of the spans, as multiples of the shortest. A slow leak that is lost in the noise of short
// spans shows in longer ones.
var paces = [...]time.Duration{1, 12, 144}

// Growth finds a count that keeps growing. It follows the count's floor, which is its lowest value within a span of
// time. Neither a burst nor a plateau raises the floor span after span.
type Growth struct{ byPace [len(paces)]floors }

// Observe takes the current count. The window is the length of the shortest span.
func (g *Growth) Observe(now, window time.Duration, count int) {
	for i, pace := range paces {
		g.byPace[i].observe(now, min(window, Never/pace)*pace, count)
	}
}

// Rise returns the most certain rise at any pace.
func (g *Growth) Rise() (rise Rise) {
	for i := range g.byPace {
		rise = max(rise, g.byPace[i].rise)
	}
	return rise
}

type floors struct {
	began moment // the start of the current span
	least int
	past  []int // the floors of the earlier spans, oldest first

	rise       Rise
	base, step int // the floor at which the rise began, and what each span must add to it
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
