package sqlstore

import (
	"context"
	"strconv"
	"strings"
)

// Postgres is the dialect of PostgreSQL 13 and later.
var Postgres = &Dialect{
	identityQuery: `select pid::int8, session_user::text, '', coalesce(extract(epoch from clock_timestamp() - backend_start) * 1e9, -1)::int8
		from pg_catalog.pg_stat_get_activity(pg_catalog.pg_backend_pid())`,
	readOnlyQuery: `select 1 where current_setting('transaction_read_only') <> 'off'`,
	processes:     postgresProcesses,
}

// activityQuery needs no grant. pg_blocking_pids stops the lock manager for a moment, so the query calls it only along
// the chains that start at this node's processes, $own. Behind a pooler those processes are not known, and the same
// number of the user's processes stand in for them.
const activityQuery = `
with recursive locks as (select * from pg_catalog.pg_locks),
waiting as (
	select distinct on (pid) pid, locktype, mode,
		coalesce(relation, (select min(relation) from locks row_lock where row_lock.pid = l.pid and row_lock.locktype = 'tuple')) as relation
	from locks l where not granted
),
chain as (
	select pid, pg_catalog.pg_blocking_pids(pid) as blockers from (
		select pid from waiting join pg_catalog.pg_stat_activity using (pid) where usename = session_user
		order by pid = any($own::int8[]) desc, query_start desc limit cardinality($own::int8[])
	) own
	union
	select pid, pg_catalog.pg_blocking_pids(pid) from (select distinct unnest(blockers) as pid from chain) next join waiting using (pid)
)
select pid::int8, (pid = pg_catalog.pg_backend_pid())::int, coalesce(usename, '')::text, coalesce(application_name, ''),
	coalesce(state, ''), coalesce(wait_event_type, ''), coalesce(wait_event, ''),
	coalesce(extract(epoch from seen - backend_start) * 1e9, -1)::int8, coalesce(extract(epoch from seen - xact_start) * 1e9, -1)::int8,
	coalesce(extract(epoch from seen - query_start) * 1e9, -1)::int8, coalesce(extract(epoch from seen - state_change) * 1e9, -1)::int8,
	coalesce(virtualxid, ''), coalesce(locktype, ''), coalesce(mode, ''), coalesce(relation::regclass::text, ''), array_to_string(blockers, ' ')
from (select *, clock_timestamp() as seen from pg_catalog.pg_stat_activity) activity
left join (select distinct on (pid) pid, virtualxid from locks where granted and virtualxid = virtualtransaction) own_id using (pid)
left join waiting using (pid)
left join (select distinct on (pid) * from (select * from chain limit 256) bounded) blocked using (pid)`

func postgresProcesses(ctx context.Context, query Query, own []*Session) (processes []process, err error) {
	pids := make([]string, len(own))
	for i, session := range own {
		pids[i] = strconv.FormatUint(session.PID, 10)
	}
	sql := strings.ReplaceAll(activityQuery, "$own", "'{"+strings.Join(pids, ",")+"}'")
	err = query.each(ctx, sql, func(r *row) {
		p := process{
			PID: r.id(), IsProbe: r.flag(), User: r.text(), Application: r.text(),
			State: r.text(), WaitType: r.text(), Wait: r.text(),
			Age: r.age(), TransactionAge: r.age(), QueryAge: r.age(), StateAge: r.age(),
			Transaction: r.text(), LockType: r.text(), LockMode: r.text(), Table: r.text(),
		}
		for blocker := range strings.FieldsSeq(r.text()) {
			p.BlockedBy = append(p.BlockedBy, uint64(r.number(blocker)))
		}
		processes = append(processes, p)
	})
	return processes, err
}
