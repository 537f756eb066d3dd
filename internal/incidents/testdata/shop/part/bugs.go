package part

import (
	"context"
	"io"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/plan"
	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/stage"
)

var bugs = endings{
	plan.LeakedLock:    leakedLock,
	plan.LockOrder:     lockOrder,
	plan.NestedRead:    nestedRead,
	plan.CallsBack:     callsBack,
	plan.NoReader:      noReader,
	plan.NoSender:      noSender,
	plan.DeadWorker:    deadWorker,
	plan.NeverDone:     neverDone,
	plan.LostSignal:    lostSignal,
	plan.LeakedPermits: leakedPermits,
	plan.UnclosedPipe:  unclosedPipe,
	plan.StopsComing:   stopsComing,
	plan.DeadEngine:    deadEngine,
	plan.EmptyPool:     emptyPool,
}

// leakedLock skips an Unlock on its error path.
func leakedLock(*stage.Scene) ending {
	var lock sync.Mutex
	return func(_ stage.Piece, faulty bool) {
		for range 2 {
			lock.Lock()
			if faulty {
				continue
			}
			lock.Unlock()
		}
	}
}

// lockOrder takes two locks, while an auditor takes them the other way round.
func lockOrder(*stage.Scene) ending {
	var from, to sync.Mutex
	audit := make(chan struct{})
	go func() {
		<-audit
		to.Lock()
		defer to.Unlock()
		audit <- struct{}{}
		from.Lock()
		defer from.Unlock()
	}()
	return func(_ stage.Piece, faulty bool) {
		from.Lock()
		defer from.Unlock()
		if faulty {
			audit <- struct{}{}
			<-audit
		}
		to.Lock()
		defer to.Unlock()
	}
}

// nestedRead takes a read lock twice, and a writer comes in between.
func nestedRead(*stage.Scene) ending {
	var lock sync.RWMutex
	return func(_ stage.Piece, faulty bool) {
		lock.RLock()
		defer lock.RUnlock()
		if faulty {
			go func() {
				lock.Lock()
				defer lock.Unlock()
			}()
			for lock.TryRLock() {
				lock.RUnlock()
				time.Sleep(time.Millisecond)
			}
		}
		lock.RLock()
		defer lock.RUnlock()
	}
}

// callsBack wants the lock that the work at the head of the chain holds.
func callsBack(s *stage.Scene) ending {
	return func(_ stage.Piece, faulty bool) {
		if faulty {
			s.WorkLock.Lock()
			defer s.WorkLock.Unlock()
		}
	}
}

// noReader sends to a consumer that gives up at its first bad item.
func noReader(*stage.Scene) ending {
	items := make(chan bool)
	go func() {
		for bad := range items {
			if bad {
				return
			}
		}
	}()
	return func(_ stage.Piece, faulty bool) {
		for range 2 {
			items <- faulty
		}
	}
}

// noSender waits for a result that the error path does not send. Nothing else then holds the channel.
func noSender(*stage.Scene) ending {
	return func(_ stage.Piece, faulty bool) {
		result := make(chan struct{})
		go func() {
			if !faulty {
				result <- struct{}{}
			}
		}()
		<-result
	}
}

// deadWorker asks a worker that exits without an answer, under a context that nobody cancels.
func deadWorker(*stage.Scene) ending {
	questions, answers := make(chan bool), make(chan struct{})
	go func() {
		for bad := range questions {
			if bad {
				return
			}
			answers <- struct{}{}
		}
	}()
	return func(piece stage.Piece, faulty bool) {
		ctx, cancel := context.WithCancel(piece.Ctx)
		defer cancel()
		questions <- faulty
		select {
		case <-answers:
		case <-ctx.Done():
		}
	}
}

// neverDone has one of three tasks return before its Done.
func neverDone(*stage.Scene) ending {
	return func(_ stage.Piece, faulty bool) {
		var tasks sync.WaitGroup
		for task := range 3 {
			tasks.Add(1)
			go func() {
				if faulty && task == 1 {
					return
				}
				tasks.Done()
			}()
		}
		tasks.Wait()
	}
}

// lostSignal waits with no condition to check, and the signal comes first.
func lostSignal(*stage.Scene) ending {
	return func(_ stage.Piece, faulty bool) {
		ready := sync.NewCond(new(sync.Mutex))
		signal := func() {
			ready.L.Lock()
			defer ready.L.Unlock()
			ready.Signal()
		}
		if faulty {
			signal()
		}
		ready.L.Lock()
		defer ready.L.Unlock()
		if !faulty {
			go signal()
		}
		ready.Wait()
	}
}

// leakedPermits keeps a permit for each item that fails.
func leakedPermits(*stage.Scene) ending {
	const limit = 4
	permits := semaphore.NewWeighted(limit)
	return func(piece stage.Piece, faulty bool) {
		for range limit + 1 {
			stage.Check(permits.Acquire(piece.Ctx, 1))
			if !faulty {
				permits.Release(1)
			}
		}
	}
}

// unclosedPipe reads from an encoder that does not close the pipe when it fails.
func unclosedPipe(*stage.Scene) ending {
	return func(_ stage.Piece, faulty bool) {
		reader, writer := io.Pipe()
		go func() {
			stage.Must(writer.Write([]byte("header")))
			if !faulty {
				writer.Close()
			}
		}()
		stage.Must(io.ReadAll(reader))
	}
}

// stopsComing cuts off whatever brings the work. The work that never comes counts as a piece under way.
func stopsComing(s *stage.Scene) ending {
	return func(_ stage.Piece, faulty bool) {
		if faulty {
			s.Stopped.Store(true)
			s.Begin()
		}
	}
}

// deadEngine is a store within the process. A write takes its mutex twice, and its probe needs that mutex too.
func deadEngine(s *stage.Scene) ending {
	var lock sync.Mutex
	read := func(context.Context) error {
		lock.Lock()
		defer lock.Unlock()
		return nil
	}
	write := stage.Must(s.Health.AddStore("engine", read)).Operation("write")
	return func(piece stage.Piece, faulty bool) {
		stage.Check(write.Do(piece.Ctx, func(ctx context.Context) error {
			lock.Lock()
			defer lock.Unlock()
			if faulty {
				return read(ctx)
			}
			return nil
		}))
	}
}

// emptyPool does not give its one connection back on an error path.
func emptyPool(s *stage.Scene) ending {
	pool := make(chan struct{}, 1)
	pool <- struct{}{}
	query := stage.Must(s.Health.AddStore("database", probe(s))).Operation("query")
	try := func(ctx context.Context, faulty bool) error {
		ctx, cancel := context.WithTimeout(ctx, 4*s.Beat())
		defer cancel()
		return query.Do(ctx, func(ctx context.Context) error {
			select {
			case <-pool:
			case <-ctx.Done():
				return ctx.Err()
			}
			if faulty {
				return io.ErrUnexpectedEOF
			}
			pool <- struct{}{}
			return nil
		})
	}
	return func(piece stage.Piece, faulty bool) {
		for try(piece.Ctx, faulty) != nil {
			runtime.Gosched()
		}
	}
}
