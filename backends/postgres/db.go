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
	"github.com/nodehealth/nodehealth/backends/internal/sqlstore"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
	"github.com/nodehealth/nodehealth/messages"
)

// connectTimeout is pgxpool's default. Without a timeout, dials that hang would fill a DB for good.
const connectTimeout = 2 * time.Minute

// DB is a database/sql pool, over pgx's driver, that the health runtime
// watches. It can fill up, and so stall, only after [sql.DB.SetMaxOpenConns].
type DB struct {
	*sql.DB
	// Store is the pool's store, for [actors.WaitsOn].
	Store *actors.Store

	watch *sqlstore.Watch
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
	wired := wiring.Apply(opts)
	c := &connector{health: h, needed: !wired.Secondary}
	wired.Audit = c.auditClosing
	w, err := newWatch(h, name, config, wired, func(ctx context.Context, own *pgx.ConnConfig) (*pgx.Conn, error) {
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
	c.store, c.pool = w.Store, w.NewDBPool()
	c.Connector = stdlib.GetConnector(*config, c.withReuseHook(driverOpts)...)
	c.pool.DB = sql.OpenDB(c)
	if err := w.AddPool(c.pool); err != nil {
		c.pool.DB.Close()
		return nil, fmt.Errorf("postgres: %w", err)
	}
	return &DB{DB: c.pool.DB, Store: w.Store, watch: w}, nil
}

// Close takes the pool out of the health report, and closes the pool and the probe's connection.
func (db *DB) Close() error {
	db.watch.Remove()
	return db.DB.Close()
}

// connector is a DB's. It does not wrap the connections: hosts assert their type in Conn.Raw.
type connector struct {
	driver.Connector
	health *actors.NodeHealth
	store  *actors.Store
	pool   *sqlstore.DBPool
	needed bool // the node cannot serve without the store
	// closedIn is the node's state when the sql.DB was closed, as a library that was given it may do. It is nil until then.
	closedIn atomic.Pointer[messages.State]
}

func (c *connector) Connect(ctx context.Context) (driver.Conn, error) {
	return c.pool.Connect(ctx, c.Connector.Connect)
}

// Close is called by database/sql as the DB closes. The calls that it refuses from then on reach no hook.
func (c *connector) Close() error {
	c.closedIn.Store(new(c.health.State()))
	return nil
}

var errClosed = errors.New("the sql.DB has been closed")

// auditClosing asks for a restart of a node whose DB has been closed, on two conditions. The node must need the DB. And
// the DB must have been closed while the node was running, or a new process would close it again as it starts.
func (c *connector) auditClosing(context.Context) error {
	switch state := c.closedIn.Load(); {
	case state == nil:
	case *state == messages.Running && c.needed:
		return actors.NeedsRestart(errClosed)
	default:
		c.store.Operation(sqlstore.AcquireOperation).Record(actors.Doubtful(errClosed))
	}
	return nil
}

type resetSession = func(context.Context, *pgx.Conn) error

// withReuseHook adds the only hook that database/sql calls as it hands a connection out again. pgx keeps a single
// function for that hook. So the host's function is read from a field of pgx's connector, and is called after ours.
func (c *connector) withReuseHook(hosts []stdlib.OptionOpenDB) []stdlib.OptionOpenDB {
	pgxConnector := reflect.Indirect(reflect.ValueOf(stdlib.GetConnector(pgx.ConnConfig{}, hosts...)))
	if field := pgxConnector.FieldByName("ResetSession"); field.IsValid() {
		if next, ok := reflect.TypeAssert[resetSession](field); ok {
			return append(slices.Clip(hosts), c.reuseHook(next))
		}
	}
	// With a pgx that has no such field, a hook of the host's replaces this one, and is never lost.
	return slices.Insert(slices.Clone(hosts), 0, c.reuseHook(func(context.Context, *pgx.Conn) error { return nil }))
}

func (c *connector) reuseHook(next resetSession) stdlib.OptionOpenDB {
	return stdlib.OptionResetSession(func(ctx context.Context, conn *pgx.Conn) error {
		if !c.pool.Reuse(sessionOf(conn)) {
			return driver.ErrBadConn
		}
		return next(ctx, conn)
	})
}
