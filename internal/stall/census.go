package stall

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
)

const (
	// firstGap is the time between the first two censuses. The gaps then double, so that even a young node has a history.
	firstGap = 20 * time.Millisecond
	// restPerCensus keeps the censuses of a large process within 0.2% of a core, as far as the timeout allows.
	restPerCensus = 500
	// firstCredit is what the first censuses may cost with no rest. A young node needs a history most.
	firstCredit = 200 * time.Millisecond
)

// censusTaker learns where the goroutines of a running node usually are.
type censusTaker struct {
	history atomic.Pointer[waitgraph.History]
	wanted  atomic.Bool // the node has work whose goroutines can be found

	mu      sync.Mutex    // guards the rest
	timeout time.Duration // the shortest stall timeout that any work has had
	pending bool          // a census is under way, or a timer is set for one
	last    time.Duration
	cost    time.Duration // of the last census
	spent   time.Duration // on all of them
}

func (c *censusTaker) serve(timeout time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timeout == 0 || timeout < c.timeout {
		c.timeout = timeout
	}
}

// History returns the censuses so far.
func (b *Board) History() waitgraph.History {
	if history := b.census.history.Load(); history != nil {
		return *history
	}
	return nil
}

// WantCensuses says that the node has work whose goroutines can be found. A node with none reads no stack.
func (b *Board) WantCensuses() {
	if !b.census.wanted.Swap(true) {
		b.TakeCensusIfDue()
	}
}

// TakeCensusIfDue starts a census, or sets a timer for one that is due before the next tick. It does not block.
func (b *Board) TakeCensusIfDue() {
	c, node := &b.census, b.config.Node
	if !c.wanted.Load() || !node.Life().Armed() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// A request that waits on a lock is found by a census, and must be found before its first checkpoint.
	last := max(c.last, node.ArmedAt())
	gap := min(max(last-node.ArmedAt(), firstGap), c.timeout/6)
	switch {
	case c.history.Load() == nil:
		gap = 0
	case c.spent > firstCredit:
		gap = max(gap, min(restPerCensus*c.cost, c.timeout/4))
	}
	wait := last + gap - node.Watched()
	if c.pending || wait >= node.Timeline().Tick {
		return
	}
	c.pending = true
	b.config.Scheduler.Once(max(wait, 0), func() { b.config.Capture(b.takeCensus) })
}

func (b *Board) takeCensus() {
	c, node := &b.census, b.config.Node
	began := node.Watched()
	defer func() {
		c.mu.Lock()
		c.pending, c.last, c.cost = false, began, node.Watched()-began
		c.spent += c.cost
		c.mu.Unlock()
		b.TakeCensusIfDue()
	}()
	if node.Life().Armed() {
		census := b.config.Stacks.Census()
		census.At, census.TroubleSince = began, b.troubleSince(began)
		c.history.Store(new(b.History().With(census)))
	}
}

// troubleSince returns the value of [waitgraph.Census.TroubleSince].
func (b *Board) troubleSince(now time.Duration) (since time.Duration) {
	if b.someStoreIsOut(now) {
		since = now
	}
	for reading := range b.Readings(b.config.Node.Life()) {
		if reading.Suspected {
			since = min(cmp.Or(since, now), max(reading.StillSince, 1))
		}
	}
	return since
}
