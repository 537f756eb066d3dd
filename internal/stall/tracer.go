package stall

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/seam"
)

const (
	// maxOpenCalls bounds the calls under way whose goroutines are known. A call tries a few slots for a free one.
	maxOpenCalls, slotsTried = 2048, 4
	callerBuckets            = 256
)

// Tracer knows which goroutine makes each call to a store.
type Tracer struct {
	node   component.Node
	stacks seam.Stacks
	wanted atomic.Int32 // counts the goroutines that are followed and the films that are being taken
	open   atomic.Pointer[[maxOpenCalls]OpenCall]

	// buckets count the followed goroutines by their ids, so that the calls of all others take no lock.
	buckets [callerBuckets]atomic.Int32
	mu      sync.Mutex // guards callers
	callers map[uint64]*caller
}

// caller is a goroutine whose successful calls are noted.
type caller struct {
	id        uint64
	succeeded atomic.Int64
	followers int // under the tracer's mutex
}

// succeededAt returns when a call of the goroutine last succeeded. It returns zero for a nil caller.
func (c *caller) succeededAt() time.Duration {
	if c == nil {
		return 0
	}
	return time.Duration(c.succeeded.Load())
}

// follow lets go of one goroutine, which may be nil, and follows another, unless its id is zero.
func (t *Tracer) follow(old *caller, id uint64) *caller {
	if old == nil && id == 0 || old != nil && old.id == id {
		return old
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if old != nil {
		t.count(old, -1)
	}
	if id == 0 {
		return nil
	}
	if t.callers == nil {
		t.callers = map[uint64]*caller{}
	}
	if t.callers[id] == nil {
		t.callers[id] = &caller{id: id}
	}
	t.count(t.callers[id], 1)
	return t.callers[id]
}

func (t *Tracer) count(c *caller, change int) {
	t.wanted.Add(int32(change))
	t.buckets[c.id%callerBuckets].Add(int32(change))
	c.followers += change
	if c.followers == 0 {
		delete(t.callers, c.id)
	}
}

// tellStacks has every successful call noted in the film, until stop is called.
func (t *Tracer) tellStacks() (stop func()) {
	t.wanted.Add(1)
	return func() { t.wanted.Add(-1) }
}

// On reports whether [Tracer.Succeeded] must be called. While no work is slow, this check is all that a call costs.
func (t *Tracer) On() bool { return t.wanted.Load() > 0 }

// Succeeded notes a call that has just succeeded on the caller's goroutine.
func (t *Tracer) Succeeded() {
	t.stacks.Succeeded()
	id := t.stacks.Caller()
	if t.buckets[id%callerBuckets].Load() == 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if c := t.callers[id]; c != nil {
		c.succeeded.Store(int64(t.node.Watched()))
	}
}

// Progressed notes that the caller's goroutine has reported progress. Other work may be waiting for that goroutine,
// even if it only helps the work whose progress it reports.
func (t *Tracer) Progressed() {
	if t.On() {
		t.stacks.Succeeded()
	}
}

// Caller returns the id of the calling goroutine, or zero.
func (t *Tracer) Caller() uint64 { return t.stacks.Caller() }

// OpenCall records that a goroutine is in a call to a store.
type OpenCall struct {
	goroutine atomic.Uint64
	store     atomic.Pointer[string]
}

// Open records that the calling goroutine begins a call to the store with this path. It returns nil if there is no room.
func (t *Tracer) Open(path *string) *OpenCall {
	id := t.stacks.Caller()
	if id == 0 {
		return nil
	}
	if t.open.Load() == nil {
		t.open.CompareAndSwap(nil, new([maxOpenCalls]OpenCall))
	}
	for try := range uint64(slotsTried) {
		if call := &t.open.Load()[(id*slotsTried+try)%maxOpenCalls]; call.goroutine.CompareAndSwap(0, id) {
			if call.store.Load() != path {
				call.store.Store(path)
			}
			return call
		}
	}
	return nil
}

// Close records the end of the call.
func (c *OpenCall) Close() { c.goroutine.Store(0) }

// openCalls returns the path of the store that each goroutine is calling.
func (t *Tracer) openCalls() map[uint64]string {
	calls := map[uint64]string{}
	if open := t.open.Load(); open != nil {
		for i := range open {
			if id, path := open[i].goroutine.Load(), open[i].store.Load(); id != 0 && path != nil {
				calls[id] = *path
			}
		}
	}
	return calls
}
