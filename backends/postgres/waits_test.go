//go:build unix

package postgres_test

import (
	"context"
	"fmt"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

// waits are within the server, so a restart would not help.
var waits = map[string]func(incident){
	"another client locks the table": func(i incident) {
		p := i.open(2)
		holder, release := i.lock()
		drill.Callers(i.T, 4, p.does(insert))
		i.staysHeld("a lock on events", holder)
		i.Await(path, messages.Degraded, messages.ReasonCallsWaiting)
		release()
		i.Await(path, messages.Up, "")
	},
	"a statement is prepared on a locked table": func(i incident) {
		p := i.open(1)
		holder, _ := i.lock()
		drill.Callers(i.T, 1, func(ctx context.Context) error { return p.prepare(ctx, insert) })
		i.staysHeld(holder)
	},
	"a row is locked by a node with the same connection string": func(i incident) {
		i.neighbour().open(2).forget("update events set id = 0")
		p := i.open(2)
		p.forget("select 1") // its own is idle too, and harmless
		drill.Callers(i.T, 2, p.does("update events set id = 0"))
		i.staysHeld("a lock on a row of events", "application billing, idle in transaction")
	},
	"queries are slow": func(i incident) {
		drill.Callers(i.T, 2, i.open(2).does("select pg_sleep(60)"))
		i.staysHeld("PgSleep")
	},
	"an actor reads rows, and for each calls a server that hangs": func(i incident) {
		i = i.withStacks()
		p := i.open(2)
		p.query("select generate_series(1, 3)")
		i.inActors(critical, i.silentServer())
		i.staysUnclear()
	},
	"a command retries under lock_timeout": func(i incident) {
		i.url += "&lock_timeout=100"
		i.retriesOnALock(1, i.open(2).does(insert))
	},
	"callers cancel after 1.2s": func(i incident) {
		i.retriesOnALock(3, drill.CancelledAfter(1200*time.Millisecond, i.open(2).does(insert)))
	},
	"callers cancel at once": func(i incident) {
		// That is less than the two ticks after which a call counts as hung. It must also be enough, on a busy machine, for
		// database/sql to replace the connection that each cancellation closes, or no call would reach the lock.
		i.retriesOnALock(0, drill.CancelledAfter(500*time.Millisecond, i.open(2).does(insert)))
	},
	"calls get their connection with little time left": func(i incident) {
		call := drill.Within(time.Second, i.open(2).does(insert))
		drill.Arrivals(i.T, 100*time.Millisecond, call)
		i.retriesOnALock(0, call)
	},
}

// retriesOnALock has a command and some other callers make a call that times out.
func (i incident) retriesOnALock(others int, call func(context.Context) error) {
	holder, release := i.lock()
	drill.Callers(i.T, others, call)
	i.Insist(call)
	i.staysHeld(holder)
	drill.Eventually(i.T, func(c *assert.CollectT) { require.Contains(c, i.Store(c, path).FailingOperations, "insert") })
	require.NotEqual(i.T, messages.Up, i.Report(i.T).Find(path).Status)
	release()
	i.Await(path, messages.Up, "")
}

// leaks are the node's own, so a restart would.
var leaks = map[string]func(incident){
	"the line that leaked rows is named": func(i incident) {
		p := i.open(2)
		p.query("select generate_series(1, 1000)")
		p.query("select generate_series(1, 1000)")
		i.namesHolder(p, `pools_test\.go:\d+ took 2 of its connections and has left rows open, after .select generate_series\( \.\.\.`)
	},
	"the line that leaked transactions is named": func(i incident) {
		p := i.open(2)
		p.forget("select id from events")
		p.forget("select id from events")
		i.namesHolder(p, `pools_test\.go:\d+ took 2 of its connections and has left a transaction open, after .select id from events`)
	},
	"connections are never released": func(i incident) {
		p := i.open(2)
		p.take()
		release := p.take()
		drill.Callers(i.T, 2, drill.Within(300*time.Millisecond, p.does(insert)))
		i.stallsOnTime(messages.StallDrivers)
		require.Zero(i.T, i.Store(i.T, path).Calls.Failed, "a wait for the pool is no call")
		release()
		i.Await("liveness", messages.Up, "")
	},
	"a forgotten transaction holds the lock, beside a call that waits to be the leader": func(i incident) {
		const elect = "select pg_advisory_lock(hashtext('%s'))"
		i.server.hold(i.T, fmt.Sprintf(elect, i.user))
		p := i.open(3)
		p.store.Operation("elect").MeantToBlock()
		drill.Callers(i.T, 1, func(ctx context.Context) error {
			return p.exec(backends.WithOperation(ctx, "elect"), fmt.Sprintf(elect, i.user))
		})
		p.forget("lock table events")
		drill.Callers(i.T, 2, p.does(insert))
		require.Equal(i.T, messages.FindingInside, i.stallsOnTime(messages.StallDrivers).Finding)
	},
	"rows are never closed": func(i incident) {
		p := i.open(2)
		p.query("select generate_series(1, 3)")
		p.query("select generate_series(1, 1e8::int)") // so many that the server is still writing
		require.Contains(i.T, i.stallsOnTime(messages.StallDrivers).Fact, "rows")
	},
	"a neighbour's calls wait on a lock, and this node's rows are never closed": func(i incident) {
		i.lock()
		drill.Callers(i.T, 2, i.neighbour().open(2).does(insert))
		i.open(1).query("select generate_series(1, 3)")
		i.stallsOnTime(messages.StallDrivers)
	},
	"a forgotten transaction holds the lock": func(i incident) {
		p := i.open(3)
		p.forget("lock table events")
		drill.Callers(i.T, 3, p.does(insert))
		clock := i.stallsOnTime(messages.StallDrivers)
		require.Equal(i.T, messages.FindingInside, clock.Finding)
		require.Contains(i.T, clock.Fact, "which this node has left idle")
	},
	"it blocks a migration, behind which calls queue": func(i incident) {
		p := i.open(2)
		p.forget("select from events")
		go func() { _ = i.server.Try(fmt.Sprintf("begin; lock table %s.events", i.user)) }()
		drill.Eventually(i.T, func(c *assert.CollectT) {
			require.NoError(c, i.server.Try(fmt.Sprintf("select 1/count(*) from pg_locks where not granted and relation = '%s.events'::regclass", i.user)))
		})
		drill.Callers(i.T, 1, p.does(insert))
		i.stallsOnTime(messages.StallDrivers)
	},
	"it is in another pool of the node, and blocks a command": func(i incident) {
		i.opener(i.T, i.Node, "reports", i.url, 2).forget("lock table events")
		i.Insist(i.open(2).does(insert))
		require.Equal(i.T, messages.FindingInside, i.stallsOnTime(messages.StallKernel).Finding)
	},
	"it blocks an actor": func(i incident) {
		i = i.withStacks()
		p := i.open(2)
		p.forget("lock table events")
		i.inActors(critical, func() { _ = p.exec(i.Context(), insert) })
		require.Equal(i.T, messages.FindingInside, i.stallsOnTime(messages.StallActor).Finding)
	},
	"calls time out on its lock": func(i incident) {
		i.url += "&lock_timeout=200"
		p := i.open(3)
		p.forget("lock table events")
		drill.Callers(i.T, 2, p.does(insert))
		i.stallsOnTime(messages.StallDrivers)
	},
}
