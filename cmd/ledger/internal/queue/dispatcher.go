// Package queue has the ledger's two queues: a dispatcher for actors, and a pool for blocking calls.
package queue

import "sync"

// Dispatcher runs actors' mailboxes on a fixed number of goroutines. It is an actor.Dispatcher.
type Dispatcher struct {
	Workers int // read-only

	mu     sync.Mutex
	filled sync.Cond
	queue  []func() // a mailbox is queued once at most, so the number of actors bounds the queue
}

// NewDispatcher starts the workers, which last as long as the process.
func NewDispatcher(workers int) *Dispatcher {
	d := &Dispatcher{Workers: workers}
	d.filled.L = &d.mu
	for range workers {
		go func() {
			for {
				d.next()()
			}
		}()
	}
	return d
}

// Schedule queues fn. It never blocks, because the workers themselves call Schedule when an actor sends a message.
func (d *Dispatcher) Schedule(fn func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.queue = append(d.queue, fn)
	d.filled.Signal()
}

// Throughput is how many messages an actor handles before it yields the processor.
func (*Dispatcher) Throughput() int { return 300 }

func (d *Dispatcher) next() func() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for len(d.queue) == 0 {
		d.filled.Wait()
	}
	fn := d.queue[0]
	d.queue[0], d.queue = nil, d.queue[1:]
	return fn
}
