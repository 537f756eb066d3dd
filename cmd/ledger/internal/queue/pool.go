package queue

import (
	"context"
	"errors"
	"time"
)

// ErrPoolBusy says that a call was not made, because no worker took it in time.
var ErrPoolBusy = errors.New("every worker of the driver pool is busy")

// Pool runs blocking driver calls on a fixed number of goroutines, first come first served.
type Pool struct {
	Workers  int // read-only
	patience time.Duration
	jobs     chan func()
	closed   chan struct{}
}

// NewPool starts the workers. [Pool.Do] waits for a free worker for patience at most.
func NewPool(workers int, patience time.Duration) *Pool {
	p := &Pool{Workers: workers, patience: patience, jobs: make(chan func()), closed: make(chan struct{})}
	for range workers {
		go p.serve()
	}
	return p
}

func (p *Pool) serve() {
	for {
		select {
		case job := <-p.jobs:
			job()
		case <-p.closed:
			return
		}
	}
}

// Submit waits for a worker to take job, for as long as ctx allows. It does not wait for the job to end.
func (p *Pool) Submit(ctx context.Context, job func()) error {
	select {
	case p.jobs <- job:
		return nil
	case <-p.closed:
		return errors.New("the driver pool is closed")
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Do runs call on a worker, and returns the call's error.
func (p *Pool) Do(ctx context.Context, call func() error) error {
	waiting, cancel := context.WithTimeoutCause(ctx, p.patience, ErrPoolBusy)
	defer cancel()
	done := make(chan error, 1)
	if err := p.Submit(waiting, func() { done <- call() }); err != nil {
		return err
	}
	return <-done
}

// Close lets the workers end. It does not wait, because a worker may be stuck.
func (p *Pool) Close() { close(p.closed) }
