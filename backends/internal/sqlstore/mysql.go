package sqlstore

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
)

// MySQL is the dialect of MySQL and MariaDB.
var MySQL = &Dialect{
	identityQuery: `select connection_id(), left(user(), char_length(user()) - locate('@', reverse(user()))), ` + serverName + `, -1`,
	readOnlyQuery: `show variables where variable_name in ('read_only', 'innodb_read_only', 'tx_read_only', 'transaction_read_only') and value <> 'OFF'`,
	processes:     mysqlProcesses,
}

const serverName = `concat_ws(' ', @@hostname, @@port, @@server_id)`

// processListQuery needs no grant. Without the privilege PROCESS it lists only the user's own connections.
const processListQuery = `select id, id = connection_id(), user, ` + serverName + `, command, state, coalesce(time, 0) * 1000000000 from information_schema.processlist`

// blockerQueries each select a waiting connection, a connection in its way, the kind of lock, and the table.
// No server answers them all: each needs a version, a grant or a setting.
var blockerQueries = []string{
	// The row locks of MariaDB and MySQL 5.7, with the privilege PROCESS.
	`select waiter.trx_mysql_thread_id, holder.trx_mysql_thread_id, 'tuple', replace(wanted.lock_table, char(96 using ascii), '')
	from information_schema.innodb_lock_waits waits
	join information_schema.innodb_trx waiter on waiter.trx_id = waits.requesting_trx_id
	join information_schema.innodb_trx holder on holder.trx_id = waits.blocking_trx_id
	left join information_schema.innodb_locks wanted on wanted.lock_id = waits.requested_lock_id
	limit 4096`,

	// The row locks of MySQL 8 and later, with SELECT on performance_schema. The table's name is in
	// data_locks, which has a row for every locked row and is too costly to read.
	`select waiter.processlist_id, coalesce(holder.processlist_id, 0), 'tuple', ''
	from performance_schema.data_lock_waits waits
	join performance_schema.threads waiter on waiter.thread_id = waits.requesting_thread_id
	left join performance_schema.threads holder on holder.thread_id = waits.blocking_thread_id
	where waiter.processlist_id is not null limit 4096`,

	// Table locks and GET_LOCK, where performance_schema is on, with SELECT on it. Every holder counts, even
	// one whose lock is compatible: the waiter may be queued behind a third connection that waits for it.
	`select waiter.processlist_id, coalesce(holder.processlist_id, 0), if(wanted.object_type = 'USER LEVEL LOCK', 'advisory', 'relation'),
		if(wanted.object_type = 'TABLE', concat(wanted.object_schema, '.', wanted.object_name), '')
	from performance_schema.metadata_locks wanted
	join performance_schema.metadata_locks held on held.lock_status = 'GRANTED' and held.owner_thread_id <> wanted.owner_thread_id
		and held.object_type = wanted.object_type and held.object_schema <=> wanted.object_schema and held.object_name <=> wanted.object_name
	join performance_schema.threads waiter on waiter.thread_id = wanted.owner_thread_id
	left join performance_schema.threads holder on holder.thread_id = held.owner_thread_id
	where wanted.lock_status = 'PENDING' and waiter.processlist_id is not null limit 4096`,
}

func mysqlProcesses(ctx context.Context, query Query, _ []*Session) (processes []process, err error) {
	if err := query.each(ctx, processListQuery, func(r *row) { processes = append(processes, mysqlProcess(r)) }); err != nil {
		return nil, err
	}
	for _, blockerQuery := range blockerQueries {
		rows, err := query(ctx, blockerQuery)
		if err != nil {
			continue // the blockers stay hidden
		}
		if err := eachRow(rows, func(r *row) { addBlocker(processes, r) }); err != nil {
			return nil, err
		}
	}
	return processes, ctx.Err()
}

func mysqlProcess(r *row) process {
	p := process{PID: r.id(), IsProbe: r.flag(), User: r.text(), Server: r.text(), Age: -1, TransactionAge: -1}
	command, state, age := r.text(), r.text(), r.age()
	p.QueryAge, p.StateAge = age, age+time.Second // the server rounds down to seconds
	if command == "Sleep" {
		p.State = "idle"
		return p
	}
	// A wait for a row looks like any running statement. InnoDB's list of waits does not settle it either:
	// that list is a cache, which is not refreshed while other clients keep reading it.
	p.State, p.BlockersHidden = "active", true
	switch {
	case state == "User lock":
		p.LockType = "advisory"
	case strings.HasPrefix(state, "Waiting for table") && strings.HasSuffix(state, "lock"):
		p.LockType = "relation"
	case strings.HasPrefix(state, "Waiting for ") && strings.HasSuffix(state, " lock"):
		p.LockType = strings.TrimSuffix(strings.TrimPrefix(state, "Waiting for "), " lock")
	case slices.Contains([]string{"Writing to net", "Reading from net", "Sending to client", "Receiving from client"}, state):
		p.WaitType = "Client"
	}
	return p
}

func addBlocker(processes []process, r *row) {
	waiter, blocker, lockType, table := r.id(), r.id(), r.text(), r.text()
	i := slices.IndexFunc(processes, func(p process) bool { return p.PID == waiter && p.State == "active" })
	if i < 0 {
		return
	}
	p := &processes[i]
	p.LockType = cmp.Or(p.LockType, lockType)
	if (p.LockType == "tuple") == (lockType == "tuple") { // or else the cache has a wait that is over
		p.Table, p.BlockedBy, p.BlockersHidden = table, append(p.BlockedBy, blocker), false
	}
}
