package stall

import (
	"reflect"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/asynkron/protoactor-go/actor"
)

// Dispatcher is the part of a Proto.Actor dispatcher that the runtime uses.
type Dispatcher interface{ Schedule(func()) }

// SharedQueue is one of the host's dispatchers, as its watchdog and the watched actors on it see it. A busy
// actor keeps its worker until its mailbox is empty, so only they can tell that the dispatcher still works.
type SharedQueue struct {
	ActorMovedAt atomic.Int64 // when an actor on the dispatcher last moved
	GaveOutAt    atomic.Int64 // when an actor last moved or a tick last came out
	CaughtUpAt   atomic.Int64 // when a tick last came straight back, so that nothing was waiting
}

// sharedQueues finds the SharedQueue of a dispatcher. A queue is dropped once nothing that is watched uses it.
type sharedQueues struct {
	mu           sync.Mutex // guards the rest
	byDispatcher map[Dispatcher]weak.Pointer[SharedQueue]
	sweepAt      int
}

// unqueued are Proto.Actor's own dispatchers, which run each task at once.
var unqueued = [...]reflect.Type{reflect.TypeOf(actor.NewDefaultDispatcher(1)), reflect.TypeOf(actor.NewSynchronizedDispatcher(1))}

// QueueOf returns the shared state of a dispatcher's queue. It returns nil for a dispatcher that has no queue.
func (b *Board) QueueOf(d Dispatcher) *SharedQueue {
	q := &b.queues
	if kind := reflect.TypeOf(d); kind == unqueued[0] || kind == unqueued[1] || d == nil {
		return nil
	}
	if !reflect.ValueOf(d).Comparable() {
		d = dispatcherType{Type: reflect.TypeOf(d)}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if known := q.byDispatcher[d].Value(); known != nil {
		return known
	}
	if len(q.byDispatcher) >= q.sweepAt {
		live := map[Dispatcher]weak.Pointer[SharedQueue]{}
		for d, queue := range q.byDispatcher {
			if queue.Value() != nil {
				live[d] = queue
			}
		}
		q.byDispatcher, q.sweepAt = live, 2*len(live)
	}
	queue := &SharedQueue{}
	q.byDispatcher[d] = weak.Make(queue)
	return queue
}

// dispatcherType stands for all the dispatchers of a type whose values cannot be compared.
type dispatcherType struct {
	Dispatcher
	reflect.Type
}
