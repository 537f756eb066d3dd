package part

import (
	"context"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/plan"
	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/stage"
)

const noTimeout = -1 // for a future

func (part) Waiter(l *stage.Link) stage.Step {
	return func(piece stage.Piece) { wait(l, piece) }
}

// wait is one side of each link, and serve is the other.
func wait(l *stage.Link, piece stage.Piece) {
	r := &stage.Round{Piece: piece, Channel: make(chan struct{})}
	switch l.Wait {
	case plan.Mutex:
		haveHeld(l, r)
		l.Mutex.Lock()
		defer l.Mutex.Unlock()
	case plan.ReadLock:
		haveHeld(l, r)
		l.RWMutex.RLock()
		defer l.RWMutex.RUnlock()
	case plan.WriteLock:
		haveHeld(l, r)
		l.RWMutex.Lock()
		defer l.RWMutex.Unlock()
	case plan.Once:
		haveHeld(l, r).Once.Do(func() {})
	case plan.Singleflight:
		haveHeld(l, r)
		_, _, _ = l.Flights.Do("prices", func() (any, error) { return nil, nil })
	case plan.Semaphore:
		haveHeld(l, r)
		stage.Check(l.Permits.Acquire(piece.Ctx, 1))
		l.Permits.Release(1)
	case plan.Slot:
		haveHeld(l, r)
		l.Slots <- struct{}{}
		<-l.Slots
	case plan.Send:
		start(l, r)
		r.Channel <- struct{}{}
	case plan.Receive:
		start(l, r)
		<-r.Channel
	case plan.Select:
		ctx, cancel := context.WithCancel(piece.Ctx)
		defer cancel()
		start(l, r)
		select {
		case <-r.Channel:
		case <-ctx.Done():
		}
	case plan.Context:
		ctx, cancel := context.WithCancel(piece.Ctx)
		r.Cancel = cancel
		start(l, r)
		<-ctx.Done()
	case plan.WaitGroup:
		r.Group.Add(1)
		start(l, r)
		r.Group.Wait()
	case plan.Errgroup:
		var group errgroup.Group
		group.Go(func() error {
			l.Serve(r)
			return nil
		})
		stage.Check(group.Wait())
	case plan.Cond:
		r.Cond = sync.NewCond(new(sync.Mutex))
		start(l, r)
		r.Cond.L.Lock()
		defer r.Cond.L.Unlock()
		for !r.Done {
			r.Cond.Wait()
		}
	case plan.PipeRead:
		r.Reader, r.Writer = io.Pipe()
		start(l, r)
		stage.Must(io.ReadAll(r.Reader))
	case plan.PipeWrite:
		r.Reader, r.Writer = io.Pipe()
		start(l, r)
		stage.Must(r.Writer.Write([]byte{0}))
	case plan.Future:
		stage.Check(l.System.Root.RequestFuture(l.Actor, r, noTimeout).Wait())
	}
}

func serve(l *stage.Link, r *stage.Round, rest stage.Step) {
	if r.Held != nil {
		defer l.Holding.Store(nil)
		defer r.Held() // another waiter may have been first to the Once or the flight
	}
	hold := func() {
		r.Held()
		rest(r.Piece)
	}
	switch l.Wait {
	case plan.Mutex:
		l.Mutex.Lock()
		defer l.Mutex.Unlock()
		hold()
	case plan.ReadLock:
		l.RWMutex.Lock()
		defer l.RWMutex.Unlock()
		hold()
	case plan.WriteLock:
		l.RWMutex.RLock()
		defer l.RWMutex.RUnlock()
		hold()
	case plan.Once:
		r.Once.Do(hold)
	case plan.Singleflight:
		_, _, _ = l.Flights.Do("prices", func() (any, error) {
			hold()
			return nil, nil
		})
	case plan.Semaphore:
		stage.Check(l.Permits.Acquire(r.Ctx, 1))
		defer l.Permits.Release(1)
		hold()
	case plan.Slot:
		l.Slots <- struct{}{}
		hold()
		<-l.Slots
	case plan.Send:
		rest(r.Piece)
		<-r.Channel
	case plan.Receive, plan.Select:
		rest(r.Piece)
		close(r.Channel)
	case plan.Context:
		defer r.Cancel()
		rest(r.Piece)
	case plan.WaitGroup:
		defer r.Group.Done()
		rest(r.Piece)
	case plan.Cond:
		rest(r.Piece)
		r.Cond.L.Lock()
		defer r.Cond.L.Unlock()
		r.Done = true
		r.Cond.Signal()
	case plan.PipeRead:
		defer r.Writer.Close()
		rest(r.Piece)
	case plan.PipeWrite:
		rest(r.Piece)
		stage.Must(r.Reader.Read(make([]byte, 1)))
	case plan.Errgroup, plan.Future:
		rest(r.Piece)
	}
}

// haveHeld has the other side take what the waiter is about to want, as when a stale cache starts its own refresh.
// If the other side is at it already, haveHeld returns that round in place of r.
func haveHeld(l *stage.Link, r *stage.Round) *stage.Round {
	r.Held = sync.OnceFunc(func() { close(r.Channel) })
	for !l.Holding.CompareAndSwap(nil, r) {
		if current := l.Holding.Load(); current != nil {
			<-current.Channel
			return current
		}
	}
	start(l, r)
	<-r.Channel
	return r
}

// start has the other side serve a round.
func start(l *stage.Link, r *stage.Round) {
	switch l.Start {
	case plan.ByWaiter:
		go l.Serve(r)
	case plan.ByTimer:
		time.AfterFunc(0, func() { l.Serve(r) })
	case plan.Mailbox:
		l.System.Root.Send(l.Actor, r)
	default:
		l.Inbox <- r
	}
}

func underLock(lock *sync.Mutex, chain stage.Step) stage.Step {
	return func(piece stage.Piece) {
		lock.Lock()
		defer lock.Unlock()
		chain(piece)
	}
}
