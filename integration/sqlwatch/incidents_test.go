//go:build unix

package sqlwatch_test

import (
	"context"
	"database/sql"
	"os"
	"strings"
	"time"

	"github.com/lib/pq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/backends/sqlwatch"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/internal/testkit/postgresd"
	"github.com/nodehealth/nodehealth/messages"
)

// waits are within the server, so a restart would not help.
var waits = map[string]play{
	"another client locks the table": {onServers, func(r rig) {
		db, release := r.open(2), r.lockTable()
		drill.Callers(r.T, 4, does(db, update))
		r.stays(messages.ReasonHeld, r.pick("on events (RowExclusiveLock), held by process", "a lock on a table", ""))
		r.Await(path, messages.Degraded, messages.ReasonCallsWaiting)
		release()
		r.Await(path, messages.Up, "")
	}},
	"a command retries with a deadline on another client's lock": {onAll, func(r rig) {
		db, release := r.open(2), r.lockTable()
		awaitSuccess := r.Insist(drill.Within(300*time.Millisecond, does(db, update)))
		r.stays(messages.ReasonHeld)
		release()
		awaitSuccess()
	}},
	"another client locks a row, and the server may name it": {"mysql", func(r rig) {
		r.grantTheLockTables()
		db := r.open(2)
		r.hold(r.T, "begin", "update $.events set n = 1")
		r.forget(db, "select 1") // its own is idle too, and harmless
		drill.Callers(r.T, 1, does(db, update))
		r.awaitServerWait("a lock on a row of", "held by process", "user root")
		r.Await("liveness", messages.Degraded, messages.ReasonHeld)
	}},
	"a query with rows is slow": {onServers, func(r rig) {
		db := r.open(1)
		drill.Callers(r.T, 1, func(ctx context.Context) error { return db.QueryRowContext(ctx, r.sleep(60)).Scan(new(any)) })
		r.stays(messages.ReasonHeld)
	}},
	"overload with a deadline": {"pq mysql", func(r rig) {
		stop := drill.Arrivals(r.T, 50*time.Millisecond, drill.Within(time.Second, does(r.open(2), r.sleep(0.2))))
		r.Never("load took the node out", func(change messages.Change) bool { return !change.Ready })
		r.stays(messages.ReasonOverloaded)
		stop()
		r.Await("liveness", messages.Up, "")
	}},
}

// leaks are the node's own, so a restart would.
var leaks = map[string]play{
	"rows are never closed": {onAll, func(r rig) {
		db := r.open(2)
		r.leakRows(db)
		r.leakRows(db)
		drill.Callers(r.T, 2, drill.Within(300*time.Millisecond, does(db, update)))
		require.Contains(r.T, r.poolStalls(), "rows")
		require.Zero(r.T, r.Store(r.T, path).Calls.Failed, "a wait for the pool is no call")
	}},
	"a forgotten transaction holds a row": {onServers, func(r rig) {
		r.grantTheLockTables()
		db := r.watch(r.T, r.Node, "events", 2) // its first connection may come before the first probe
		r.forget(db, update)
		drill.Callers(r.T, 1, does(db, update))
		require.Contains(r.T, r.StallClock(messages.StallDrivers).Fact, "which this node has left idle")
	}},
	"a forgotten transaction blocks a migration, behind which calls queue": {"pq mysql", func(r rig) {
		r.grantTheLockTables()
		db := r.open(2)
		r.forget(db, "select id from events")
		drill.Callers(r.T, 1, does(r.admin, "alter table "+r.user+".events add column note text"))
		drill.Eventually(r.T, func(c *assert.CollectT) {
			waiting := r.pick("select 1 from pg_stat_activity where wait_event_type = 'Lock' and query", "select 1 from information_schema.processlist where state like 'Waiting%' and info", "")
			require.NoError(c, r.admin.QueryRow(waiting+" like 'alter table "+r.user+".%'").Scan(new(int)))
		})
		drill.Callers(r.T, 1, does(db, update))
		require.Contains(r.T, r.poolStalls(), "which this node has left idle")
	}},
	"a forgotten transaction holds a row, and the server does not say so": {"mysql sqlite", func(r rig) {
		db := r.open(2)
		r.forget(db, update)
		drill.Callers(r.T, 1, does(db, update))
		r.stays(messages.ReasonUnclear, "that this node has left open may be in their way")
	}},
}

