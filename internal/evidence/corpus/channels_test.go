package corpus

import (
	"context"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

var channelBugs = []func(){
	sendAfterTimeout, sendAfterCancel, onlyTheFirstErrorIsRead, resultsReadTooLate, rangeNeverClosed, nilChannel, sendToSelf,
	slotNotReturned, bothSendFirst, replyNeverSent, pipeNeverClosed, timerDrainedTwice, permitsNotReleased, relayHasExited,
}

func sendAfterTimeout() {
	var wg sync.WaitGroup
	result, slow := make(chan int), make(chan struct{})
	wg.Go(func() {
		<-slow
		result <- 1 // stuck
	})
	select {
	case <-result:
	case <-time.After(time.Millisecond):
	}
	close(slow)
	wg.Wait()
}

func sendAfterCancel() {
	ctx, cancel := context.WithCancel(context.Background())
	events, done := make(chan int), make(chan struct{})
	go produce(events, done)
	for cancel(); ctx.Err() == nil; {
		<-events
	}
	<-done
}

func produce(events chan<- int, done chan struct{}) {
	defer close(done)
	events <- 1 // stuck
}

func onlyTheFirstErrorIsRead() {
	var wg sync.WaitGroup
	errs := make(chan error, 1)
	for range 8 {
		wg.Go(func() {
			errs <- io.EOF // stuck
		})
	}
	<-errs
	wg.Wait()
}

func resultsReadTooLate() {
	var group errgroup.Group
	results := make(chan int)
	for i := range 2 {
		group.Go(func() error {
			results <- i // stuck
			return nil
		})
	}
	_ = group.Wait()
	<-results
}

func rangeNeverClosed() {
	jobs, done := make(chan int, 1), make(chan struct{})
	go func() {
		defer close(done)
		for range jobs { // stuck
			continue
		}
	}()
	jobs <- 1
	<-done
}

func nilChannel() {
	var w struct{ ready chan struct{} }
	<-w.ready // stuck
}

func sendToSelf() {
	inbox := make(chan int, 1)
	inbox <- 2
	for n := range inbox {
		for range n {
			inbox <- 0 // stuck
		}
	}
}

func slotNotReturned() {
	slots := make(chan struct{}, 2)
	for range 3 {
		slots <- struct{}{} // stuck
		go func() {}()
	}
}

func bothSendFirst() {
	east, west := make(chan int), make(chan int)
	go func() {
		west <- 1 // stuck: both
		<-east
	}()
	east <- 1 // stuck: both
	<-west
}

func replyNeverSent() {
	requests, quit := make(chan chan int), make(chan struct{})
	go func() { <-requests }()
	reply := make(chan int)
	requests <- reply
	select { // stuck
	case <-reply:
	case <-quit:
	}
}

func pipeNeverClosed() {
	reader, writer := io.Pipe()
	var group errgroup.Group
	group.Go(func() error {
		_, err := io.ReadAll(reader) // stuck
		return err
	})
	_, _ = writer.Write([]byte("all"))
	_ = group.Wait()
}

func timerDrainedTwice() {
	timer := time.NewTimer(0)
	<-timer.C
	if !timer.Stop() {
		<-timer.C // stuck
	}
}

func permitsNotReleased() {
	permits := semaphore.NewWeighted(1)
	for range 2 {
		_ = permits.Acquire(context.Background(), 1) // stuck
	}
}

func relayHasExited() {
	done := make(chan struct{})
	go openStream(done)
	<-done
}

func openStream(done chan struct{}) { go pump(make(chan int), done) }

func pump(frames chan int, done chan struct{}) {
	defer close(done)
	frames <- 1 // stuck
}
