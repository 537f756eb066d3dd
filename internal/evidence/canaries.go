package evidence

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
)

// errMisread says that stacks cannot be trusted in this process, as after a Go release has changed how they look.
var errMisread = errors.New("the health runtime misreads the stacks of its own goroutines")

var errCanariesLate = errors.New("the process was too busy to check how stacks are read")

// canaries are goroutines whose waits are known. No film counts as evidence until one has shown them correctly.
type canaries struct {
	lock sync.Mutex
	quit chan struct{}
	done sync.WaitGroup
	all  []*canary
}

type canary struct {
	id    atomic.Uint64
	wait  waitgraph.Wait
	wakes bool
}

func startCanaries() *canaries {
	c := &canaries{quit: make(chan struct{})}
	c.lock.Lock()
	c.start(waitgraph.OnLock, false, func() {
		c.lock.Lock()
		defer c.lock.Unlock()
	})
	c.start(waitgraph.OnReceive, false, func() { <-c.quit })
	c.start(waitgraph.OnSelect, true, c.tick)
	return c
}

func (c *canaries) start(wait waitgraph.Wait, wakes bool, park func()) {
	bird := &canary{wait: wait, wakes: wakes}
	c.all = append(c.all, bird)
	c.done.Go(func() {
		bird.id.Store(GoroutineID())
		park()
	})
}

func (c *canaries) tick() {
	ticks := time.Tick(2 * time.Millisecond)
	for {
		select {
		case <-ticks:
		case <-c.quit:
			return
		}
	}
}

// stop ends the goroutines. It may be called on nil.
func (c *canaries) stop() {
	if c != nil {
		c.lock.Unlock()
		close(c.quit)
		c.done.Wait()
	}
}

func (c *canaries) check(film waitgraph.Film) error {
	for _, bird := range c.all {
		id := bird.id.Load()
		i := slices.IndexFunc(film.Goroutines, func(g waitgraph.Goroutine) bool { return g.ID == id })
		switch {
		case id == 0:
			return errCanariesLate
		case i < 0:
			return fmt.Errorf("%w under %s: a goroutine is not found by its id", errMisread, runtime.Version())
		}
		switch g := film.Goroutines[i]; {
		case g.Stack == nil || g.Stack.Wait == waitgraph.Running || bird.wakes && !g.Woke:
			return errCanariesLate
		case g.Stack.Wait != bird.wait || g.Woke && !bird.wakes:
			return fmt.Errorf("%w under %s: a wait is taken for another", errMisread, runtime.Version())
		}
	}
	return nil
}
