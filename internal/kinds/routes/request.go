package routes

import (
	"context"
	"math/rand/v2"
	"runtime"
	"runtime/pprof"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/rules"
)

const (
	// shards spread the requests under way over so many mutexes.
	shards = 16
	// crowdedShard is how many in one of them show a pile-up before the next tick can.
	crowdedShard = 16
	// labelTicks bounds a route's labels, which CPU profiles carry too. It is a prime, so that looks do not fall
	// in step with it.
	labelTicks = 61
)

// The starts of the names of the frames by which a request's goroutine is known.
var (
	RequestFrame  = evidence.MethodsOf[Request]() + "serve"
	LabelledFrame = evidence.MethodsOf[Request]() + "withLabels"
)

// Request is one that is under way.
type Request struct {
	// Set before it is in its shard.
	routes *Routes
	shard  *shard
	left   <-chan struct{}
	label  string // empty unless the process was crowded when it began

	// Its goroutines write these.
	route              atomic.Pointer[route]
	moves              atomic.Uint32
	streaming, ignored atomic.Bool

	previous, next *Request // under its shard's mutex

	// Under the cell's mutex.
	rule *rules.Request // nil until a pass has seen it
	pass uint64         // the latest that did
}

// shard is a list of requests under way, newest first.
type shard struct {
	mu    sync.Mutex // guards the rest
	first *Request
	count int
	_     [40]byte // to a cache line
}

func (s *shard) add(r *Request, crowded bool, tick uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if crowded || s.count >= crowdedShard {
		// Requests of one route and tick share a label. One each would make a profile as large as a traceback.
		r.label = r.route.Load().rule.Name + " " + strconv.FormatUint(tick%labelTicks, 10)
	}
	if r.next = s.first; r.next != nil {
		r.next.previous = r
	}
	s.first, s.count = r, s.count+1
}

func (s *shard) remove(r *Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.previous == nil {
		s.first = r.next
	} else {
		r.previous.next = r.next
	}
	if s.count--; r.next != nil {
		r.next.previous = r.previous
	}
}

// appendTo leaves out those that count for nothing.
func (s *shard) appendTo(requests []*Request) []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	for r := s.first; r != nil; r = r.next {
		if !r.ignored.Load() {
			requests = append(requests, r)
		}
	}
	return requests
}

// Handler serves one request. It is an interface so that a caller's state and its function are one allocation.
type Handler interface{ Serve(*Request) error }

// Do serves one request, on the caller's goroutine. A panic counts as a failure, and goes on.
func (s *Routes) Do(ctx context.Context, routeName string, handler Handler) (err error) {
	r := &Request{routes: s, shard: &s.shards[rand.Uint32N(shards)], left: ctx.Done()}
	r.route.Store(s.route(routeName))
	r.shard.add(r, s.crowded.Load(), s.node.Timeline().Ticks)
	returned := false
	defer func() {
		if !returned { // and not recovered, so that the server gets the panic with its stack as it was
			err = hostcall.LocatePanic(errPanicked)
		}
		r.end(ctx, err)
	}()
	err = r.serve(ctx, handler)
	returned = true
	return err
}

//go:noinline
func (r *Request) serve(ctx context.Context, handler Handler) (err error) {
	if r.label == "" {
		err = handler.Serve(r)
	} else {
		err = r.withLabels(ctx, handler)
	}
	runtime.KeepAlive(r)
	return err
}

func (r *Request) withLabels(ctx context.Context, handler Handler) error {
	pprof.SetGoroutineLabels(pprof.WithLabels(ctx, pprof.Labels(evidence.SourceKey, r.routes.Source(), evidence.LabelKey, r.label)))
	defer pprof.SetGoroutineLabels(ctx)
	return handler.Serve(r)
}

func (r *Request) end(ctx context.Context, err error) {
	r.shard.remove(r)
	route := r.route.Load()
	switch {
	case r.ignored.Load():
	case err == nil:
		route.ended.Add(1)
	case errchain.Is(ctx.Err(), context.Canceled), errchain.Is(err, context.Canceled):
		// Whatever it answered went to nobody, and is most often about just that. A proxy even panics to say so.
	default:
		route.ended.Add(1)
		route.failed.Add(1)
		if next := r.routes.node.Timeline().Ticks + 1; route.storesFrom.Swap(next) != next { // one a tick, so that a flood costs little
			r.routes.cell.StoreError(err, route.rule.Name, false)
		}
	}
	if component.NeedsRestart(err) {
		r.routes.restart.Note(route.rule.Name, err)
	}
}

func (r *Request) callerLeft() bool {
	select {
	case <-r.left:
		return true
	default:
		return false
	}
}

// Moved notes that it has sent or received something.
func (r *Request) Moved() { r.moves.Add(1) }

// Streaming notes that its response has begun to reach the caller, or that its connection was taken over.
func (r *Request) Streaming() { r.streaming.Store(true) }

// Ignore has it count for nothing.
func (r *Request) Ignore() { r.ignored.Store(true) }

// SetRoute moves it to a route that was not known when it began.
func (r *Request) SetRoute(name string) { r.route.Store(r.routes.route(name)) }

func (r *Request) piece() evidence.Piece {
	return evidence.Piece{Name: r.routes.cell.Path() + " " + r.route.Load().rule.Name, Receiver: evidence.Address(r), Label: r.label, Labelled: r.label != ""}
}
