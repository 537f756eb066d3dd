// Package sqlwatch opens a [sql.DB] that the health runtime watches, over the
// driver that the program already has. It links no driver itself.
//
// The DB is a store, which is probed on a connection outside its pool. The stall "drivers" also watches the pool. When
// calls do not return, PostgreSQL, MySQL and MariaDB are asked what the calls wait for. So a pool that has leaked fails
// liveness. A pool that is full because of load, an outage or another client's lock does not.
//
// Calls are recorded under their SQL verb ("select", "insert" and so on). A
// failure to make a connection is recorded under "acquire".
//
// Arguments, results and errors pass through unchanged. The one difference
// from a bare DB is in [sql.Conn.Raw]: see [Unwrap].
package sqlwatch

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"sync"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/internal/sqlstore"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// Open is [sql.Open] for a DB that is watched as the store called name. It does not wait for the server.
// An unknown driver or a connection string that does not parse is an error, with the password masked.
//
// The pool can fill up, and so stall, only after [sql.DB.SetMaxOpenConns]. Closing the DB takes it out of the report.
func Open(h *actors.NodeHealth, name, driverName, dataSourceName string, opts ...backends.Option) (*sql.DB, error) {
	base, err := openConnector(driverName, dataSourceName)
	if err != nil {
		return nil, fmt.Errorf("sqlwatch %q: %w", name, err)
	}
	db, err := OpenDB(h, name, base, opts...)
	if err != nil {
		_ = closeConnector(base) // it has made no connection
	}
	return db, err
}

// OpenDB is [Open] with the argument of [sql.OpenDB]. The probe's connection is made by the same connector.
func OpenDB(h *actors.NodeHealth, name string, base driver.Connector, opts ...backends.Option) (*sql.DB, error) {
	switch {
	case h == nil:
		return nil, fmt.Errorf("sqlwatch %q: the health runtime is nil", name)
	case base == nil:
		return nil, fmt.Errorf("sqlwatch %q: the connector is nil", name)
	}
	wired := wiring.Apply(opts)
	forProbe := wired.ProbeConnector
	if forProbe == nil {
		forProbe = base
	}
	s := newServer()
	s.watch = sqlstore.NewWatch(h,
		func(ctx context.Context) (sqlstore.Conn, error) { return s.dialProbe(ctx, forProbe) },
		func() bool { return wired.ProbeConnector == nil && s.pooled.Load() })
	if err := s.watch.AddStore(name, wired); err != nil {
		return nil, fmt.Errorf("sqlwatch: %w", err)
	}

	c := &connector{server: s, pool: s.watch.NewDBPool()}
	c.pool.DB = sql.OpenDB(c)
	if err := s.watch.AddPool(c.pool); err != nil {
		c.pool.DB.Close()
		return nil, fmt.Errorf("sqlwatch: %w", err)
	}
	c.base = base // last, so that a failure above does not close the caller's connector
	stores.Store(c.pool.DB, s.watch.Store)
	return c.pool.DB, nil
}

// ProbeThrough has the probe connect through another connector than the host does. Behind a pooler such as
// PgBouncer, give the probe a pool of its own there, so that it never queues behind calls. The connector
// must lead to the same server, and the caller closes it if it needs closing.
func ProbeThrough(connector driver.Connector) backends.Option {
	return func(c *wiring.Config) { c.ProbeConnector = connector }
}

// stores maps each open *sql.DB to its *actors.Store.
var stores sync.Map

// StoreOf returns the store of a DB, for [actors.WaitsOn]. It returns nil if the DB is closed, or was not opened here.
func StoreOf(db *sql.DB) *actors.Store {
	value, _ := stores.Load(db)
	store, _ := value.(*actors.Store)
	return store
}

// Unwrap returns the driver's own connection, given the connection that [sql.Conn.Raw] passes to its callback. The
// connection of a DB that is not watched is returned unchanged.
//
// Calls on the driver's own connection are not recorded. Until it is used through the DB again, the
// connection counts as at work, and not as leaked.
func Unwrap(driverConn any) any {
	if watched, ok := driverConn.(interface{ lend() driver.Conn }); ok {
		return watched.lend()
	}
	return driverConn
}
