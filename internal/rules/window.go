package rules

import "time"

// windowBuckets bounds a window's memory. Events that are closer together than this fraction of the window share a
// bucket, and expire together.
const windowBuckets = 128

// window counts the events of the recent past.
type window struct {
	buckets []bucket // oldest first
}

type bucket struct {
	first, last time.Duration
	events      int64
}

func (w *window) add(now, length time.Duration) { w.addMany(now, length, 1) }

func (w *window) addMany(now, length time.Duration, events int64) {
	for len(w.buckets) > 0 && now-w.buckets[0].last >= length {
		w.buckets = w.buckets[1:]
	}
	if n := len(w.buckets); n > 0 && now-w.buckets[n-1].first <= length/windowBuckets {
		w.buckets[n-1].last = now
		w.buckets[n-1].events += events
		return
	}
	w.buckets = append(w.buckets, bucket{first: now, last: now, events: events})
}

func (w *window) count(now, length time.Duration) (events int64) {
	for _, b := range w.buckets {
		if now-b.last < length {
			events += b.events
		}
	}
	return events
}

func (w *window) latest() moment {
	if len(w.buckets) == 0 {
		return moment{}
	}
	return at(w.buckets[len(w.buckets)-1].last)
}
