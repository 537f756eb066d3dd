package sqlwatch

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
)

// These functions call a driver's method that takes a context. For a driver without that method, they do what
// database/sql would do, with the same errors. database/sql cannot do so itself, because the wrappers always have the
// method.

func prepare(ctx context.Context, conn driver.Conn, query string) (driver.Stmt, error) {
	if modern, ok := conn.(driver.ConnPrepareContext); ok {
		return modern.PrepareContext(ctx, query)
	}
	prepared, err := conn.Prepare(query)
	if err == nil && ctx.Err() != nil {
		prepared.Close()
		return nil, ctx.Err()
	}
	return prepared, err
}

func begin(ctx context.Context, conn driver.Conn, opts driver.TxOptions) (driver.Tx, error) {
	modern, ok := conn.(driver.ConnBeginTx)
	switch {
	case ok:
		return modern.BeginTx(ctx, opts)
	case sql.IsolationLevel(opts.Isolation) != sql.LevelDefault:
		return nil, errors.New("sql: driver does not support non-default isolation level")
	case opts.ReadOnly:
		return nil, errors.New("sql: driver does not support read-only transactions")
	}
	begun, err := conn.Begin() //nolint:staticcheck // it is all that the driver has
	if err == nil && ctx.Err() != nil {
		_ = begun.Rollback() // the caller gets the context's error
		return nil, ctx.Err()
	}
	return begun, err
}

// These are the deprecated interfaces of package driver.
type (
	oldExecer interface {
		Exec(string, []driver.Value) (driver.Result, error)
	}
	oldQueryer interface {
		Query(string, []driver.Value) (driver.Rows, error)
	}
	oldStmt interface {
		Exec([]driver.Value) (driver.Result, error)
		Query([]driver.Value) (driver.Rows, error)
	}
	columnConverter interface {
		ColumnConverter(int) driver.ValueConverter
	}
)

func execConn(ctx context.Context, conn driver.Conn, query string, args []driver.NamedValue) (driver.Result, error) {
	switch conn := conn.(type) {
	case driver.ExecerContext:
		return conn.ExecContext(ctx, query, args)
	case oldExecer:
		return withValues(ctx, args, func(values []driver.Value) (driver.Result, error) { return conn.Exec(query, values) })
	default:
		return nil, driver.ErrSkip
	}
}

func queryConn(ctx context.Context, conn driver.Conn, query string, args []driver.NamedValue) (driver.Rows, error) {
	switch conn := conn.(type) {
	case driver.QueryerContext:
		return conn.QueryContext(ctx, query, args)
	case oldQueryer:
		return withValues(ctx, args, func(values []driver.Value) (driver.Rows, error) { return conn.Query(query, values) })
	default:
		return nil, driver.ErrSkip
	}
}

func execStmt(ctx context.Context, prepared oldStmt, args []driver.NamedValue) (driver.Result, error) {
	if modern, ok := prepared.(driver.StmtExecContext); ok {
		return modern.ExecContext(ctx, args)
	}
	return withValues(ctx, args, prepared.Exec)
}

func queryStmt(ctx context.Context, prepared oldStmt, args []driver.NamedValue) (driver.Rows, error) {
	if modern, ok := prepared.(driver.StmtQueryContext); ok {
		return modern.QueryContext(ctx, args)
	}
	return withValues(ctx, args, prepared.Query)
}

func withValues[Result any](ctx context.Context, args []driver.NamedValue, call func([]driver.Value) (Result, error)) (none Result, err error) {
	values := make([]driver.Value, len(args))
	for i, arg := range args {
		if arg.Name != "" {
			return none, errors.New("sql: driver does not support the use of Named Parameters")
		}
		values[i] = arg.Value
	}
	if err := ctx.Err(); err != nil {
		return none, err
	}
	return call(values)
}
