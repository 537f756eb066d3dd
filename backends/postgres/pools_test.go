//go:build unix

package postgres_test

import (
	"context"
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/postgres"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
)

// pool is either kind of pool. What it leaks is released when the test ends.
type pool struct {
	exec     func(ctx context.Context, statement string) error
	prepare  func(ctx context.Context, statement string) error
	transact func(ctx context.Context, statements ...string) error
	lend     func(ctx context.Context, use func(*pgx.Conn) error) error // in a callback of the driver's
	take     func() (release func())
	forget   func(statement string) // in a transaction that stays open
	query    func(statement string) // whose rows stay open
	close    func()
	store    *actors.Store
}

type opener func(t *testing.T, node *drill.Node, name, url string, size int, opts ...backends.Option) pool

var pools = map[string]opener{"pgx": openPgx, "sql": openSQL}

func openPgx(t *testing.T, node *drill.Node, name, url string, size int, opts ...backends.Option) pool {
	p, err := postgres.Open(node.NodeHealth, name, url+"&pool_max_conns="+strconv.Itoa(size), opts...)
	require.NoError(t, err)
	t.Cleanup(p.Close)
	lasting := context.Background()
	return pool{
		store: p.Store,
		exec:  func(ctx context.Context, statement string) error { return second(p.Exec(ctx, statement)) },
		prepare: func(ctx context.Context, statement string) error {
			conn, err := p.Acquire(ctx)
			if err != nil {
				return err
			}
			defer conn.Release()
			return second(conn.Conn().Prepare(ctx, "", statement))
		},
		transact: func(ctx context.Context, statements ...string) error {
			tx, err := p.Begin(ctx)
			if err != nil {
				return err
			}
			defer func() { _ = tx.Rollback(ctx) }()
			for _, statement := range statements {
				if _, err := tx.Exec(ctx, statement); err != nil {
					return err
				}
			}
			return tx.Commit(ctx)
		},
		lend: func(ctx context.Context, use func(*pgx.Conn) error) error {
			return p.AcquireFunc(ctx, func(conn *pgxpool.Conn) error { return use(conn.Conn()) })
		},
		take: func() func() {
			conn, err := p.Acquire(t.Context())
			require.NoError(t, err)
			t.Cleanup(conn.Release)
			return conn.Release
		},
		forget: func(statement string) {
			tx, err := p.Begin(lasting)
			require.NoError(t, err)
			t.Cleanup(func() { _ = tx.Rollback(lasting) })
			require.NoError(t, second(tx.Exec(lasting, statement)))
		},
		query: func(statement string) {
			rows, err := p.Query(t.Context(), statement)
			require.NoError(t, err)
			t.Cleanup(rows.Close)
		},
		close: p.Close,
	}
}

func openSQL(t *testing.T, node *drill.Node, name, url string, size int, opts ...backends.Option) pool {
	db, err := postgres.OpenDB(node.NodeHealth, name, url, opts...)
	require.NoError(t, err)
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	t.Cleanup(func() { db.Close() })
	return pool{
		store:   db.Store,
		exec:    func(ctx context.Context, statement string) error { return second(db.ExecContext(ctx, statement)) },
		prepare: func(ctx context.Context, statement string) error { return second(db.PrepareContext(ctx, statement)) },
		transact: func(ctx context.Context, statements ...string) error {
			tx, err := db.BeginTx(ctx, nil)
			if err != nil {
				return err
			}
			defer func() { _ = tx.Rollback() }()
			for _, statement := range statements {
				if _, err := tx.ExecContext(ctx, statement); err != nil {
					return err
				}
			}
			return tx.Commit()
		},
		lend: func(ctx context.Context, use func(*pgx.Conn) error) error {
			conn, err := db.Conn(ctx)
			if err != nil {
				return err
			}
			defer conn.Close()
			return conn.Raw(func(raw any) error { return use(raw.(*stdlib.Conn).Conn()) })
		},
		take: func() func() {
			conn, err := db.Conn(t.Context())
			require.NoError(t, err)
			t.Cleanup(func() { conn.Close() })
			return func() { conn.Close() }
		},
		forget: func(statement string) {
			tx, err := db.Begin()
			require.NoError(t, err)
			t.Cleanup(func() { _ = tx.Rollback() })
			require.NoError(t, second(tx.Exec(statement)))
		},
		query: func(statement string) {
			rows, err := db.QueryContext(t.Context(), statement)
			require.NoError(t, err)
			t.Cleanup(func() { rows.Close() })
		},
		close: func() { db.Close() },
	}
}

// does returns a call of one statement.
func (p pool) does(statement string) func(context.Context) error {
	return func(ctx context.Context) error { return p.exec(ctx, statement) }
}

func second[T any](_ T, err error) error { return err }
