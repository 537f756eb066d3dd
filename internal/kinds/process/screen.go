package process

import (
	"maps"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
)

// screen decides from the censuses, which are cheap, when a wait on a mutex deserves a film, which is not.
type screen struct {
	latest waitgraph.Census
	filmed map[waitgraph.Place]filming
}

// filming is when a place was last picked for a film, and how many goroutines waited there.
type filming struct {
	at         time.Duration
	goroutines int
}

// pick returns the places to film, or nothing. A place must have had waiters in two censuses in a row. A busy mutex
// always has waiters, so a place is picked again only after a rest, or when its queue has grown.
func (s *screen) pick(history waitgraph.History, rest time.Duration) (places []waitgraph.Place) {
	if len(history) == 0 || history[len(history)-1].At == s.latest.At {
		return nil
	}
	before, census := s.latest, history[len(history)-1]
	s.latest = census
	maps.DeleteFunc(s.filmed, func(_ waitgraph.Place, f filming) bool { return census.At-f.at >= rest })
	isNews := false
	for _, place := range census.OnMutex {
		if slices.Contains(before.OnMutex, place) {
			places = append(places, place)
			isNews = isNews || census.Counts[place] > s.filmed[place].goroutines
		}
	}
	if !isNews {
		return nil
	}
	for _, place := range places { // one film serves them all
		s.filmed[place] = filming{census.At, max(census.Counts[place], s.filmed[place].goroutines)}
	}
	return places
}
