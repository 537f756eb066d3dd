// Package sqlstore is what the backends of SQL databases share, whatever their driver: counting calls, reading
// the pool, and asking the server what calls wait for. A backend reports what each connection does to its
// [Session], and gives the probe a [Conn].
package sqlstore

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/internal/pooled"
	"github.com/nodehealth/nodehealth/backends/internal/probe"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
	"github.com/nodehealth/nodehealth/internal/kinds/store"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// AcquireOperation has the failures to make a connection.
const AcquireOperation = "acquire"

// Pool is pgx's pool or database/sql's.
type Pool interface {
	// Read returns the part of a reading that the driver knows, how many places the pool has, and whether a caller has
	// found no place. Read is never called twice at once.
	Read() (reading pooled.Reading, places int, wanted bool)
	// Reset makes sure that no connection that is open now is handed out again.
	Reset()
}

// Watch is one pool's store, and all that is known of the pool's connections. Its times come from [now].
type Watch struct {
	Store *actors.Store
	// Dialect is nil while the server is of no known kind, and so cannot be asked.
	Dialect atomic.Pointer[Dialect]

	health     *actors.NodeHealth
	prober     *probe.Prober
	connect    func(context.Context) (Conn, error) // for the probe
	mayQueue   func() bool
	pool       atomic.Pointer[Pool] // set last: the pool makes calls as it opens
	gauge      *pooled.Gauge
	ticks      *pooled.Watch
	sessions   sessions
	unanswered *pooled.Unanswered

	answeredAt    atomic.Int64 // when the server last answered a call or the probe
	timedOutAt    atomic.Int64
	troubledUntil atomic.Int64 // while an operation stands refused
	mendAfter     atomic.Int64
	starved       atomic.Bool // the latest probe was left in a pooler's queue
	account       atomic.Pointer[account]
	askFailed     atomic.Bool
	servedAt      atomic.Int64 // the latest reading that found a connection handed out

	// Only for the gauge, which takes one reading at a time.
	worked, handedOut uint32
	workedAt          time.Duration
}

// watches is the set of open watches. A transaction that a node forgot in one pool can block the node's other pools.
var watches sync.Map

// NewWatch returns a watch whose probe uses connect. mayQueue reports whether the probe may queue behind the
// host's calls in a pooler. [Watch.AddStore] and [Watch.AddPool] must follow.
func NewWatch(h *actors.NodeHealth, connect func(context.Context) (Conn, error), mayQueue func() bool) *Watch {
	w := &Watch{health: h, connect: connect, mayQueue: mayQueue, unanswered: pooled.NewUnanswered(h)}
	w.prober = probe.New(func() []probe.Dial { return []probe.Dial{w.dialProbe} })
	w.gauge, w.sessions.dialing = pooled.NewGauge(w.read), map[*Session]struct{}{}
	return w
}

// AddStore adds the store to the runtime, which may probe it at once.
func (w *Watch) AddStore(name string, wired wiring.Config) (err error) {
	wired.Store = append([]actors.ComponentOption{actors.ExplainedBy(w.explain), actors.OnRemove(func() { watches.Delete(w) })}, wired.Store...)
	w.Store, err = wired.AddStore(w.health, name, w.prober)
	if err != nil {
		return err
	}
	(*store.Operation)(w.Store.Operation(AcquireOperation)).AskForHolders(w.holders)
	watches.Store(w, struct{}{})
	return nil
}

// AddPool adds the pool, or else removes the store.
func (w *Watch) AddPool(pool Pool) (err error) {
	w.pool.Store(&pool)
	gauges := []*pooled.Gauge{w.gauge}
	w.ticks, err = pooled.NewWatch(w.health, w.Store, func() []*pooled.Gauge { return gauges }, w.leaker)
	return err
}

// Remove takes the pool and the store out of the runtime, and closes the probe's connection.
func (w *Watch) Remove() {
	if w.ticks != nil { // or else AddPool has failed, and removed the store
		w.ticks.Remove()
	}
}

// AcquireFailed records a failure to get a connection.
func (w *Watch) AcquireFailed(err error) {
	operation := w.Store.Operation(AcquireOperation)
	operation.Record(err)
	w.unanswered.ChoreFailed(operation)
}

// read adds what the sessions show to the driver's own reading.
func (w *Watch) read() pooled.Reading {
	pool := w.pool.Load()
	if pool == nil {
		return pooled.Reading{}
	}
	r, places, wanted := (*pool).Read()
	at, used, listening := now(), 0, 0
	for _, s := range w.sessions.list() {
		state := s.state()
		if state.calling && state.leftSince(at-w.health.Options().Tick()) {
			s.flags.CompareAndSwap(calling, calling|callUnread)
		}
		if state.movedAt > w.workedAt {
			used++
		}
		if state.waiting && !state.calling {
			listening++
		}
		r.Dialing = r.Dialing || s.closing.Load()
	}
	if r.HandedOut != w.handedOut {
		w.servedAt.Store(int64(at))
	}
	// A host may keep a pool for LISTEN or for replication. That is no leak while nobody else wants a connection.
	r.Full = r.Full && (2*listening <= places || wanted)
	// Long transactions that fill the pool are work. One poller beside a leak is not enough.
	switch {
	case !r.Full, r.HandedOut != w.handedOut:
		w.workedAt = at
	case 2*used > places:
		w.worked, w.workedAt = w.worked+1, at
	}
	w.handedOut, r.Worked = r.HandedOut, w.worked
	account := w.recentAccount()
	if account.at == 0 {
		w.forgiveAsking() // no calls hang, so the server is asked no more
	}
	r.Jammed = account.stillForgotten() && at-time.Duration(w.timedOutAt.Load()) < w.health.Options().StallTimeout*2/3
	return r
}

// holders lists the goroutines whose connections other work may be waiting for: all of a pool that is full, and
// otherwise those with rows or a transaction open. It leaves out the connections that wait on purpose.
func (w *Watch) holders() (holders waitgraph.Holders) {
	full, account := w.gauge.Read().Full, w.recentAccount()
	holders.Awaited = full || account.finding == messages.FindingInside
	for _, c := range states(slices.Concat(w.sessions.list(), w.siblings())) {
		forgotten := account.forgotten != nil && account.forgotten.session == c.session
		onPurpose := c.waiting && (c.blocks || !c.calling)
		if forgotten || c.session.watch == w && !onPurpose && (full || c.calling || c.inTx) {
			holders.Goroutines = append(holders.Goroutines, c.session.holder.Load())
		}
	}
	return holders
}

// siblings lists the connections of the runtime's other pools.
func (w *Watch) siblings() (list []*Session) {
	for key := range watches.Range {
		if other := key.(*Watch); other != w && other.health == w.health {
			list = append(list, other.sessions.list()...)
		}
	}
	return list
}
