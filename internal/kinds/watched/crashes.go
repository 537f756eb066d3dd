package watched

import (
	"maps"
	"slices"

	"github.com/nodehealth/nodehealth/internal/rules"
)

const (
	// maxGivenUp bounds the actors that are remembered as given up, and maxGivenUpShown those in the details.
	maxGivenUp      = 1024
	maxGivenUpShown = 32
)

// givenUp are the actors that their supervisors stopped in a crash loop: by id.
type givenUp map[string]rules.Crash

// note looks at an actor that has stopped. One panic that its strategy answers with a stop is no loop.
func (g givenUp) note(w *watchedActor) {
	if last := w.lastPanic.Load(); last != nil && w.suspended.Load() && (last.atStart || last.count > 1) && len(g) < maxGivenUp {
		g[w.id] = rules.Crash{PID: w.shownID, Place: last.place()}
	}
}

func (g givenUp) ids() (ids []string) {
	for _, id := range slices.Sorted(maps.Keys(g))[:min(len(g), maxGivenUpShown)] {
		ids = append(ids, g[id].PID)
	}
	return ids
}

func (g givenUp) first() rules.Crash {
	if len(g) == 0 {
		return rules.Crash{}
	}
	return g[slices.Min(slices.Collect(maps.Keys(g)))]
}
