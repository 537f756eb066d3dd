package faults

import (
	"context"
	"sync/atomic"
	"time"
)

// These faults keep a healthy ledger busy. Neither may fail liveness.

const (
	// exportPeriod is the time between two reads of an export.
	exportPeriod = 100 * time.Millisecond
	// jobTakes is how long one job of the overload keeps a worker.
	jobTakes = 40 * time.Millisecond
	// longestQueue is the longest wait in the dispatcher's queue. A deposit goes through the queue three times at
	// most, so the deposit is still made within its timeout.
	longestQueue = 1500 * time.Millisecond
)

// startExport starts a run of the export job that lasts until the fault is cleared.
func (f *Faults) startExport(cleared <-chan struct{}) {
	go func() {
		_ = f.Export(context.Background(), func(ctx context.Context) error {
			// A read that fails shows in the store's own component.
			repeat(exportPeriod, cleared, func() { _, _ = f.Store.Balance(ctx, f.OwnAccount()) })
			return nil
		})
	}()
}

// overload gives the dispatcher half as many jobs again as it can do, until a job must wait for longestQueue.
func (f *Faults) overload(cleared <-chan struct{}) {
	workers := int64(f.Dispatcher.Workers)
	var queued atomic.Int64
	job := func() {
		queued.Add(-1)
		select {
		case <-time.After(jobTakes):
		case <-cleared:
		}
	}
	go repeat(jobTakes, cleared, func() {
		room := workers*int64(longestQueue/jobTakes) - queued.Load()
		for range min(workers*3/2, room) {
			queued.Add(1)
			f.Dispatcher.Schedule(job)
		}
	})
}

// repeat calls step at once and then once a period, until the fault is cleared.
func repeat(period time.Duration, cleared <-chan struct{}, step func()) {
	for ticks := time.Tick(period); ; {
		step()
		select {
		case <-ticks:
		case <-cleared:
			return
		}
	}
}
