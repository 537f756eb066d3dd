package postgres

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/internal/connstring"
	"github.com/nodehealth/nodehealth/backends/internal/pooled"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
	"github.com/nodehealth/nodehealth/messages"
)

// connectTimeout is pgxpool's default. Without one, dials that hang would fill a DB for good.
const connectTimeout = 2 * time.Minute

// DB is a database/sql pool, over pgx's driver, that the health runtime
// watches. It can fill up, and so stall, only after [sql.DB.SetMaxOpenConns].
type DB struct {
	*sql.DB
	// Store is the pool's store, for [actors.WaitsOn].
	Store *actors.Store

	watch *watch
}

// OpenDB opens a DB for a connection string of [pgx.ParseConfig]. It does not wait for the server.
func OpenDB(h *actors.NodeHealth, name, connString string, opts ...backends.Option) (*DB, error) {
	config, err := connstring.Parse(connString, pgx.ParseConfig)
	if err != nil {
		return nil, fmt.Errorf("postgres %q: %w", name, err)
	}
	return OpenDBConfig(h, name, config, nil, opts...)
}

// OpenDBConfig is [OpenDB] with the arguments of [stdlib.OpenDB]. The config's
// tracer is kept, and driverOpts apply to the probe's connection too.
func OpenDBConfig(h *actors.NodeHealth, name string, config *pgx.ConnConfig, driverOpts []stdlib.OptionOpenDB, opts ...backends.Option) (*DB, error) {
	driverOpts = slices.Clone(driverOpts)
	w, err := newWatch(h, name, config, opts, func(ctx context.Context, own *pgx.ConnConfig) (*pgx.Conn, error) {
		conn, err := stdlib.GetConnector(*own, driverOpts...).Connect(ctx)
		if err != nil {
			return nil, err
		}
		return conn.(*stdlib.Conn).Conn(), nil
	})
	if err != nil {
		return nil, err
	}

	config = config.Copy()
	if config.ConnectTimeout <= 0 {
		config.ConnectTimeout = connectTimeout
	}
	trace(config, tracer{w})
	pool := &sqlPool{calls: tracer{w}}
	pool.Connector = stdlib.GetConnector(*config, pool.withReuseHook(driverOpts)...)
	pool.db = sql.OpenDB(pool)
	if err := w.watchPool(name, pool); err != nil {
		pool.db.Close()
		return nil, err
	}
	return &DB{DB: pool.db, Store: w.store, watch: w}, nil
}

// Close takes the pool out of the health report, and closes it and the probe's connection.
func (db *DB) Close() error {
	db.watch.remove()
	return db.DB.Close()
}

// sqlPool is a DB and its connector. It does not wrap the connections: hosts assert their type in Conn.Raw.
type sqlPool struct {
	driver.Connector
	db    *sql.DB
	calls tracer

	dialing   atomic.Int32
	handedOut atomic.Uint32
	resetAt   atomic.Int64
	waits     int64 // when it last had room; database/sql does not say how many callers wait now
}

func (p *sqlPool) Connect(ctx context.Context) (driver.Conn, error) {
	p.handedOut.Add(1)
	p.dialing.Add(1)
	defer p.dialing.Add(-1)
	began, doomed := now(), wiring.Over(ctx)
	conn, err := p.Connector.Connect(ctx)
	if err == nil || doomed {
		return conn, err
	}
	failure := err
	if wiring.Over(ctx) { // unlike pgx's pool, this one dials on the caller's time
		outcome, timeout := p.calls.timedOut(ctx, p.calls.store.Operation(acquireOperation), now()-began, err)
		failure = outcome.Of(timeout)
	}
	p.calls.acquireFailed(failure)
	return nil, err
}

// Close is called by database/sql as the DB closes. The calls that it refuses from then on reach no hook.
func (p *sqlPool) Close() error {
	p.calls.closed.Store(&closing{inService: p.calls.health.State() == messages.Running})
	return nil
}

// closing is that of a DB, by a library or by the host, other than through [DB.Close].
type closing struct{ inService bool }

var errClosed = errors.New("the sql.DB has been closed")

// auditClosing asks for a restart only where the node needs the DB, and a new process would not close it as it starts.
func (w *watch) auditClosing(context.Context) error {
	switch closed := w.closed.Load(); {
	case closed == nil:
	case closed.inService && w.needed:
		return actors.NeedsRestart(errClosed)
	default:
		w.store.Operation(acquireOperation).Record(actors.Doubtful(errClosed))
	}
	return nil
}

type resetSession = func(context.Context, *pgx.Conn) error

// withReuseHook adds the one hook that database/sql calls as it hands a connection out again. pgx keeps
// a single such function, and offers no way to read the host's but through its connector's field.
func (p *sqlPool) withReuseHook(hosts []stdlib.OptionOpenDB) []stdlib.OptionOpenDB {
	connector := reflect.Indirect(reflect.ValueOf(stdlib.GetConnector(pgx.ConnConfig{}, hosts...)))
	if field := connector.FieldByName("ResetSession"); field.IsValid() {
		if next, ok := reflect.TypeAssert[resetSession](field); ok {
			return append(slices.Clip(hosts), p.reuseHook(next))
		}
	}
	// With a pgx that has no such field, a hook of the host's replaces this one, and is never lost.
	return slices.Insert(slices.Clone(hosts), 0, p.reuseHook(func(context.Context, *pgx.Conn) error { return nil }))
}

func (p *sqlPool) reuseHook(next resetSession) stdlib.OptionOpenDB {
	return stdlib.OptionResetSession(func(ctx context.Context, conn *pgx.Conn) error {
		if s := sessionOf(conn); s != nil && s.dialedAt < time.Duration(p.resetAt.Load()) {
			return driver.ErrBadConn
		}
		p.handedOut.Add(1)
		return next(ctx, conn)
	})
}

func (p *sqlPool) read() (pooled.Reading, int, bool) {
	stats := p.db.Stats() // InUse includes the dials in progress
	full := stats.MaxOpenConnections > 0 && stats.InUse >= stats.MaxOpenConnections
	if !full {
		p.waits = stats.WaitCount
	}
	return pooled.Reading{
		Full:      full,
		Dialing:   p.dialing.Load() > 0,
		HandedOut: p.handedOut.Load(),
		Waited:    stats.WaitDuration,
	}, stats.MaxOpenConnections, stats.WaitCount != p.waits
}

func (p *sqlPool) reset() { p.resetAt.Store(int64(now())) }
