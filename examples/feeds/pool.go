package main

import "context"

// queueLength is how many tasks may wait for a worker.
const queueLength = 64

// pool is a queue of tasks. Each goroutine that calls work is one of the pool's workers.
type pool chan func()

// submit queues a task, and waits for room if there is none.
func (p pool) submit(ctx context.Context, task func()) error {
	select {
	case p <- task:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// room returns how many tasks can be queued without waiting.
func (p pool) room() int { return cap(p) - len(p) }

// work runs tasks until ctx ends.
func (p pool) work(ctx context.Context) {
	for {
		select {
		case task := <-p:
			task()
		case <-ctx.Done():
			return
		}
	}
}
