package waitgraph

import (
	"math"
	"slices"
	"time"
)

// maxCensuses bounds a history. The newest few are always kept, and the rest are spread over the node's life.
const maxCensuses, keptNewest = 32, 4

// Census counts the goroutines at each place, at one moment.
type Census struct {
	At            time.Duration
	Counts        map[Place]int
	RequestOnLock bool    // some watched request may be waiting on a mutex
	OnMutex       []Place // the places at which goroutines of the host wait on a mutex

	// TroubleSince is when the work stopped that was suspected of being stuck, or At if only a store was away.
	// It is zero if the node had no such trouble.
	TroubleSince time.Duration
}

// History is the censuses of a node, oldest first. It shows where goroutines usually are. It is never changed in place.
type History []Census

// With returns the history with a newer census in it.
func (h History) With(census Census) History {
	h = append(slices.Clone(h), census)
	if len(h) <= maxCensuses {
		return h
	}
	closest := 1
	for i := 2; i < len(h)-keptNewest; i++ {
		if h[i+1].At-h[i-1].At < h[closest+1].At-h[closest-1].At {
			closest = i
		}
	}
	return slices.Delete(h, closest, closest+1)
}

// withoutPastIncidents drops the censuses from trouble that has ended. Goroutines were not in their usual places then,
// and that must not make those places look new. Trouble that lasts is kept, since it may be the node's normal state.
func (h History) withoutPastIncidents() (kept History) {
	ended, troubleBegan := false, time.Duration(math.MaxInt64)
	for _, census := range slices.Backward(h) {
		ended = ended || census.TroubleSince == 0
		if ended && census.TroubleSince > 0 {
			troubleBegan = min(troubleBegan, census.TroubleSince)
		}
		if census.At < troubleBegan {
			kept = append(kept, census)
		}
	}
	slices.Reverse(kept)
	return kept
}

// until returns the censuses up to a time.
func (h History) until(last time.Duration) History {
	if i := slices.IndexFunc(h, func(c Census) bool { return c.At > last }); i >= 0 {
		return h[:i]
	}
	return h
}

// isYoung reports whether the censuses cover too little of the node's life to know its background loops. Those may
// still be starting, and each then looks like a change.
func (h History) isYoung(timeout time.Duration) bool {
	var covered time.Duration
	for i := 1; i < len(h); i++ {
		if gap := h[i].At - h[i-1].At; gap <= timeout/3 { // a longer gap may be an incident that was dropped
			covered += gap
		}
	}
	return covered < 2*timeout/3 && len(h) < maxCensuses/2
}

// without returns the censuses in which no goroutine was at a place.
func (h History) without(place Place) History {
	return slices.DeleteFunc(slices.Clone(h), func(c Census) bool { return c.Counts[place] > 0 })
}

// settled drops the first quarter of the history, because a node takes some time to start its background goroutines.
func (h History) settled() History {
	if len(h) == 0 {
		return nil
	}
	from := h[0].At + (h[len(h)-1].At-h[0].At)/4
	return h[slices.IndexFunc(h, func(c Census) bool { return c.At >= from }):]
}

// afterStart drops the first census. That one is taken as the node starts, so a place that is empty in it may only
// be empty so far.
func (h History) afterStart() History { return h[min(len(h), 1):] }

// usually returns how many goroutines were nearly always at these places.
//
// A majority of the censuses would not do. A busy worker is in its network call most of the time, and is the cause when that call hangs.
func (h History) usually(places []Place) int {
	var counts []int
	for _, census := range h.settled() {
		counts = append(counts, census.count(places))
	}
	if len(counts) == 0 {
		return 0
	}
	slices.Sort(counts)
	return counts[len(counts)/16]
}

// ever reports whether some census found a goroutine at one of these places.
func (h History) ever(places []Place) bool {
	return slices.ContainsFunc(h, func(c Census) bool { return c.count(places) > 0 })
}

// always reports whether there are censuses, and each found a goroutine at one of these places.
func (h History) always(places []Place) bool {
	return len(h) > 0 && !slices.ContainsFunc(h, func(c Census) bool { return c.count(places) == 0 })
}

func (h History) newest(censuses int) History { return h[max(len(h)-censuses, 0):] }

// mostly reports whether some goroutine was at a place in over half of the censuses.
func (h History) mostly(place Place) bool {
	settled, occupied := h.settled(), 0
	for _, census := range settled {
		occupied += min(census.Counts[place], 1)
	}
	return 2*occupied > len(settled)
}

// latelyEmpty reports whether one of the newest censuses found no goroutine at these places.
func (h History) latelyEmpty(places []Place) bool {
	newest := h.afterStart().newest(keptNewest)
	return len(newest) > 0 && !newest.always(places)
}

func (c Census) count(places []Place) (goroutines int) {
	for _, place := range places {
		goroutines += c.Counts[place]
	}
	return goroutines
}
