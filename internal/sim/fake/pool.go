package fake

import (
	"context"
	"errors"
	"time"
)

var errFull = errors.New("the queue is full")

// Pool is a dispatcher or a pool of workers, which can be loaded and wedged.
type Pool struct {
	Workers int    // zero means as many as there are jobs
	Limit   int    // the most jobs that may wait; zero means no limit
	Sheds   bool   // at the limit Submit refuses, and does not wait
	JobDone func() // unless nil, called as each job of the load ends

	world   *World
	wedged  bool
	healed  chan struct{} // closed at the end of this wedge
	busy    int
	frozen  int // jobs that would have ended but for the wedge
	queue   []job
	arrival arrival
}

// job is some work of the caller's or, with none, one of the load, which only takes time.
type job struct {
	work     func()
	takes    time.Duration
	admitted chan struct{} // unless nil, closed once it is within the limit
}

// arrival is a steady load.
type arrival struct {
	since, gap time.Duration
	takes      time.Duration
	stop       func() // nil while no job is due, as when the queue is full
}

// NewPool returns a pool that runs its work at once.
func (w *World) NewPool() *Pool { return &Pool{world: w} }

// Schedule takes work as a dispatcher does, whatever the limit.
func (p *Pool) Schedule(work func()) { p.take(job{work: work}) }

// Throughput completes Proto.Actor's dispatcher.
func (p *Pool) Throughput() int { return p.world.Throughput() }

// Submit takes work as a pool does. At the limit it refuses, or waits for room ahead of the load.
func (p *Pool) Submit(ctx context.Context, work func()) error {
	switch {
	case !p.full():
		p.Schedule(work)
		return nil
	case p.Sheds:
		return errFull
	default:
		admitted := make(chan struct{})
		p.take(job{work: work, admitted: admitted})
		return p.world.Await(ctx, admitted)
	}
}

// Load adds a burst of jobs now, and rate jobs a second from now on. Jobs that find the queue full are lost.
func (p *Pool) Load(burst int, rate float64, takes time.Duration) {
	if p.arrival.stop != nil {
		p.arrival.stop()
	}
	p.arrival = arrival{since: p.world.Monotonic(), takes: takes}
	if gap := float64(time.Second) / rate; gap < 1<<62 {
		p.arrival.gap = max(time.Duration(gap), 1)
	}
	for ; burst > 0 && !p.full(); burst-- {
		p.take(job{takes: takes})
	}
	p.expectJob()
}

// expectJob sets no timer for a job that would be lost.
func (p *Pool) expectJob() {
	a := &p.arrival
	if a.gap == 0 || a.stop != nil || p.full() {
		return
	}
	a.stop = p.world.Once(a.gap-(p.world.Monotonic()-a.since)%a.gap, func() {
		a.stop = nil
		if !p.full() {
			p.take(job{takes: a.takes})
		}
		p.expectJob()
	})
}

// HasBacklog reports whether some job waits for a worker.
func (p *Pool) HasBacklog() bool { return len(p.queue) > 0 }

func (p *Pool) full() bool { return p.Limit > 0 && len(p.queue) >= p.Limit }

func (p *Pool) free() bool { return !p.wedged && (p.Workers == 0 || p.busy < p.Workers) }

func (p *Pool) take(j job) {
	if p.free() {
		p.start(j)
	} else {
		p.queue = append(p.queue, j)
	}
}

func (p *Pool) start(j job) {
	p.busy++
	if j.work == nil {
		p.world.Once(j.takes, p.endJob)
		return
	}
	p.world.Go(func() {
		j.work()
		p.busy--
		p.drain()
	})
}

func (p *Pool) endJob() {
	if p.wedged {
		p.frozen++
		return
	}
	p.busy--
	if p.JobDone != nil {
		p.JobDone()
	}
	p.drain()
}

func (p *Pool) drain() {
	for len(p.queue) > 0 && p.free() {
		next := p.queue[0]
		p.queue[0], p.queue = job{}, p.queue[1:]
		if p.full() && p.queue[p.Limit-1].admitted != nil {
			close(p.queue[p.Limit-1].admitted)
		}
		p.start(next)
	}
	p.expectJob()
}

// AwaitHeal blocks while the pool is wedged. It is for work that runs on one of the pool's workers.
func (p *Pool) AwaitHeal() {
	for p.wedged {
		_ = p.world.Await(context.Background(), p.healed) // only the channel can end it
	}
}

// Wedge makes the pool start nothing, and end no job of its load.
func (p *Pool) Wedge() {
	if !p.wedged {
		p.wedged, p.healed = true, make(chan struct{})
	}
}

// Heal ends a wedge, and runs the jobs that waited.
func (p *Pool) Heal() {
	if !p.wedged {
		return
	}
	p.wedged = false
	close(p.healed)
	for ; p.frozen > 0; p.frozen-- {
		p.endJob()
	}
	p.drain()
}
