package evidence

import (
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// stampDelay lets the looks of many jobs share one collection.
	stampDelay = 10 * time.Second
	// leastStillToStamp spares the collection where checkpoints are too close for a whole minute to show.
	leastStillToStamp = 4 * stampDelay
	maxStamps         = 64
)

// stamps tell a goroutine that is deadlocked from one that a ticker or a queue wakes, whose stacks are the same. A
// garbage collection dates the wait of each parked goroutine, and running wipes that date. So one whose traceback
// shows a shorter wait than the time since a collection has run since.
type stamps struct {
	mu      sync.Mutex // guards the rest
	pending bool
	made    []stamp // oldest first
}

type stamp struct{ began, ended time.Time }

var processStamps stamps

// request has a collection run soon. An idle process has its own only every two minutes.
func (s *stamps) request() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.pending {
		s.pending = true
		time.AfterFunc(stampDelay, s.collect)
	}
}

func (s *stamps) collect() {
	if readHeap().collections == 0 {
		runtime.GC() // the first dates nothing
	}
	began := time.Now()
	runtime.GC()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending, s.made = false, append(s.made[max(len(s.made)+1-maxStamps, 0):], stamp{began, time.Now()})
}

// ranWithin is a time within which a parked goroutine is sure to have run, or zero.
func (s *stamps) ranWithin(g group, seen time.Time) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, made := range slices.Backward(s.made) {
		if seen.Sub(made.ended) >= g.waited+time.Minute {
			return seen.Sub(made.began)
		}
	}
	return 0
}
