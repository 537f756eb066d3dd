// Package pooled is what drivers with a pool of connections have in common. It tells a pool that has leaked from a pool
// that is overloaded, and a call that load cut short from a call that the store failed.
package pooled

import (
	"sync"
	"time"
)

// Reading is the state of a pool. Only the changes of its counters matter, so the counters may wrap.
type Reading struct {
	Full    bool // every place is taken, if only by a dial
	Dialing bool // some place is taken by a connection that the driver is opening or closing
	// Jammed says that calls leave the pool only by timing out on something that this node holds.
	Jammed bool

	HandedOut uint32        // connections
	Waited    time.Duration // by all callers together
	Worked    uint32        // changes when most of the connections have been used by whoever holds them

	meanWait, longestWait time.Duration
}

// queueMemory is how long a long wait is remembered. database/sql serves its waiters in random order, so the latest
// wait says little about the waits before it.
const queueMemory = time.Second

// Gauge reads one pool.
type Gauge struct {
	read func() Reading

	mu        sync.Mutex
	served    Reading // the latest reading that found a connection handed out
	longestAt time.Time
}

// NewGauge returns a gauge that never calls read twice at once.
func NewGauge(read func() Reading) *Gauge { return &Gauge{read: read} }

// Read returns the pool's state now.
func (g *Gauge) Read() Reading {
	g.mu.Lock()
	defer g.mu.Unlock()
	r := g.read()
	r.meanWait, r.longestWait = g.served.meanWait, g.served.longestWait
	if served := r.HandedOut - g.served.HandedOut; served > 0 {
		r.meanWait = max(r.Waited-g.served.Waited, 0) / time.Duration(served)
		if r.meanWait >= r.longestWait || time.Since(g.longestAt) > queueMemory {
			r.longestWait, g.longestAt = r.meanWait, time.Now()
		}
		g.served = r
	}
	return r
}

// CutShort reports whether a call that ran out of time, after running for ran, may have lost a fair part of its time in
// the pool's queue. Under overload every call may time out, however well the store works.
func (r Reading) CutShort(ran time.Duration) bool { return r.longestWait > ran/10 }
