package routes

import (
	"context"
	"math/rand/v2"
	"runtime"
	"runtime/pprof"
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
	ctx    context.Context // and not its channel, which would have to be made
	labels *labels         // nil unless the process was crowded when it began

	// Its goroutines write these.
	route              atomic.Pointer[route]
	quiet              atomic.Bool // each pass sets it, so that a short request only reads it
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

func (s *shard) add(r *Request) {
	s.mu.Lock()
	if s.count >= crowdedShard || r.routes.crowded.Load() {
		r.labels = r.routes.labelsOf(r.route.Load())
	}
	if r.next = s.first; r.next != nil {
		r.next.previous = r
	}
	s.first, s.count = r, s.count+1
	s.mu.Unlock()
}

func (s *shard) remove(r *Request) {
	s.mu.Lock()
	if r.previous == nil {
		s.first = r.next
	} else {
		r.previous.next = r.next
	}
	if s.count--; r.next != nil {
		r.next.previous = r.previous
	}
	s.mu.Unlock()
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

// Do serves one request, on the caller's goroutine. A panic counts as a failure, and goes on.
func (s *Routes) Do(ctx context.Context, routeName string, handler func(*Request) error) (err error) {
	r := &Request{routes: s, shard: &s.shards[rand.Uint32N(shards)], ctx: ctx}
	r.route.Store(s.route(routeName))
	r.shard.add(r)
	returned := false
	defer func() {
		if !returned { // and not recovered, so that the server gets the panic with its stack as it was
			err = hostcall.LocatePanic(errPanicked)
		}
		r.end(err)
	}()
	err = r.serve(handler)
	returned = true
	return err
}

//go:noinline
func (r *Request) serve(handler func(*Request) error) (err error) {
	if r.labels == nil {
		err = handler(r)
	} else {
		err = r.withLabels(handler)
	}
	runtime.KeepAlive(r)
	return err
}

func (r *Request) withLabels(handler func(*Request) error) error {
	pprof.SetGoroutineLabels(r.labels.addedTo(r.ctx))
	defer pprof.SetGoroutineLabels(r.ctx)
	return handler(r)
}

func (r *Request) end(err error) {
	r.shard.remove(r)
	route := r.route.Load()
	switch {
	case r.ignored.Load():
	case err == nil:
		route.ended.Add(1)
	case errchain.Is(r.ctx.Err(), context.Canceled), errchain.Is(err, context.Canceled):
		// Whatever it answered went to nobody, and is most often about just that. A proxy even panics to say so.
	default:
		route.ended.Add(1)
		route.failed.Add(1)
		if next := r.routes.node.Timeline().Ticks + 1; route.storesFrom.Swap(next) != next { // one a tick, so that a flood costs little
			r.routes.cell.StoreError(err, route.rule.Name, false)
		}
	}
	if err != nil && component.NeedsRestart(err) {
		r.routes.restart.Note(route.rule.Name, err)
	}
}

func (r *Request) callerLeft() bool {
	select {
	case <-r.ctx.Done():
		return true
	default:
		return false
	}
}

// Moved notes that it has sent or received something.
func (r *Request) Moved() {
	if r.quiet.Load() {
		r.quiet.Store(false)
	}
}

// Streaming notes that its response has begun to reach the caller, or that its connection was taken over.
func (r *Request) Streaming() { r.streaming.Store(true) }

// Ignore has it count for nothing.
func (r *Request) Ignore() { r.ignored.Store(true) }

// SetRoute moves it to a route that was not known when it began.
func (r *Request) SetRoute(name string) { r.route.Store(r.routes.route(name)) }

func (r *Request) piece() evidence.Piece {
	piece := evidence.Piece{Name: r.routes.cell.Path() + " " + r.route.Load().rule.Name, Receiver: evidence.Address(r)}
	if r.labels != nil {
		piece.Label, piece.Labelled = r.labels.name, true
	}
	return piece
}
