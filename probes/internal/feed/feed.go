// Package feed shares one subscription to the runtime among any number of open streams. They all read
// one ring, so a slow client costs a cursor and a thousand clients cost the runtime no more than one.
package feed

import (
	"sync"

	"github.com/nodehealth/nodehealth/messages"
)

// Capacity is how many events a reader may fall behind before it loses the oldest.
const Capacity = 1024

// Feed is subscribed only while it has readers.
type Feed struct {
	subscribe func(func(messages.Event)) (unsubscribe func())

	mu          sync.Mutex
	ring        *ring
	readers     int
	unsubscribe func()
}

// New returns a feed of the events that subscribe delivers.
func New(subscribe func(func(messages.Event)) (unsubscribe func())) *Feed {
	return &Feed{subscribe: subscribe}
}

// Open returns a reader of the events from now on. Close it when done.
func (f *Feed) Open() *Reader {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.readers == 0 {
		f.ring = &ring{grown: make(chan struct{})}
		f.unsubscribe = f.subscribe(f.ring.add)
	}
	f.readers++

	f.ring.mu.Lock()
	defer f.ring.mu.Unlock()
	return &Reader{feed: f, ring: f.ring, next: f.ring.added, seen: f.ring.happened}
}

type ring struct {
	mu       sync.Mutex
	entries  [Capacity]entry
	added    uint64
	happened uint64        // those added, and those that the subscription itself lost
	grown    chan struct{} // closed and replaced at each event
}

type entry struct {
	event  messages.Event
	serial uint64 // its place among all that happened, from 1
}

func (r *ring) add(event messages.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.happened += uint64(event.Lost) + 1
	r.entries[r.added%Capacity] = entry{event: event, serial: r.happened}
	r.added++
	close(r.grown)
	r.grown = make(chan struct{})
}

// Reader is one stream's place in the feed. It is for one goroutine.
type Reader struct {
	feed *Feed
	ring *ring
	next uint64
	seen uint64 // the serial of the last event returned
}

// Ready returns a channel that is closed once Next has an event.
func (r *Reader) Ready() <-chan struct{} {
	r.ring.mu.Lock()
	defer r.ring.mu.Unlock()
	if r.next == r.ring.added {
		return r.ring.grown
	}
	closed := make(chan struct{})
	close(closed)
	return closed
}

// Next returns the oldest unread event, with Lost counting all that this reader missed before it.
func (r *Reader) Next() (messages.Event, bool) {
	r.ring.mu.Lock()
	defer r.ring.mu.Unlock()
	if r.next == r.ring.added {
		return messages.Event{}, false
	}
	r.next = r.ring.added - min(r.ring.added-r.next, Capacity) // older events have been overwritten
	found := r.ring.entries[r.next%Capacity]
	found.event.Lost = int(found.serial - r.seen - 1)
	r.next++
	r.seen = found.serial
	return found.event, true
}

// Changed reads the waiting events, and reports whether one was lost or is a change that matters.
func (r *Reader) Changed(matters func(*messages.Change) bool) bool {
	changed := false
	for range Capacity {
		event, ok := r.Next()
		if !ok {
			break
		}
		changed = changed || event.Lost > 0 || (event.Change != nil && matters(event.Change))
	}
	return changed
}

// Close gives up the reader's place. Call it once.
func (r *Reader) Close() {
	f := r.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	f.readers--
	if f.readers == 0 {
		f.unsubscribe()
		f.ring, f.unsubscribe = nil, nil
	}
}
