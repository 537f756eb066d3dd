package postgres

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/internal/sqlstore"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// ProbeDatabase makes the probe connect to another database name than the host does. Behind PgBouncer, give the name of
// a second entry for the same database. The probe then has a pool of its own in PgBouncer, and never queues behind
// calls.
func ProbeDatabase(name string) backends.Option {
	return func(c *wiring.Config) { c.ProbeDatabase = name }
}

// newWatch adds the store. connect makes the probe's connection from a copy of config.
func newWatch(h *actors.NodeHealth, name string, config *pgx.ConnConfig, wired wiring.Config,
	connect func(context.Context, *pgx.ConnConfig) (*pgx.Conn, error),
) (*sqlstore.Watch, error) {
	own := config.Copy()
	own.Tracer = nil
	own.Database = cmp.Or(wired.ProbeDatabase, own.Database)
	sharesPool := own.Database == config.Database // if there is a pooler
	w := sqlstore.NewWatch(h, func(ctx context.Context) (sqlstore.Conn, error) {
		conn, err := connect(ctx, own.Copy())
		if err != nil {
			return nil, err
		}
		return probeConn{conn}, nil
	}, func() bool { return sharesPool })
	w.Dialect.Store(sqlstore.Postgres)
	if err := w.AddStore(name, wired); err != nil {
		return nil, fmt.Errorf("postgres: %w", err)
	}
	return w, nil
}

// probeConn implements [sqlstore.Conn].
type probeConn struct{ conn *pgx.Conn }

func (c probeConn) Ping(ctx context.Context) error { return c.conn.Ping(ctx) }

func (c probeConn) PID() uint64 { return uint64(c.conn.PgConn().PID()) }

// Query prepares nothing, so that it also works through a pooler.
func (c probeConn) Query(ctx context.Context, sql string) ([][]string, error) {
	result := c.conn.PgConn().ExecParams(ctx, sql, nil, nil, nil, nil).Read()
	rows := make([][]string, len(result.Rows))
	for i, columns := range result.Rows {
		for _, column := range columns {
			rows[i] = append(rows[i], string(column))
		}
	}
	return rows, result.Err
}

func (c probeConn) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.conn.Close(ctx) // it only sends a goodbye
	// After a cancelled ping, pgx would hold the socket until a frozen server replied.
	_ = c.conn.PgConn().Conn().Close()
}
