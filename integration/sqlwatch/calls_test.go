//go:build unix

package sqlwatch_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
	"github.com/stretchr/testify/require"
	gormmysql "gorm.io/driver/mysql"
	gormpostgres "gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/nodehealth/nodehealth/backends/sqlwatch"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

var (
	answer  = messages.CallCounts{Succeeded: 1}
	failure = messages.CallCounts{Failed: 1}
	doubt   = messages.CallCounts{Doubtful: 1}
	nothing = messages.CallCounts{Cancelled: 1}
)

// outcomes has an error of each kind from each real server.
func outcomes() map[string]play {
	plays := map[string]play{}
	for name, c := range map[string]struct {
		engines, setUp, statement string
		want                      messages.CallCounts
	}{
		"a conflict":                {onAll, "", "insert into events values (0, 0)", answer},
		"a missing table":           {onAll, "", "select * from absent", doubt},
		"a missing column":          {onAll, "", "update events set absent = 1", doubt},
		"bad SQL":                   {onServers, "", "selec", answer},
		"bad data":                  {onServers, "", "insert into events values ('one', 0)", answer},
		"a missing privilege":       {onPostgres, "", "select * from pg_authid", failure},
		"a missing grant":           {"mysql", "", "select * from mysql.user", failure},
		"the caller's own signal":   {"mysql", "", "signal sqlstate '45000'", answer},
		"a full disk":               {onPostgres, "", "do $$ begin raise sqlstate '53100'; end $$", failure},
		"lock_timeout":              {onPostgres, "begin;lock table $.events", "set lock_timeout = 1; select * from events", failure},
		"NOWAIT":                    {onPostgres, "begin;update $.events set n = 1", "select * from events for update nowait", doubt},
		"a database that is locked": {"sqlite", "begin exclusive", update, failure},
		"a read-only file":          {"sqlite", "", "pragma query_only = on; " + update, failure},
	} {
		plays[name] = play{c.engines, func(r rig) {
			db := r.open(1)
			if c.setUp != "" {
				r.hold(r.T, strings.Split(c.setUp, ";")...)
			}
			require.Error(r.T, second(db.Exec(c.statement)))
			r.AwaitCalls(path, c.want)
		}}
	}
	plays["too few arguments"] = play{"pq pgx sqlite", func(r rig) {
		require.Error(r.T, second(r.open(1).Exec("update events set n = $1 where id = $2", 1)))
		r.AwaitCalls(path, nothing)
	}}
	plays["a write in the caller's own read-only transaction"] = play{onServers, func(r rig) {
		tx, err := r.open(1).BeginTx(r.Context(), &sql.TxOptions{ReadOnly: true})
		require.NoError(r.T, err)
		require.Error(r.T, second(tx.Exec(update)))
		require.NoError(r.T, tx.Rollback())
		r.AwaitCalls(path, nothing)
	}}
	plays["a deadline counts once, and not again at the rollback"] = play{onServers, func(r rig) {
		tx, err := r.open(1).Begin()
		require.NoError(r.T, err)
		ctx, cancel := context.WithTimeout(r.Context(), 500*time.Millisecond)
		defer cancel()
		require.Error(r.T, second(tx.ExecContext(ctx, r.sleep(60))))
		require.Error(r.T, tx.Rollback())
		r.AwaitCalls(path, messages.CallCounts{Failed: 1, Cancelled: 1})
	}}
	plays["bookkeeping counts as nothing, and a commit of work as a success"] = play{onAll, func(r rig) {
		db := r.open(1)
		require.NoError(r.T, db.Ping())
		require.NoError(r.T, readThenWrite(db)(r.Context()))
		r.AwaitCalls(path, messages.CallCounts{Succeeded: 3})
	}}
	return plays
}

type event struct{ ID, N int }

