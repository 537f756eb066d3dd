//go:build unix

package sqlwatch_test

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/sqlwatch"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	path   = "stores/events"
	update = "update events set n = n + 1 where id = 0"
)

// rig is one test's node and database.
type rig struct {
	*testing.T
	*drill.Node
	database
}

// A play is a test, and the engines on which it runs.
type play struct {
	engines string
	run     func(rig)
}

const (
	onPostgres = "pq pgx"
	onServers  = "pq pgx mysql"
	onAll      = "pq pgx mysql sqlite"
)

// TestDrillDrivers has one server of each kind for all its parts, since a server takes seconds to set up.
func TestDrillDrivers(t *testing.T) {
	postgres, my, engines := startEngines(t)
	run := func(atOnce int, adjust func(*actors.Options), groups ...map[string]play) {
		tests := map[string]func(*testing.T){}
		for _, plays := range groups {
			for name, p := range plays {
				for engine := range strings.FieldsSeq(p.engines) {
					tests[name+"/"+engine] = func(t *testing.T) {
						d := engines[engine](t)
						p.run(rig{t, drill.NewNode(t, adjust), d})
					}
				}
			}
		}
		drill.Together(t, atOnce, tests)
	}
	run(4, drill.Patient, fidelity, outcomes())
	run(16, func(o *actors.Options) {
		drill.Crowded(o)
		o.NoStacks = testkit.UnderRace // where so many runtimes that read stacks take both cores
	}, waits, leaks, troubles, behindPgBouncer(postgres))
	t.Run("read-only", func(t *testing.T) { drillReadOnly(t, engines) })
	t.Run("outages", func(t *testing.T) { drillOutages(t, servers{postgres, my}, engines) })
}

func (d database) watch(t testing.TB, node *drill.Node, name string, size int, opts ...backends.Option) *sql.DB {
	db, err := sqlwatch.Open(node.NodeHealth, name, d.driver, d.dsn, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return db
}

func (r rig) open(size int, opts ...backends.Option) *sql.DB {
	db := r.watch(r.T, r.Node, "events", size, opts...)
	r.AwaitReady(true)
	return db
}

// pick returns the SQL for the rig's server.
func (r rig) pick(postgres, mysql, sqlite string) string {
	return map[string]string{"postgres": postgres, "pgx": postgres, "mysql": mysql, "sqlite3": sqlite}[r.driver]
}

func (r rig) sleep(seconds float64) string {
	return fmt.Sprintf(r.pick("select pg_sleep(%g)", "select sleep(%g)", ""), seconds)
}

// lockTable has another client lock the table.
func (r rig) lockTable() (release func()) {
	return r.hold(r.T, strings.Split(r.pick("begin;lock table $.events", "lock tables $.events write", "begin exclusive"), ";")...)
}

// forget leaves a transaction open until the test ends.
func (r rig) forget(db *sql.DB, statement string) {
	tx, err := db.Begin()
	require.NoError(r.T, err)
	r.Cleanup(func() { _ = tx.Rollback() })
	require.NoError(r.T, second(tx.Exec(statement)))
}

// leakRows leaves the rows of a query open until the test ends.
func (r rig) leakRows(db *sql.DB) {
	rows, err := db.Query("select id from events")
	require.NoError(r.T, err)
	r.Cleanup(func() { rows.Close() })
}

func does(db *sql.DB, statement string) func(context.Context) error {
	return func(ctx context.Context) error { return second(db.ExecContext(ctx, statement)) }
}

// stays waits until liveness has a reason and the report has these words, and then outlasts the time at
// which a stall would hold.
func (r rig) stays(reason messages.Reason, words ...string) {
	r.Helper()
	r.StayLive()
	drill.Eventually(r.T, func(c *assert.CollectT) {
		liveness := r.Report(c).Find("liveness")
		require.Equal(c, reason, liveness.Reason, "%+v", liveness.Verdict)
		for _, word := range words {
			require.Contains(c, fmt.Sprint(liveness.Verdict, r.Store(c, path).ServerWait), word)
		}
	})
	r.Outlast(drill.StallTimeout)
}

// poolStalls allows for a slow machine, and not for a second stall timeout. It returns the stall's fact.
func (r rig) poolStalls() string {
	r.Helper()
	clock := r.StallClock(messages.StallDrivers)
	require.Less(r.T, time.Duration(float64(clock.Age)*float64(time.Second)), 2*drill.StallTimeout)
	return clock.Fact
}
