//go:build unix

package postgres_test

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/postgres"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

var (
	answer  = messages.CallCounts{Succeeded: 1}
	failure = messages.CallCounts{Failed: 1}
	moot    = messages.CallCounts{Cancelled: 1}
	doubt   = messages.CallCounts{Doubtful: 1}
)

func TestCalls(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.exec("insert into events values (7)")
	s.exec("create table parts (id int) partition by list (id)")
	s.exec("create table locked ()")
	s.exec("create role tenant; grant insert on events to tenant; alter table events enable row level security")
	s.hold(t, "lock table locked; select from events for update")
	raise := func(code string) string { return "do $$ begin raise sqlstate '" + code + "'; end $$" }

	for name, c := range map[string]struct {
		statement string
		want      messages.CallCounts
		failing   []string
	}{
		"a conflict":            {"insert into events values (8), (8)", answer, nil},
		"bad SQL":               {"selec", answer, nil},
		"a serialization error": {raise("40001"), answer, nil},
		"a full disk":           {raise("53100"), failure, []string{"statement"}},
		"a statement timeout":   {"/* report */ (SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(60))", failure, []string{"select"}},
		"a missing table":       {"select from absent", doubt, nil},
		"a missing partition":   {"insert into parts values (1)", doubt, nil},
		"lock_timeout":          {"set lock_timeout = 1; select from locked", failure, []string{"set"}},
		"NOWAIT on a table":     {"begin; lock table locked nowait", doubt, nil},
		"NOWAIT on a row":       {"select from events for update nowait", doubt, nil},
		"a forbidden row":       {"set role tenant; insert into events values (9)", answer, nil},
		"a NUL in the SQL":      {"select 1\x00 ", moot, nil},
		"a write in the caller's own read-only transaction": {"begin read only; delete from parts", moot, nil},
		"corruption": {raise("XX001"), failure, []string{"statement"}},
	} {
		t.Run(name, func(t *testing.T) {
			eachPool(t, func(t *testing.T, open func(*drill.Node, string) pool) {
				node := drill.NewNode(t, drill.Patient)
				require.Error(t, open(node, s.URL).exec(t.Context(), c.statement))
				node.AwaitCalls("stores/events", c.want)
				node.AwaitFailing("stores/events", c.failing...)
			})
		})
	}

	t.Run("a cancelled call", func(t *testing.T) {
		eachPool(t, func(t *testing.T, open func(*drill.Node, string) pool) {
			node := drill.NewNode(t, drill.Patient)
			p := open(node, s.URL)
			ctx, cancel := context.WithCancel(t.Context())
			ended := make(chan error)
			go func() { ended <- p.exec(ctx, "select pg_sleep(60), '"+t.Name()+"'") }()
			drill.Eventually(t, func(c *assert.CollectT) {
				require.NoError(c, s.Try("select 1/count(*) from pg_stat_activity where query like 'select pg_sleep%"+t.Name()+"%'"))
			})
			cancel()
			require.ErrorIs(t, <-ended, context.Canceled)
			node.AwaitCalls("stores/events", moot)
		})
	})

	t.Run("a database that is not there", func(t *testing.T) {
		eachPool(t, func(t *testing.T, open func(*drill.Node, string) pool) {
			node := drill.NewNode(t, drill.Patient)
			require.Error(t, open(node, s.URL+"&dbname=absent").exec(t.Context(), "select 1"))
			node.AwaitFailing("stores/events", "acquire")
			node.Await("stores/events", messages.Down, messages.ReasonNeverConnected)
		})
	})

	t.Run("bookkeeping counts as nothing, and a commit of work as a success", func(t *testing.T) {
		eachPool(t, func(t *testing.T, open func(*drill.Node, string) pool) {
			node := drill.NewNode(t, drill.Patient)
			p := open(node, s.URL)
			require.NoError(t, p.transact(t.Context(), "savepoint a", "set local work_mem = 64", "release a"))
			require.NoError(t, p.exec(t.Context(), "-- ping"))
			require.NoError(t, p.transact(t.Context(), "select 1"))
			node.AwaitCalls("stores/events", messages.CallCounts{Succeeded: 2})
		})
	})

	t.Run("calls that pgx never ends are not left under way", func(t *testing.T) {
		node := drill.NewNode(t)
		p, err := postgres.Open(node.NodeHealth, "events", s.URL)
		require.NoError(t, err)
		defer p.Close()
		conn, err := p.Acquire(t.Context())
		require.NoError(t, err)
		_, err = conn.Query(t.Context(), "select generate_series(1, 9)")
		require.NoError(t, err)
		require.Error(t, second(conn.Exec(t.Context(), "select 1")), "the connection is busy")
		drill.Eventually(t, func(c *assert.CollectT) { require.Contains(c, node.Store(c, "stores/events").ServerWait, "rows") })
		conn.Release()
		drill.Eventually(t, func(c *assert.CollectT) { require.Empty(c, node.Store(c, "stores/events").ServerWait) })

		require.Error(t, second(p.CopyFrom(t.Context(), pgx.Identifier{"absent"}, []string{"id"}, pgx.CopyFromRows(nil))))
		node.AwaitCalls("stores/events", doubt)
	})

	t.Run("the host's own hook and name survive", func(t *testing.T) {
		node := drill.NewNode(t, drill.Patient)
		config, err := pgx.ParseConfig(s.URL + "&application_name=billing")
		require.NoError(t, err)
		var resets atomic.Int32
		hook := stdlib.OptionResetSession(func(context.Context, *pgx.Conn) error { resets.Add(1); return nil })
		db, err := postgres.OpenDBConfig(node.NodeHealth, "events", config, []stdlib.OptionOpenDB{hook})
		require.NoError(t, err)
		defer db.Close()
		var name string
		require.NoError(t, db.QueryRow("show application_name").Scan(&name))
		require.Equal(t, "billing", name)
		conn, err := db.Conn(t.Context())
		require.NoError(t, err)
		defer conn.Close()
		require.NoError(t, conn.Raw(func(driverConn any) error { return driverConn.(*stdlib.Conn).Ping(t.Context()) }))
		require.EqualValues(t, 1, resets.Load())
	})

	t.Run("a pool that is closed for good needs a restart", func(t *testing.T) {
		node := drill.NewNode(t)
		p, err := postgres.Open(node.NodeHealth, "events", s.URL)
		require.NoError(t, err)
		defer p.Close()
		p.Pool.Close()
		require.Error(t, second(p.Exec(t.Context(), "select 1")))
		node.AwaitStall(messages.StallRestart)
	})

	t.Run("so does a DB, unless the node can do without it", func(t *testing.T) {
		node := drill.NewNode(t)
		closeBeneath := func(name string, opts ...backends.Option) {
			db, err := postgres.OpenDB(node.NodeHealth, name, s.URL, opts...)
			require.NoError(t, err)
			t.Cleanup(func() { db.Close() })
			require.NoError(t, db.DB.Close())
		}
		closeBeneath("reports", backends.AsSecondary())
		node.Await("secondaryStores/reports", messages.Degraded, messages.ReasonOperationErrors)
		node.Await("liveness", messages.Up, "")
		closeBeneath("events")
		node.AwaitStall(messages.StallRestart)
	})

	t.Run("or it was closed as the node started", func(t *testing.T) {
		h, err := actors.New("node-1", actors.WithLogger(slog.New(slog.DiscardHandler)))
		require.NoError(t, err)
		defer h.Close()
		db, err := postgres.OpenDB(h, "events", s.URL)
		require.NoError(t, err)
		defer db.Close()
		require.NoError(t, db.DB.Close())
		h.Start()
		h.SetState(messages.Running)
		drill.Eventually(t, func(c *assert.CollectT) {
			require.NoError(c, h.Sample(t.Context()))
			report, err := h.Health(t.Context())
			require.NoError(c, err)
			require.Equal(c, messages.ReasonOperationErrors, report.Find("stores/events").Reason)
			require.Equal(c, messages.Up, report.Find("liveness").Status)
		})
	})

	t.Run("pgx's own calls, and the host's tracer", func(t *testing.T) {
		node := drill.NewNode(t, drill.Patient)
		config, err := pgxpool.ParseConfig(s.URL)
		require.NoError(t, err)
		hosts := &countingTracer{}
		config.ConnConfig.Tracer = hosts
		p, err := postgres.OpenConfig(node.NodeHealth, "search", config, backends.AsSecondary())
		require.NoError(t, err)
		defer p.Close()

		var id int
		require.ErrorIs(t, p.QueryRow(t.Context(), "select id from events where false").Scan(&id), pgx.ErrNoRows)
		require.Error(t, p.QueryRow(t.Context(), "select 'seven'::text").Scan(&id))
		batch := &pgx.Batch{}
		batch.Queue(raise("53100"))
		require.Error(t, p.SendBatch(t.Context(), batch).Close())

		node.AwaitFailing("secondaryStores/search", "batch")
		node.AwaitCalls("secondaryStores/search", messages.CallCounts{Succeeded: 2, Failed: 1})
		require.EqualValues(t, 2, hosts.queries.Load())
		p.Close()
		drill.Eventually(t, func(c *assert.CollectT) { require.Nil(c, node.Report(c).Find("secondaryStores/search")) })
	})
}

type countingTracer struct{ queries atomic.Int32 }

func (c *countingTracer) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	c.queries.Add(1)
	return ctx
}

func (*countingTracer) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

func TestABadConnectionStringIsRefusedWithoutItsPassword(t *testing.T) {
	node := drill.NewNode(t)
	for _, bad := range []string{"postgres://app:hunter2@127.0.0.1:port/x", "host=127.0.0.1 password='hunter2"} {
		for _, err := range []error{second(postgres.Open(node.NodeHealth, "events", bad)), second(postgres.OpenDB(node.NodeHealth, "events", bad))} {
			require.ErrorContains(t, err, `postgres "events": connection string`)
			require.NotContains(t, err.Error(), "hunter2")
		}
	}
	require.Nil(t, node.Report(t).Find("stores/events"))
}