var fidelity = map[string]play{
	"arguments, columns and errors are as they are unwatched": {onAll, func(r rig) {
		bare, watched := openBare(r.T, r.driver, r.dsn), r.open(1)
		require.IsType(r.T, bare.Driver(), watched.Driver())
		echo := r.pick("select $1::text", "select concat(?)", "select ?")
		for _, arg := range []any{nil, "a", []byte("a"), uint64(math.MaxUint64), []int{1, 2}, pq.Array([]string{"a"}), struct{}{}, sql.Named("a", "b"), sql.NullString{}} {
			require.Equal(r.T, seen(bare, echo, arg), seen(watched, echo, arg))
		}
		for _, query := range []string{"select id, n from events", "select * from absent", "select 1; select 2", "select cast(1.5 as decimal(4, 2)), cast('a' as char(9))"} {
			require.Equal(r.T, seen(bare, query), seen(watched, query))
		}
		if r.driver == "pgx" { // from Go 1.27 on it scans arrays itself
			var plain, through []int
			require.Equal(r.T, fmt.Sprint(bare.QueryRow("select array[1]").Scan(&plain)), fmt.Sprint(watched.QueryRow("select array[1]").Scan(&through)))
			require.Equal(r.T, plain, through)
		}
	}},
	"COPY": {"pq", func(r rig) {
		tx, err := r.open(1).Begin()
		require.NoError(r.T, err)
		copying, err := tx.Prepare("copy events (id, n) from stdin")
		require.NoError(r.T, err)
		require.NoError(r.T, errors.Join(second(copying.Exec(1, 1)), second(copying.Exec(2, 2)), second(copying.Exec()), copying.Close(), tx.Commit()))
		require.NoError(r.T, r.admin.QueryRow("select 1 from "+r.user+".events where id = 2").Scan(new(int)))
	}},
	"a write for each row, while the rows are open": {"sqlite", func(r rig) {
		tx, err := r.open(1).Begin()
		require.NoError(r.T, err)
		rows, err := tx.Query("select 1 union select 2")
		require.NoError(r.T, err)
		for rows.Next() {
			require.NoError(r.T, second(tx.Exec(update)))
		}
		require.NoError(r.T, errors.Join(rows.Err(), tx.Commit()))
		r.AwaitCalls(path, messages.CallCounts{Succeeded: 4})
	}},
	"the driver's own connection": {"pgx", func(r rig) {
		conn, err := r.open(1).Conn(r.Context())
		require.NoError(r.T, err)
		defer conn.Close()
		require.NoError(r.T, conn.Raw(func(raw any) error { return sqlwatch.Unwrap(raw).(*stdlib.Conn).Conn().Ping(r.Context()) }))
	}},
	"sqlx": {onAll, func(r rig) {
		db := sqlx.NewDb(r.open(1), r.driver)
		require.NoError(r.T, second(db.NamedExec("insert into events values (:id, :n)", event{1, 7})))
		var events []event
		require.NoError(r.T, db.Select(&events, db.Rebind("select * from events where n = ?"), 7))
		require.Equal(r.T, []event{{1, 7}}, events)
		r.AwaitCalls(path, messages.CallCounts{Succeeded: 2})
	}},
	"gorm": {onServers, func(r rig) {
		watched := r.open(2)
		dialector := gormpostgres.New(gormpostgres.Config{Conn: watched})
		if r.driver == "mysql" {
			dialector = gormmysql.New(gormmysql.Config{Conn: watched})
		}
		db, err := gorm.Open(dialector, &gorm.Config{TranslateError: true, PrepareStmt: true, Logger: logger.Discard})
		require.NoError(r.T, err)
		type order struct{ ID, Cents int }
		require.NoError(r.T, db.AutoMigrate(&order{}))
		placed := order{Cents: 1250}
		require.NoError(r.T, db.Create(&placed).Error)
		require.ErrorIs(r.T, db.Create(&placed).Error, gorm.ErrDuplicatedKey)
		var found order
		require.NoError(r.T, db.First(&found, placed.ID).Error)
		require.Equal(r.T, placed, found)
		r.Await(path, messages.Up, "")
	}},
}

// seen returns all that a host can see of a query.
func seen(db *sql.DB, query string, args ...any) (lines []string) {
	rows, err := db.Query(query, args...)
	if err != nil {
		return []string{fmt.Sprintf("%T %[1]v", err)}
	}
	defer rows.Close()
	for more := true; more; more = rows.NextResultSet() {
		types, _ := rows.ColumnTypes()
		values := make([]any, len(types))
		for i, column := range types {
			values[i], lines = new(any), append(lines, fmt.Sprintf("%+v %v", *column, column.ScanType()))
		}
		for rows.Next() {
			lines = append(lines, fmt.Sprint(rows.Scan(values...)), fmt.Sprintf("%#v", *values[0].(*any)))
		}
	}
	return append(lines, fmt.Sprint(rows.Err()))
}

func TestABadConnectionStringIsRefusedAtOnceWithoutItsPassword(t *testing.T) {
	node := drill.NewNode(t)
	forPostgres := []string{
		"postgres://app:hunter2@127.0.0.1:port/x", "postgres://app:hunter2@127.0.0.1:1/x?sslmode=maybe", "postgres://app:hunter2%zz@127.0.0.1:1/x",
		"host=127.0.0.1 port=1 password='hunter2", "host=127.0.0.1 port=one password=hunter2", "app:hunter2@127.0.0.1:1/x",
	}
	for driver, bad := range map[string][]string{
		"postgres": forPostgres,
		"pgx":      forPostgres,
		"mysql":    {"app:hunter2@tcp(127.0.0.1:1)", "app:hunter2@tcp(127.0.0.1:1/x", "app:hunter2@tcp(127.0.0.1:1)/x?timeout=soon", "app:hunter2"},
		"sqlite3":  {"file::memory:?_busy_timeout=soon&_auth_pass=hunter2"},
	} {
		for _, dsn := range bad {
			_, err := sqlwatch.Open(node.NodeHealth, "events", driver, dsn)
			require.ErrorContains(t, err, `sqlwatch "events": connection string`, "%s %s", driver, dsn)
			require.NotContains(t, err.Error(), "hunter2")
		}
	}
	require.Nil(t, node.Report(t).Find(path))
}

func TestOpenNeedsNoServer(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer silent.Close()
	addr := silent.Addr().String()
	keywords := "host=127.0.0.1 port=" + addr[strings.LastIndex(addr, ":")+1:]
	forPostgres := []string{"postgres://app@" + addr + "/x", "postgres://app@" + addr + "/x?datestyle=ISO,%20MDY", keywords, keywords + " dbname=", keywords + " datestyle='ISO, MDY'"}
	for driver, good := range map[string][]string{
		"postgres": forPostgres,
		"pgx":      forPostgres,
		"mysql":    {"app@tcp(" + addr + ")/x"},
		"sqlite3":  {t.TempDir() + "/absent/events.db"},
	} {
		for _, dsn := range good {
			node := drill.NewNode(t)
			database{driver: driver, dsn: dsn}.watch(t, node, "events", 1)
			node.Await(path, messages.Down, messages.ReasonNeverConnected)
		}
	}
}
