package evidence

import (
	"maps"
	"slices"
	"time"
)

// Piles counts the goroutines by the line at which they are, such as "account.go:88".
type Piles map[string]int

// CountPiles reads stacks that are at most maxAge old. It may stop the world, and finds none if they cannot be read.
func CountPiles(maxAge time.Duration) Piles {
	s, err := takeSnapshot(maxAge)
	if err != nil {
		return nil
	}
	piles := Piles{}
	for _, g := range s.groups {
		line, found := MainModule().Line(g.frames)
		if !found { // as in the goroutines that net/http keeps for a response that is never closed
			line = waiter(g.frames)
		}
		if line.File != "" {
			piles[Place(line)] += g.count
		}
	}
	return piles
}

// GrownSince is the line that has gained the most, or nothing. The largest pile may be a pool that was always there.
func (p Piles) GrownSince(earlier Piles) (line string) {
	most := 0
	for _, place := range slices.Sorted(maps.Keys(p)) {
		if gained := p[place] - earlier[place]; gained > most {
			line, most = place, gained
		}
	}
	return line
}
