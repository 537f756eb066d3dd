package corpus

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"
)

// A bug's code reaches from its function to the next bug's. Each line at which it blocks is marked as stuck,
// but for those at which it only waits for its own goroutines.

var lockBugs = []func(){
	doubleLock, unlockMissingOnError, lockInALoop, callbackUnderLock, onceWithinOnce, readThenWrite, readLockReentered,
	opposedTransfers, opposedWithChild, threeInARing, opposedWithJanitor, lockHeldAcrossSend, lockHeldAcrossReceive,
	lockHeldAcrossWait, stopUnderLock, nestedUnderLock,
}

// meeting returns a function that lets nobody on until so many have called it.
func meeting(parties int) func() {
	var all sync.WaitGroup
	all.Add(parties)
	return func() { all.Done(); all.Wait() }
}

func doubleLock() { new(cache).refresh() }

type cache struct {
	mu      sync.Mutex
	entries int
}

func (c *cache) refresh() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries = c.size() + 1
}

func (c *cache) size() int {
	c.mu.Lock() // stuck
	defer c.mu.Unlock()
	return c.entries
}

func unlockMissingOnError() {
	var mu sync.Mutex
	var wg sync.WaitGroup
	for range 3 {
		wg.Go(func() {
			mu.Lock() // stuck
			if context.Background().Err() == nil {
				return
			}
			mu.Unlock()
		})
	}
	wg.Wait()
}

func lockInALoop() {
	var mu sync.Mutex
	for range 2 {
		mu.Lock() // stuck
		defer mu.Unlock()
	}
}

func callbackUnderLock() {
	b := &bus{}
	b.subscribe(func() { b.subscribe(func() {}) })
	done := make(chan struct{})
	go b.publish(done)
	<-done
}

type bus struct {
	mu       sync.RWMutex
	handlers []func()
}

func (b *bus) subscribe(handler func()) {
	b.mu.Lock() // stuck
	defer b.mu.Unlock()
	b.handlers = append(b.handlers, handler)
}

func (b *bus) publish(done chan struct{}) {
	defer close(done)
	b.mu.RLock()
	defer b.mu.RUnlock()
	for _, handler := range b.handlers {
		handler()
	}
}

func onceWithinOnce() {
	var once sync.Once
	once.Do(func() {
		once.Do(func() {}) // stuck
	})
}

func readThenWrite() {
	var mu sync.RWMutex
	mu.RLock()
	defer mu.RUnlock()
	mu.Lock() // stuck
	defer mu.Unlock()
}

func readLockReentered() {
	var mu sync.RWMutex
	mu.RLock()
	defer mu.RUnlock()
	go func() {
		mu.Lock() // stuck: both
		defer mu.Unlock()
	}()
	for mu.TryRLock() { // until the writer waits
		mu.RUnlock()
	}
	mu.RLock() // stuck: both
	defer mu.RUnlock()
}

func opposedTransfers() {
	var a, b sync.Mutex
	var wg sync.WaitGroup
	meet := meeting(2)
	wg.Add(2)
	go func() {
		defer wg.Done()
		a.Lock()
		meet()
		b.Lock() // stuck: both
	}()
	go func() {
		defer wg.Done()
		b.Lock()
		meet()
		a.Lock() // stuck: both
	}()
	wg.Wait()
}

func opposedWithChild() {
	s := &session{meet: meeting(2)}
	go s.flush()
	s.close()
}

type session struct {
	state, buffer sync.Mutex
	meet          func()
}

func (s *session) flush() {
	s.buffer.Lock()
	defer s.buffer.Unlock()
	s.meet()
	s.state.Lock() // stuck: both
	defer s.state.Unlock()
}

func (s *session) close() {
	s.state.Lock()
	defer s.state.Unlock()
	s.meet()
	s.buffer.Lock() // stuck: both
	defer s.buffer.Unlock()
}

func threeInARing() {
	var forks [3]sync.Mutex
	var group errgroup.Group
	meet := meeting(len(forks))
	for i := range forks {
		group.Go(func() error {
			forks[i].Lock()
			meet()
			forks[(i+1)%len(forks)].Lock() // stuck
			return nil
		})
	}
	_ = group.Wait()
}

// The janitor was there long before the work, and is no descendant of it.
func opposedWithJanitor() {
	t := &table{meet: meeting(2)}
	chores <- t.compact
	t.insert()
}

type table struct {
	rows, index sync.Mutex
	meet        func()
}

func (t *table) compact() {
	t.index.Lock()
	defer t.index.Unlock()
	t.meet()
	t.rows.Lock() // stuck: both
	defer t.rows.Unlock()
}

func (t *table) insert() {
	t.rows.Lock()
	defer t.rows.Unlock()
	t.meet()
	t.index.Lock() // stuck: both
	defer t.index.Unlock()
}

func lockHeldAcrossSend() {
	var mu sync.Mutex
	updates, meet := make(chan int), meeting(2)
	go func() {
		mu.Lock()
		defer mu.Unlock()
		meet()
		updates <- 1 // stuck: both
	}()
	meet()
	mu.Lock() // stuck: both
	defer mu.Unlock()
	<-updates
}

func lockHeldAcrossReceive() {
	var mu sync.Mutex
	reply := make(chan int)
	mu.Lock()
	defer mu.Unlock()
	go func() {
		mu.Lock() // stuck
		defer mu.Unlock()
		reply <- 1
	}()
	<-reply // stuck
}

func lockHeldAcrossWait() {
	p := &plugins{}
	p.mu.Lock()
	defer p.mu.Unlock()
	for range 12 {
		p.running.Add(1)
		go p.unregister()
	}
	p.running.Wait()
}

type plugins struct {
	mu      sync.Mutex
	running sync.WaitGroup
}

func (p *plugins) unregister() {
	defer p.running.Done()
	p.mu.Lock() // stuck
	defer p.mu.Unlock()
}

func stopUnderLock() { startMonitor().stop() }

type monitor struct {
	mu         sync.Mutex
	quit, done chan struct{}
}

func startMonitor() *monitor {
	m := &monitor{quit: make(chan struct{}), done: make(chan struct{})}
	go m.run()
	return m
}

func (m *monitor) run() {
	defer close(m.done)
	<-m.quit
	m.mu.Lock() // stuck
	defer m.mu.Unlock()
}

func (m *monitor) stop() {
	m.mu.Lock()
	defer m.mu.Unlock()
	close(m.quit)
	<-m.done // stuck
}

func nestedUnderLock() {
	var mu sync.Mutex
	var outer errgroup.Group
	outer.Go(func() error {
		mu.Lock()
		defer mu.Unlock()
		var inner errgroup.Group
		inner.Go(func() error {
			mu.Lock() // stuck
			defer mu.Unlock()
			return nil
		})
		return inner.Wait()
	})
	_ = outer.Wait()
}
