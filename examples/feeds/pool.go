package main

import (
	"context"
	"sync"
)

// queueLength is how many tasks may wait for a worker.
const queueLength = 64

// pool runs tasks on a fixed number of goroutines.
type pool struct {
	workers int
	tasks   chan func()
}

func newPool(workers int) *pool {
	return &pool{workers: workers, tasks: make(chan func(), queueLength)}
}

// submit queues a task, and waits for room if there is none.
func (p *pool) submit(ctx context.Context, task func()) error {
	select {
	case p.tasks <- task:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// room returns how many tasks can be queued without waiting.
func (p *pool) room() int { return cap(p.tasks) - len(p.tasks) }

// run works until ctx ends.
func (p *pool) run(ctx context.Context) {
	var workers sync.WaitGroup
	for range p.workers {
		workers.Go(func() { p.work(ctx) })
	}
	workers.Wait()
}

func (p *pool) work(ctx context.Context) {
	for {
		select {
		case task := <-p.tasks:
			task()
		case <-ctx.Done():
			return
		}
	}
}
