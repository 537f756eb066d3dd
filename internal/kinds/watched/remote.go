package watched

import (
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/internal/protoactor"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
)

// maxRemoteFutures bounds the requests from other nodes that wait for a reply. Further ones are not followed.
const maxRemoteFutures = 1 << 16

// remoteFuture is a future on another node, which waits for a reply from this one.
type remoteFuture struct {
	askedAt time.Duration
	ended   atomic.Uint32 // a state, or zero
}

func (f *remoteFuture) state() protoactor.FutureState {
	// No goroutine of this process waits for the reply.
	return max(protoactor.FutureState(f.ended.Load()), protoactor.Deferred)
}

type remotePID struct{ address, id string }

// remoteFutures are those that have had no reply yet.
type remoteFutures struct {
	mu   sync.Mutex
	open map[remotePID]*remoteFuture
}

// expect returns nil if there are too many.
func (all *remoteFutures) expect(pid *actor.PID, now time.Duration) *remoteFuture {
	all.mu.Lock()
	defer all.mu.Unlock()
	key := remotePID{pid.Address, pid.Id}
	if all.open[key] == nil && len(all.open) < maxRemoteFutures {
		all.open[key] = &remoteFuture{askedAt: now}
	}
	return all.open[key]
}

func (all *remoteFutures) answer(pid *actor.PID) {
	all.mu.Lock()
	defer all.mu.Unlock()
	key := remotePID{pid.Address, pid.Id}
	if future := all.open[key]; future != nil {
		future.ended.Store(uint32(protoactor.Answered))
		delete(all.open, key)
	}
}

// expire gives up the requests from before a time, since a future does not tell its timeout to other nodes.
func (all *remoteFutures) expire(before time.Duration) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for key, future := range all.open {
		if future.askedAt < before {
			future.ended.Store(uint32(protoactor.TimedOut))
			delete(all.open, key)
		}
	}
}

// sentAway sees a message that is about to go to another node. It may be a reply, a request, or both.
func (s *System) sentAway(target *actor.PID, sent any) {
	if protoactor.IsFuture(target) {
		s.requests.remote.answer(target)
		return
	}
	_, message, sender := actor.UnwrapEnvelope(sent)
	if !protoactor.IsFuture(sender) {
		return
	}
	if !protoactor.IsLocal(s.system, sender) {
		s.requests.remote.answer(sender) // the request is forwarded, and its reply will not pass through this node
		return
	}
	if future := s.requests.futures.Find(sender); future != nil {
		remote := &waitgraph.Actor{Name: shown(s.Node, target.Id), Address: shown(s.Node, target.Address)}
		s.requests.add(&request{reply: reply{future: future}, message: reflect.TypeOf(message), remote: remote})
	}
}
