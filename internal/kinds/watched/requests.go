package watched

import (
	"cmp"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/protoactor"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
)

const (
	shards = 64
	// maxOpen bounds the requests of one shard that have not ended. Further ones are not followed.
	maxOpen = 1 << 14
	// maxTimedOut bounds the requests of one shard that have timed out and wait for the next tick.
	maxTimedOut = 1 << 10
	// leastPruned is how many requests a shard takes before its senders drop those that have been answered.
	leastPruned = 32
)

// request is one delivery of a message whose sender is a future. A request that is forwarded has several.
// It keeps the message's type, and never the message.
type request struct {
	reply   reply
	from    uint64 // the goroutine that sent it
	order   uint64 // among all the requests of the system
	sentAt  time.Duration
	message reflect.Type

	to     *watchedActor    // nil if it went to another node
	remote *waitgraph.Actor // if so
	// finished is how many messages the actor had finished then, and ahead how many more came before this one.
	finished, ahead uint32
}

// reply is where the reply to a request must go. Exactly one field is set.
type reply struct {
	future *actor.Future
	remote *remoteFuture
}

func (r reply) state() protoactor.FutureState {
	if r.future != nil {
		return protoactor.StateOf(r.future)
	}
	return r.remote.state()
}

// requests follows every request of a system to its end.
//
// A sender only appends to a list. Nothing is told when a future ends, since that would allocate for each request.
// The futures are read later instead: by a sender whose list has grown, and by the cell at each tick.
type requests struct {
	futures protoactor.Futures
	remote  remoteFutures
	now     atomic.Int64 // at the latest tick
	sent    atomic.Uint64
	shards  [shards]shard // by the sender's goroutine
}

type shard struct {
	latest  atomic.Uint64 // the order of the latest request
	mu      sync.Mutex
	list    []request // oldest first
	pruneAt int
	ended   replyCounts // since the last tick
}

// posted follows a request that is about to be put into an actor's mailbox.
func (s *System) posted(to *watchedActor, envelope *actor.MessageEnvelope) {
	if !s.attached.Load() {
		return
	}
	r := request{to: to, message: reflect.TypeOf(envelope.Message)}
	if protoactor.IsLocal(s.system, envelope.Sender) {
		r.reply.future = s.requests.futures.Find(envelope.Sender)
	} else {
		r.reply.remote = s.requests.remote.expect(envelope.Sender, time.Duration(s.requests.now.Load()))
	}
	if r.reply == (reply{}) {
		return
	}
	user := to.user.Load()
	r.finished, r.ahead = user/2, user&1+uint32(to.mailbox.UserMessageCount())
	s.requests.add(&r)
	// The request is listed first, so that of two actors that ask each other at once, one sees the other's.
	if r.reply.future != nil && to.isInside() {
		suspectCycle(r, s.requests.latestFrom)
	}
}

func (all *requests) add(r *request) {
	r.from, r.sentAt = evidence.GoroutineID(), time.Duration(all.now.Load())
	sh := &all.shards[r.from%shards]
	sh.mu.Lock()
	defer sh.mu.Unlock()
	r.order = all.sent.Add(1)
	sh.latest.Store(r.order)
	if len(sh.list) >= max(sh.pruneAt, leastPruned) {
		sh.dropEnded(nil)
	}
	if len(sh.list) < maxOpen {
		sh.list = append(sh.list, *r)
	}
}

// dropEnded counts and drops the requests that have ended, and appends the timeouts to timedOut. The cell counts those,
// because it sees all the shards and so knows which actor had a forwarded request last.
//
// A sender that only prunes its shard passes nil for timedOut. Up to maxTimedOut timeouts then stay for the cell.
func (sh *shard) dropEnded(timedOut *[]request) {
	kept, failures := 0, 0
	for i := range sh.list {
		r := &sh.list[i]
		state := r.reply.state()
		failed := state == protoactor.TimedOut || state == protoactor.Undelivered && r.remote != nil
		if failed {
			failures++
		}
		switch {
		case failed && timedOut != nil:
			*timedOut = append(*timedOut, *r)
		case !state.Ended(), failed && failures <= maxTimedOut:
			sh.list[kept] = *r
			kept++
		case failed, state == protoactor.Answered:
			sh.ended.count(r, !failed)
		}
	}
	clear(sh.list[kept:])
	sh.list, sh.pruneAt = sh.list[:kept], 2*kept
}

// latestFrom returns the latest request of an actor's message, if the actor may be waiting for it.
func (all *requests) latestFrom(w *watchedActor) (request, bool) {
	goroutine := w.goroutine.Load()
	sh := &all.shards[goroutine%shards]
	if sh.latest.Load() <= w.enteredAfter.Load() {
		return request{}, false
	}
	sh.mu.Lock()
	defer sh.mu.Unlock()
	for i := len(sh.list) - 1; i >= max(len(sh.list)-leastPruned, 0); i-- {
		if r := &sh.list[i]; r.from == goroutine {
			return *r, w.sent(*r) && r.reply.state() == protoactor.Awaited
		}
	}
	return request{}, false
}

// sweep takes what has ended since the last sweep, and counts the requests that have not.
func (all *requests) sweep() (ended replyCounts, open int) {
	var timedOut []request
	for i := range all.shards {
		sh := &all.shards[i]
		sh.mu.Lock()
		sh.dropEnded(&timedOut)
		if len(sh.list) == 0 && cap(sh.list) > 2*leastPruned {
			sh.list = nil
		}
		open += len(sh.list)
		ended.take(&sh.ended)
		sh.mu.Unlock()
	}
	for _, r := range joinForwards(timedOut) {
		ended.count(&r, false)
	}
	return ended, open
}

// awaited lists the requests for which a goroutine of this process may be waiting.
func (all *requests) awaited() []request {
	var open []request
	for i := range all.shards {
		sh := &all.shards[i]
		sh.mu.Lock()
		for _, r := range sh.list {
			if r.reply.state() == protoactor.Awaited {
				open = append(open, r)
			}
		}
		sh.mu.Unlock()
	}
	return joinForwards(open)
}

// joinForwards makes one request of all the deliveries for one future. It goes from the first sender to the last
// actor that got it. The result is in the order of sending.
func joinForwards(deliveries []request) []request {
	slices.SortFunc(deliveries, func(a, b request) int { return cmp.Compare(a.order, b.order) })
	joined, positions := deliveries[:0], make(map[reply]int, len(deliveries))
	for _, r := range deliveries {
		if i, forwarded := positions[r.reply]; forwarded {
			r.from, r.order, r.sentAt = joined[i].from, joined[i].order, joined[i].sentAt
			joined[i] = r
		} else {
			positions[r.reply], joined = len(joined), append(joined, r)
		}
	}
	return joined
}

func (all *requests) clear() {
	for i := range all.shards {
		sh := &all.shards[i]
		sh.mu.Lock()
		sh.list, sh.ended = nil, replyCounts{}
		sh.mu.Unlock()
	}
}

// settleRequests hands the requests that have ended to the kinds that were asked.
func (s *System) settleRequests(now time.Duration) {
	s.requests.now.Store(int64(now))
	s.requests.remote.expire(now - s.options.StallTimeout/3)
	ended, open := s.requests.sweep()
	for _, count := range ended.sorted() {
		if count.kind == nil {
			s.rule.Remote.Count(now, s.options.FailureWindow, count.asked(), count.answered, count.unanswered)
		} else {
			count.kind.requestsEnded(count)
		}
	}
	if open > 1 && open <= maxSearchedForCycles {
		suspectCycles(s.requests.awaited())
	}
}
