package corpus

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

var signalBugs = []func(){
	signalBeforeWait, signalForBroadcast, waitUnderOuterLock, wakeUpDropped, doneSkipped, addedTooMany, waitInsideTheLoop,
	waitsForItself, neverCancelled, cancelDeferredPastWait, wrongContext, orphanOnALock, orphanNeverCancelled, pollsForAStuckChild,
}

func signalBeforeWait() {
	ready := sync.NewCond(&sync.Mutex{})
	ready.Signal()
	ready.L.Lock()
	ready.Wait() // stuck
}

func signalForBroadcast() {
	var wg sync.WaitGroup
	open, meet := sync.NewCond(&sync.Mutex{}), meeting(3)
	for range 2 {
		wg.Go(func() {
			open.L.Lock()
			defer open.L.Unlock()
			go meet()
			open.Wait() // stuck
		})
	}
	meet()
	open.L.Lock()
	open.Signal()
	open.L.Unlock()
	wg.Wait()
}

func waitUnderOuterLock() {
	var outer sync.Mutex
	filled := sync.NewCond(&sync.Mutex{})
	outer.Lock()
	go func() {
		outer.Lock() // stuck: both
		defer outer.Unlock()
		filled.Signal()
	}()
	filled.L.Lock()
	filled.Wait() // stuck: both
}

func wakeUpDropped() {
	wake, done := make(chan struct{}), make(chan struct{})
	select {
	case wake <- struct{}{}:
	default:
	}
	go sleeper(wake, done)
	<-done
}

func sleeper(wake, done chan struct{}) {
	defer close(done)
	<-wake // stuck
}

func doneSkipped() {
	var wg sync.WaitGroup
	for i := range 3 {
		wg.Add(1)
		go func() {
			if i != 1 {
				wg.Done()
			}
		}()
	}
	wg.Wait() // stuck
}

func addedTooMany() {
	var wg sync.WaitGroup
	names := []string{"a", "", "c"}
	wg.Add(len(names))
	for _, name := range names {
		if name != "" {
			go wg.Done()
		}
	}
	wg.Wait() // stuck
}

func waitInsideTheLoop() {
	var wg sync.WaitGroup
	wg.Add(2)
	for range 2 {
		go wg.Done()
		wg.Wait() // stuck
	}
}

func waitsForItself() {
	var workers sync.WaitGroup
	workers.Go(func() {
		workers.Wait() // stuck
	})
	workers.Wait()
}

func neverCancelled() {
	var group errgroup.Group
	ctx, cancel := context.WithCancel(context.Background())
	group.Go(func() error {
		<-ctx.Done() // stuck
		return nil
	})
	if group.Wait() == nil {
		cancel()
	}
	cancel()
}

func cancelDeferredPastWait() {
	var wg sync.WaitGroup
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer wg.Wait()
	wg.Add(1)
	go watch(ctx, &wg)
}

func watch(ctx context.Context, wg *sync.WaitGroup) {
	defer wg.Done()
	select { // stuck
	case <-ctx.Done():
	case <-make(chan int):
	}
}

func wrongContext() {
	parent, cancelParent := context.WithCancel(context.Background())
	defer cancelParent()
	_, cancel := context.WithCancel(parent)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		<-parent.Done() // stuck
	}()
	cancel()
	<-stopped
}

func orphanOnALock() {
	var mu sync.Mutex
	var wg sync.WaitGroup
	mu.Lock()
	defer mu.Unlock()
	wg.Go(func() {
		wg.Go(func() {
			mu.Lock() // stuck
			defer mu.Unlock()
		})
	})
	wg.Wait()
}

func orphanNeverCancelled() {
	var wg sync.WaitGroup
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	wg.Add(1)
	go connect(ctx, &wg)
	wg.Wait()
}

func connect(ctx context.Context, wg *sync.WaitGroup) { go keepAlive(ctx, wg) }

func keepAlive(ctx context.Context, wg *sync.WaitGroup) {
	defer wg.Done()
	<-ctx.Done() // stuck
}

func pollsForAStuckChild() {
	status, loaded := make(chan string), make(chan struct{}, 1)
	go func() {
		status <- "loading" // stuck
		loaded <- struct{}{}
	}()
	for len(loaded) == 0 {
		time.Sleep(time.Second)
	}
}
