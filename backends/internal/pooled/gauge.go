// Package pooled is what drivers with a pool of connections have in common: telling a pool that has leaked
// from one that is overloaded, and a call that load cut short from one that the store failed.
package pooled

import (
	"sync"
	"time"
)

// Reading is the state of a pool. Its counters only ever matter by how they change, and may wrap.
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

// queueMemory is how long a long wait is remembered. database/sql serves its waiters at random, so the
// latest wait says little of the one before it.
const queueMemory = time.Second

// Gauge reads one pool.
type Gauge struct {
	read func() Reading

	mu        sync.Mutex
	served    Reading // the latest in which a connection had been handed out
	longestAt time.Time
}

// NewGauge returns a gauge that never calls read twice at once.
func NewGauge(read func() Reading) *Gauge { return &Gauge{read: read} }

// Read takes a reading.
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

// CutShort reports whether a call that ran out of time after so long had lost a fair part of its time in
// the pool's queue. Under overload every call may end so, however well the store works.
func (r Reading) CutShort(ran time.Duration) bool { return r.longestWait > ran/10 }
