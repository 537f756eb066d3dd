package stall

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/seam"
)

// tracesPerSecond keeps the tracing within about a hundredth of a core.
const tracesPerSecond = 1000

// Tracer finds out whose each call to a store is, by reading the caller's own stack. It does so only
// while some work has stood still past a checkpoint.
type Tracer struct {
	node   component.Node
	stacks seam.Stacks
	on     atomic.Bool

	mu          sync.Mutex // guards the rest
	byGoroutine map[uint64][]*tracedWork
	tick        uint64
	traces      int64 // in that tick
}

// tracedWork is the work of one clock. Its times are Never until it has made such a call.
type tracedWork struct {
	succeeded, refused atomic.Int64
	refusedBy          atomic.Pointer[string] // the path of the dependency that last refused it
	goroutines         []uint64               // under the tracer's mutex
}

func newTracedWork() *tracedWork {
	w := &tracedWork{}
	w.succeeded.Store(int64(rules.Never))
	w.refused.Store(int64(rules.Never))
	return w
}

// follow gives some work its goroutines. With none, it is traced no longer.
func (t *Tracer) follow(work *tracedWork, goroutines []uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range work.goroutines {
		if t.byGoroutine[id] = slices.DeleteFunc(t.byGoroutine[id], func(w *tracedWork) bool { return w == work }); len(t.byGoroutine[id]) == 0 {
			delete(t.byGoroutine, id)
		}
	}
	if t.byGoroutine == nil {
		t.byGoroutine = map[uint64][]*tracedWork{}
	}
	for _, id := range goroutines {
		t.byGoroutine[id] = append(t.byGoroutine[id], work)
	}
	work.goroutines = goroutines
	t.on.Store(len(t.byGoroutine) > 0)
}

// On is all that a call must ask while no work is suspected.
func (t *Tracer) On() bool { return t.on.Load() }

// Trace notes a call that has just ended on the caller's goroutine. dependency is its store's path, if that is
// one and has refused the call.
func (t *Tracer) Trace(refused bool, dependency *string) rules.Caller {
	if !t.on.Load() {
		return rules.NotTraced
	}
	if !t.allow() {
		return rules.AnyCaller
	}
	caller, now := t.stacks.Caller(), int64(t.node.Watched())
	t.mu.Lock()
	defer t.mu.Unlock()
	works := t.byGoroutine[caller.Goroutine]
	if len(works) == 0 && !caller.Watched {
		works = t.byGoroutine[caller.Parent] // started since the look
	}
	for _, work := range works {
		if refused {
			work.refused.Store(now)
			if dependency != nil {
				work.refusedBy.Store(dependency)
			}
		} else {
			work.succeeded.Store(now)
		}
	}
	if caller.Watched {
		return rules.WatchedCaller
	}
	return rules.AnyCaller
}

func (t *Tracer) allow() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if tick := t.node.Timeline().Ticks; tick != t.tick {
		t.tick, t.traces = tick, 0
	}
	t.traces++
	return t.traces <= int64(tracesPerSecond*t.node.Timeline().Tick/time.Second)
}
