package postgres

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/internal/pooled"
	"github.com/nodehealth/nodehealth/backends/internal/probe"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// driverPool is pgx's pool or database/sql's.
type driverPool interface {
	// read fills in what the driver knows, and returns how many places the pool has, and whether a caller has found
	// none. It is never called twice at once.
	read() (reading pooled.Reading, places int, wanted bool)
	// reset sees to it that no connection that is open now is handed out again.
	reset()
}

// watch is one pool's store and all that is known of its connections. Its times are those of [now].
type watch struct {
	health       *actors.NodeHealth
	store        *actors.Store
	prober       *probe.Prober
	connect      func(context.Context) (*pgx.Conn, error) // for the probe
	sharesPooler bool                                     // if there is one, the probe queues in it with the calls
	needed       bool                                     // the node cannot serve without it
	pool         atomic.Pointer[driverPool]               // set last: the pool makes calls as it opens
	gauge        *pooled.Gauge
	ticks        *pooled.Watch
	sessions     sessions
	unanswered   *pooled.Unanswered

	answeredAt    atomic.Int64 // the server's latest word, to a call or to the probe
	timedOutAt    atomic.Int64
	troubledUntil atomic.Int64 // while an operation stands refused
	mendAfter     atomic.Int64
	starved       atomic.Bool // the latest probe was left in a pooler's queue
	account       atomic.Pointer[account]
	acquiring     atomic.Int32 // callers of pgx's pool
	closed        atomic.Pointer[closing]
	servedAt      atomic.Int64 // the latest reading that found a connection handed out

	// Only for the gauge, which takes one reading at a time.
	worked, handedOut uint32
	workedAt          time.Duration
}

// watches are the open ones, as a set. A transaction that a node forgot in one pool can block its others.
var watches sync.Map

// newWatch adds the store. connect makes the probe's connection from a copy of config.
func newWatch(h *actors.NodeHealth, name string, config *pgx.ConnConfig, opts []backends.Option,
	connect func(context.Context, *pgx.ConnConfig) (*pgx.Conn, error),
) (*watch, error) {
	wired, own := wiring.Apply(opts), config.Copy()
	if own.Tracer = nil; wired.ProbeDatabase != "" {
		own.Database = wired.ProbeDatabase
	}
	w := &watch{health: h, sharesPooler: own.Database == config.Database, unanswered: pooled.NewUnanswered(h)}
	w.connect = func(ctx context.Context) (*pgx.Conn, error) { return connect(ctx, own.Copy()) }
	w.prober = probe.New(func() []probe.Dial { return []probe.Dial{w.dialProbe} })
	w.gauge = pooled.NewGauge(w.read)
	w.needed, wired.Audit = !wired.Secondary, w.auditClosing
	wired.Store = append([]actors.ComponentOption{actors.ExplainedBy(w.explain), actors.OnRemove(func() { watches.Delete(w) })}, wired.Store...)

	var err error
	if w.store, err = wired.AddProbedStore(h, name, w.prober); err != nil {
		return nil, fmt.Errorf("postgres: %w", err)
	}
	watches.Store(w, struct{}{})
	return w, nil
}

// watchPool adds the pool, or else removes the store.
func (w *watch) watchPool(name string, pool driverPool) (err error) {
	w.pool.Store(&pool)
	gauges := []*pooled.Gauge{w.gauge}
	if w.ticks, err = pooled.NewWatch(w.health, name, func() []*pooled.Gauge { return gauges }); err != nil {
		w.store.Remove()
		return fmt.Errorf("postgres: %w", err)
	}
	return nil
}

func (w *watch) remove() {
	w.ticks.Remove()
	w.store.Remove()
}

// read adds what the sessions show to the driver's own reading.
func (w *watch) read() pooled.Reading {
	pool := w.pool.Load()
	if pool == nil {
		return pooled.Reading{}
	}
	r, places, wanted := (*pool).read()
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
	r.Jammed = w.recentAccount().stillForgotten() && at-time.Duration(w.timedOutAt.Load()) < w.health.Options().StallTimeout*2/3
	return r
}

// siblings lists the connections of the runtime's other pools.
func (w *watch) siblings() (list []*session) {
	for key := range watches.Range {
		if other := key.(*watch); other != w && other.health == w.health {
			list = append(list, other.sessions.list()...)
		}
	}
	return list
}
