package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// process is a row of pg_stat_activity. Of another user's, the server hides the state, the wait and the ages.
type process struct {
	PID               uint32
	IsProbe           bool
	User, Application string
	State             string
	WaitType, Wait    string
	// Each is negative where it is hidden, or there is none.
	Age, TransactionAge, QueryAge, StateAge time.Duration

	Transaction               string // its virtual id
	LockType, LockMode, Table string // of the lock that it waits for
	BlockedBy                 []uint32
}

// activityQuery needs no grant. pg_blocking_pids stops the lock manager for a moment, so it is called only
// along the chains that start at this node's processes, $1. Behind a pooler those are not known, and as
// many of the user's stand in for them.
const activityQuery = `
with recursive locks as (select * from pg_catalog.pg_locks),
waiting as (
	select distinct on (pid) pid, locktype, mode,
		coalesce(relation, (select min(relation) from locks row_lock where row_lock.pid = l.pid and row_lock.locktype = 'tuple')) relation
	from locks l where not granted
),
chain as (
	select pid, pg_catalog.pg_blocking_pids(pid) blockers from (
		select pid from waiting join pg_catalog.pg_stat_activity using (pid) where usename = session_user
		order by pid = any($1::int8[]) desc, query_start desc limit cardinality($1::int8[])
	) own
	union
	select pid, pg_catalog.pg_blocking_pids(pid) from (select distinct unnest(blockers) pid from chain) next join waiting using (pid)
)
select pid::int8, pid = pg_catalog.pg_backend_pid(), coalesce(usename, '')::text, coalesce(application_name, ''),
	coalesce(state, ''), coalesce(wait_event_type, ''), coalesce(wait_event, ''),
	coalesce(extract(epoch from at - backend_start) * 1e9, -1)::int8, coalesce(extract(epoch from at - xact_start) * 1e9, -1)::int8,
	coalesce(extract(epoch from at - query_start) * 1e9, -1)::int8, coalesce(extract(epoch from at - state_change) * 1e9, -1)::int8,
	coalesce(virtualxid, ''), coalesce(locktype, ''), coalesce(mode, ''), coalesce(relation::regclass::text, ''), blockers::int8[]
from (select *, clock_timestamp() at from pg_catalog.pg_stat_activity) activity
left join (select distinct on (pid) pid, virtualxid from locks where granted and virtualxid = virtualtransaction) own_id using (pid)
left join waiting using (pid)
left join (select distinct on (pid) * from (select * from chain limit 256) bounded) blocked using (pid)`

// readActivity prepares nothing, so that it also works through a pooler.
func readActivity(ctx context.Context, conn *pgx.Conn, own []*session) ([]process, error) {
	pids := make([]int64, len(own))
	for i, s := range own {
		pids[i] = int64(s.pid)
	}
	rows, _ := conn.Query(ctx, activityQuery, pgx.QueryExecModeExec, pids) // the rows have the error too
	return pgx.CollectRows(rows, pgx.RowToStructByPos[process])
}