var troubles = map[string]play{
	"the server refuses the question what calls wait for": {"pq", func(r rig) {
		r.run(r.T, "create database $")
		r.dsn = strings.Replace(r.dsn, "/postgres?", "/"+r.user+"?", 1)
		r.admin = openBare(r.T, r.driver, strings.Replace(r.dsn, r.user+"@", "app@", 1))
		r.run(r.T, "revoke select on pg_locks from public")
		db := r.open(1)
		stop := drill.Callers(r.T, 1, does(db, r.sleep(60)))
		r.StayLive()
		r.Await(path, messages.Degraded, messages.ReasonOperationErrors)
		r.awaitServerWait("could not be asked", "permission denied")
		require.Equal(r.T, []string{"activity"}, r.Store(r.T, path).DoubtfulOperations)

		stop()
		drill.Callers(r.T, 1, does(db, "select 1"))
		drill.Eventually(r.T, func(c *assert.CollectT) { require.Empty(c, r.Store(c, path).DoubtfulOperations) })
	}},
	"after a failover only new connections can write": {onPostgres, func(r rig) {
		r.run(r.T, "alter role $ set default_transaction_read_only = on")
		db := r.open(1)
		require.NoError(r.T, db.Ping())
		r.run(r.T, "alter role $ set default_transaction_read_only = off")
		require.ErrorContains(r.T, second(db.Exec(update)), "read-only")
		r.Insist(does(db, update))()
	}},
	"the server has closed the idle connections": {"pq", func(r rig) {
		db := r.open(1)
		require.NoError(r.T, db.Ping())
		drill.Eventually(r.T, func(c *assert.CollectT) {
			const terminate = "select pg_terminate_backend(pid) from pg_stat_activity where usename = $1 and query = ';' and backend_start < $2"
			require.ErrorIs(c, r.admin.QueryRow(terminate, r.user, time.Now()).Scan(new(bool)), sql.ErrNoRows)
		})
		require.NoError(r.T, second(db.Exec(update)))
		r.AwaitCalls(path, messages.CallCounts{Succeeded: 1, Cancelled: 1})
	}},
}

func behindPgBouncer(s *postgresd.Server) map[string]play {
	through := func(r rig, size int) rig {
		r.dsn = strings.Replace(r.dsn, s.Addr, s.PgBouncer(r.T, r.user, size), 1)
		return r
	}
	probeApart := func(r rig) *sql.DB {
		forProbe, err := pq.NewConnector(strings.Replace(r.dsn, "/postgres?", "/probe?", 1))
		require.NoError(r.T, err)
		return r.open(2, sqlwatch.ProbeThrough(forProbe))
	}
	return map[string]play{
		"PgBouncer: a leak takes the probe's connection too": {"pq", func(r rig) {
			db := through(r, 2).open(2)
			r.forget(db, "select 1")
			r.forget(db, "select 1")
			r.StallClock(messages.StallDrivers)
			if os.Getenv("NODEHEALTH_SOAK") != "" { // lib/pq leaves each probe's ping in the queue, and those must not pile up
				r.Never("the probe failed", func(change messages.Change) bool { return !change.Ready })
				r.Outlast(10 * drill.StallTimeout)
			}
		}},
		"PgBouncer: a forgotten transaction blocks its own node and another": {"pq", func(r rig) {
			r = through(r, 4)
			other := rig{r.T, drill.NewNode(r.T, drill.Crowded), r.database}
			db, others := probeApart(r), probeApart(other)
			other.forget(others, "select 1")
			other.Outlast(200 * time.Millisecond) // at the same instant, neither could tell whose the lock is
			r.forget(db, "lock table events")
			drill.Callers(r.T, 1, does(db, update))
			drill.Callers(r.T, 1, does(others, update))
			other.stays(messages.ReasonHeld, "a lock on events")
			require.Equal(r.T, messages.FindingInside, r.StallClock(messages.StallDrivers).Finding)
		}},
	}
}

// grantTheLockTables gives MySQL's user what the manual advises. PostgreSQL's needs nothing.
func (r rig) grantTheLockTables() {
	if r.driver == "mysql" {
		r.run(r.T, "grant process on *.* to $@localhost", "grant select on performance_schema.* to $@localhost")
	}
}

func (r rig) awaitServerWait(words ...string) {
	r.Helper()
	drill.Eventually(r.T, func(c *assert.CollectT) {
		serverWait := r.Store(c, path).ServerWait
		for _, word := range words {
			require.Contains(c, serverWait, word)
		}
	})
}
