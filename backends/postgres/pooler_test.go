//go:build unix

package postgres_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/backends/postgres"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

var pooler = map[string]func(incident){
	"PgBouncer: a leak takes the probe's connection too": func(i incident) {
		p := i.behindPgBouncer(2).open(2)
		p.forget("select 1")
		p.forget("select 1")
		i.StallClock(messages.StallDrivers)
	},
	"PgBouncer: a leak leaves further transactions in its queue": func(i incident) {
		p := i.behindPgBouncer(1).open(3)
		p.forget("select 1")
		drill.Callers(i.T, 2, func(ctx context.Context) error { return p.transact(ctx, insert) })
		require.Contains(i.T, i.StallClock(messages.StallDrivers).Fact, "pooler")
	},
	"PgBouncer: another node's leak": func(i incident) {
		i = i.behindPgBouncer(1)
		p := i.open(1)
		i.neighbour().open(2).forget("select 1")
		drill.Callers(i.T, 1, p.does(insert))
		i.staysHeld()
	},
	"PgBouncer: rows are never closed": func(i incident) {
		i.behindPgBouncer(2).open(1).query("select generate_series(1, 3)")
		i.stallsOnTime(messages.StallDrivers)
	},
	"PgBouncer: another client's lock": func(i incident) {
		p := i.behindPgBouncer(2).open(2, postgres.ProbeDatabase("probe"))
		holder, _ := i.lock()
		drill.Callers(i.T, 2, p.does(insert))
		i.staysHeld("a lock on events", holder)
	},
	"PgBouncer: a forgotten transaction blocks its own node and another": func(i incident) {
		i = i.behindPgBouncer(4)
		other := i.neighbour()
		p, others := i.open(2, postgres.ProbeDatabase("probe")), other.open(2, postgres.ProbeDatabase("probe"))
		others.forget("select 1")
		other.Outlast(200 * time.Millisecond) // at the same instant, neither could tell whose the lock is
		p.forget("lock table events")
		drill.Callers(i.T, 1, p.does(insert))
		drill.Callers(i.T, 1, others.does(insert))
		other.staysHeld("a lock on events")
		require.Equal(i.T, messages.FindingInside, i.StallClock(messages.StallDrivers).Finding)
	},
}

func TestDrillAFrozenServerBehindPgBouncerIsAnOutage(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		s := startServer(t)
		i := newIncident(t, s, "node", openPgx).behindPgBouncer(3)
		p := i.open(2)
		p.forget("select pg_advisory_xact_lock(1)") // as a leader does, on purpose
		i.Outlast(200 * time.Millisecond)

		s.Pause()
		defer s.Resume()
		drill.Callers(t, 1, p.does(insert))
		i.Await(path, messages.Down, messages.ReasonLostContact)
		i.staysHeld()
	})
}
