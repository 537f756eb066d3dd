package faults

import (
	"sync/atomic"
	"time"
)

const (
	// jobTakes is how long one job of the overload keeps a worker.
	jobTakes = 40 * time.Millisecond
	// longestQueue is how long the dispatcher's queue gets. A deposit goes through it three times at most, and
	// so is still made within its timeout.
	longestQueue = 1500 * time.Millisecond
)

// overload gives the dispatcher half as many jobs again as it can do, until its queue is that long.
func (f *Faults) overload() {
	f.load.Shut()
	cleared, workers := f.load.Opened(), f.Dispatcher.Workers()
	var queued atomic.Int64
	job := func() {
		queued.Add(-1)
		select {
		case <-time.After(jobTakes):
		case <-cleared:
		}
	}
	go func() {
		arrivals := time.NewTicker(jobTakes)
		defer arrivals.Stop()
		for {
			for range min(int64(workers*3/2), int64(workers)*int64(longestQueue/jobTakes)-queued.Load()) {
				queued.Add(1)
				f.Dispatcher.Schedule(job)
			}
			select {
			case <-arrivals.C:
			case <-cleared:
				return
			}
		}
	}()
}
