package sqlstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"
)

// Query runs SQL that has no arguments, and returns its rows as text. NULL is the empty string.
type Query func(ctx context.Context, sql string) ([][]string, error)

// Dialect is how one kind of server is asked about its connections.
type Dialect struct {
	// identityQuery selects the connection's process id, its user, its server, and the process's age in nanoseconds or -1.
	identityQuery string
	// readOnlyQuery selects a row if the connection cannot write.
	readOnlyQuery string
	// processes lists the server's processes. It must find the locks that the sessions in own wait for.
	processes func(ctx context.Context, query Query, own []*Session) ([]process, error)
}

// Identity finds a connection among the server's processes. It is zero where that is not possible.
type Identity struct {
	PID  uint64
	User string
	// Server tells apart two servers that use the same id. It is empty where the age of the process does so.
	Server string
}

// Identify asks a connection which of the server's processes it has, for a driver that does not say.
// A process that is older than its connection belongs to a pooler, and may serve another client next.
func (d *Dialect) Identify(ctx context.Context, query Query, dialedAt time.Time) (id Identity, pooled bool, err error) {
	var age time.Duration
	err = query.each(ctx, d.identityQuery, func(r *row) { id, age = Identity{PID: r.id(), User: r.text(), Server: r.text()}, r.age() })
	return id, age > time.Since(dialedAt), err
}

// process is a connection as the server sees it, in the words of PostgreSQL's pg_stat_activity.
type process struct {
	PID               uint64
	IsProbe           bool
	User, Application string
	Server            string
	State             string // "active", or one that starts with "idle"; empty where the server hides it
	WaitType, Wait    string
	// An age is negative if the server hides it, or if it does not apply.
	Age, TransactionAge, QueryAge, StateAge time.Duration

	Transaction               string // an id that changes with each transaction
	LockType, LockMode, Table string // of the lock that it waits for
	BlockedBy                 []uint64
	BlockersHidden            bool // it may wait for a process that BlockedBy leaves out
}

// row reads the columns of a row from left to right, and keeps the first error.
type row struct {
	columns []string
	err     error
}

// each runs a query, and calls read for each row.
func (query Query) each(ctx context.Context, sql string, read func(*row)) error {
	rows, err := query(ctx, sql)
	if err != nil {
		return err
	}
	return eachRow(rows, read)
}

func eachRow(rows [][]string, read func(*row)) error {
	for _, columns := range rows {
		r := row{columns: columns}
		read(&r)
		if r.err != nil {
			return fmt.Errorf("read the server's reply: %w", r.err)
		}
	}
	return nil
}

func (r *row) text() string {
	if len(r.columns) == 0 {
		r.err = errTooFewColumns
		return ""
	}
	column := r.columns[0]
	r.columns = r.columns[1:]
	return column
}

func (r *row) number(column string) int64 {
	n, err := strconv.ParseInt(column, 10, 64)
	r.err = cmp.Or(r.err, err)
	return n
}

func (r *row) id() uint64         { return uint64(r.number(r.text())) }
func (r *row) flag() bool         { return r.number(r.text()) != 0 }
func (r *row) age() time.Duration { return time.Duration(r.number(r.text())) }

var errTooFewColumns = errors.New("a row has too few columns")
