package swarm

import (
	"math/rand/v2"
	"time"
)

// dice make every choice of one plan.
type dice struct{ *rand.Rand }

// newDice returns one of a seed's independent streams of choices.
func newDice(seed, stream uint64) dice { return dice{rand.New(rand.NewPCG(seed, stream))} }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

// upTo draws a time in whole milliseconds, which keeps a timeline readable.
func (d dice) upTo(most time.Duration) time.Duration {
	return time.Duration(d.Int64N(most.Milliseconds()+1)) * time.Millisecond
}

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

// some keeps each name with a chance of one in n.
func (d dice) some(n int, from ...string) (kept []string) {
	for _, item := range from {
		if d.oneIn(n) {
			kept = append(kept, item)
		}
	}
	return kept
}

// vary gives an option one of its odd values, a third of the time.
func vary[T any](d dice, option *T, odd ...T) {
	if d.oneIn(3) {
		*option = pick(d, odd...)
	}
}
