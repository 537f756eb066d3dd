package corpus

import (
	"bufio"
	"context"
	"io"
	"log"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"
)

var serviceBugs = []func(){
	groupLimitReentered, flightWithinFlight, loggerLogsItself, iteratorUnderLock, heartbeatBesideTheStuck, workersLeftEarly,
	timerCallbackBlocks, pipelineMiddleStage, poolExhausted, closeWaitsForSender, spinsOnAFlag, tickerLoopMissesStop,
	hubBlockedBySlowClient, emptySelect, afterFuncNeverRuns, osPipeFull,
}

func groupLimitReentered() {
	var g errgroup.Group
	g.SetLimit(1)
	g.Go(func() error {
		g.Go(func() error { return nil }) // stuck
		return nil
	})
	_ = g.Wait()
}

func flightWithinFlight() {
	var g singleflight.Group
	_, _, _ = g.Do("user", func() (any, error) {
		v, err, _ := g.Do("user", func() (any, error) { return 1, nil }) // stuck
		return v, err
	})
}

func loggerLogsItself() {
	sink := &noisySink{}
	sink.logger = log.New(sink, "", 0)
	sink.logger.Print("begun")
}

type noisySink struct{ logger *log.Logger }

func (s *noisySink) Write(p []byte) (int, error) {
	s.logger.Print("disk is full") // stuck
	return len(p), nil
}

func iteratorUnderLock() {
	var mu sync.RWMutex
	all := func(yield func(int) bool) {
		mu.RLock()
		defer mu.RUnlock()
		yield(1)
	}
	for range all {
		mu.Lock() // stuck
	}
}

func heartbeatBesideTheStuck() {
	stop, results := make(chan struct{}), make(chan int)
	var wg sync.WaitGroup
	go func() {
		beat := time.NewTicker(50 * time.Millisecond)
		for {
			select {
			case <-beat.C:
			case <-stop:
				return
			}
		}
	}()
	wg.Go(func() {
		results <- 1 // stuck
	})
	wg.Wait()
	close(stop)
}

func workersLeftEarly() {
	jobs := make(chan int)
	for range 4 {
		go func() {
			for j := range jobs {
				if j >= 0 {
					return
				}
			}
		}()
	}
	for j := range 10 {
		jobs <- j // stuck
	}
}

func timerCallbackBlocks() {
	var mu sync.Mutex
	expired, held := make(chan struct{}), make(chan struct{})
	time.AfterFunc(time.Millisecond, func() {
		mu.Lock()
		close(held)
		expired <- struct{}{} // stuck: both
		mu.Unlock()
	})
	<-held
	mu.Lock() // stuck: both
	<-expired
}

func pipelineMiddleStage() {
	raw, parsed, errs := make(chan int), make(chan int), make(chan error)
	go func() {
		defer close(raw)
		for i := range 5 {
			raw <- i
		}
	}()
	go func() {
		defer close(parsed)
		for range raw {
			errs <- io.ErrUnexpectedEOF // stuck
		}
	}()
	for range parsed {
		runtime.Gosched()
	}
	<-errs
}

func poolExhausted() {
	free := make(chan int, 2)
	free <- 1
	free <- 2
	var first, wg sync.WaitGroup
	first.Add(2)
	for range 2 {
		wg.Go(func() {
			a := <-free
			first.Done()
			first.Wait()
			b := <-free // stuck
			free <- a
			free <- b
		})
	}
	wg.Wait()
}

func closeWaitsForSender() {
	w := &watcher{events: make(chan int), done: make(chan struct{})}
	go w.loop()
	w.shut()
}

type watcher struct {
	events chan int
	done   chan struct{}
	once   sync.Once
}

func (w *watcher) loop() {
	defer close(w.done)
	w.events <- 1 // stuck
}

func (w *watcher) shut() { w.once.Do(func() { <-w.done }) }

func spinsOnAFlag() {
	var ready atomic.Bool
	for !ready.Load() {
		time.Sleep(10 * time.Millisecond) // stuck
	}
}

func tickerLoopMissesStop() {
	ticker, done := time.NewTicker(time.Hour), make(chan struct{})
	go func() {
		defer close(done)
		for range ticker.C { // stuck
			runtime.Gosched()
		}
	}()
	ticker.Stop()
	<-done
}

func hubBlockedBySlowClient() {
	broadcast, unregister, client, gone := make(chan int), make(chan int), make(chan int), make(chan int)
	go func() {
		for {
			select {
			case m := <-broadcast:
				client <- m // stuck: both
			case <-unregister:
			}
		}
	}()
	broadcast <- 1
	go func() {
		unregister <- 1 // stuck: both
		close(gone)
	}()
	<-gone
}

func emptySelect() {
	g, _ := errgroup.WithContext(context.Background())
	g.Go(func() error { return io.EOF })
	g.Go(func() error {
		select {} // stuck
	})
	_ = g.Wait()
}

func afterFuncNeverRuns() {
	cond := sync.NewCond(&sync.Mutex{})
	ctx, cancel := context.WithCancel(context.Background())
	stop := context.AfterFunc(ctx, cond.Broadcast)
	stop()
	cancel()
	cond.L.Lock()
	cond.Wait() // stuck
}

func osPipeFull() {
	r, w, _ := os.Pipe()
	defer r.Close()
	out := bufio.NewWriter(w)
	_, _ = out.Write(make([]byte, 1<<20)) // stuck
}
