package sqlwatch

import (
	"context"
	"database/sql/driver"

	"github.com/nodehealth/nodehealth/backends/internal/sqlstore"
)

// conn is one of the host's connections. database/sql never calls it, or its statements, rows and
// transaction, on two goroutines at once.
type conn struct {
	base      driver.Conn
	server    *server
	pool      *sqlstore.DBPool
	session   *sqlstore.Session
	gone      chan struct{}
	anonymous bool // it was made before the kind of server was known

	inTx   bool
	reused bool // it has come out of the pool, and has not been called since
	spoilt bool // its latest call was cut off, after which a driver refuses further calls by itself
	// skipped says that the driver returned ErrSkip. The call then goes on, while database/sql prepares the
	// statement, runs it and closes it.
	skipped bool

	openRows  int   // some drivers allow further calls while rows are open
	reading   *rows // the rows whose query is the session's call
	firstRows rows  // saves an allocation for each query
}

func (c *conn) lend() driver.Conn {
	c.session.Lend()
	return c.base
}

func (c *conn) Close() error {
	if c.gone != nil {
		defer close(c.gone)
		c.gone = nil
	}
	c.session.Abandon()
	c.session.Enter()
	return c.base.Close()
}

func (c *conn) Prepare(query string) (driver.Stmt, error) {
	return c.PrepareContext(context.Background(), query)
}

// PrepareContext counts as a call, because parsing a statement waits for the locks on its tables.
func (c *conn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	what := sqlstore.Classify(query)
	prepared, err := call(ctx, c, sqlstore.Statement{Verb: what.Verb, Prepared: true}, func() (driver.Stmt, error) { return prepare(ctx, c.base, query) })
	if err != nil {
		return nil, err
	}
	return newStmt(c, prepared, what), nil
}

func (c *conn) Begin() (driver.Tx, error) { return c.BeginTx(context.Background(), driver.TxOptions{}) }

func (c *conn) BeginTx(ctx context.Context, opts driver.TxOptions) (driver.Tx, error) {
	what := sqlstore.Statement{Verb: "begin", Chore: true, Opens: true, ReadOnly: opts.ReadOnly}
	begun, err := call(ctx, c, what, func() (driver.Tx, error) { return begin(ctx, c.base, opts) })
	if err != nil {
		return nil, err
	}
	return &tx{base: begun, conn: c, ctx: ctx}, nil
}

func (c *conn) Ping(ctx context.Context) error {
	pinger, ok := c.base.(driver.Pinger)
	if !ok {
		return nil
	}
	return c.do(ctx, sqlstore.Statement{Verb: "ping", Chore: true}, func() error { return pinger.Ping(ctx) })
}

func (c *conn) CheckNamedValue(value *driver.NamedValue) error {
	if checker, ok := c.base.(driver.NamedValueChecker); ok {
		return checker.CheckNamedValue(value)
	}
	return driver.ErrSkip
}

// reuse reports whether the pool may hand the connection out again. A connection that was made too early to be
// identified is replaced, or the server could never say what its calls wait for.
func (c *conn) reuse() bool {
	c.reused, c.spoilt = true, false
	if c.skipped {
		c.dropCall()
	}
	return (!c.anonymous || c.server.watch.Dialect.Load() == nil) && c.pool.Reuse(c.session)
}

type tx struct {
	base driver.Tx
	conn *conn
	ctx  context.Context // of its begin
}

func (t *tx) Commit() error   { return t.end("commit", t.base.Commit) }
func (t *tx) Rollback() error { return t.end("rollback", t.base.Rollback) }

func (t *tx) end(verb string, end func() error) error {
	return t.conn.do(t.ctx, sqlstore.Statement{Verb: verb, Chore: true, Closes: true}, end)
}

// stmt is a prepared statement. database/sql never calls the embedded Exec and Query, which take no context.
type stmt struct {
	driver.Stmt
	conn *conn
	what sqlstore.Statement
}

func newStmt(c *conn, base driver.Stmt, what sqlstore.Statement) driver.Stmt {
	s := &stmt{Stmt: base, conn: c, what: what}
	if converter, ok := base.(columnConverter); ok { // that interface cannot answer "not supported", so only these statements have it
		return struct {
			*stmt
			columnConverter
		}{s, converter}
	}
	return s
}

func (s *stmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return call(ctx, s.conn, s.what, func() (driver.Result, error) { return execStmt(ctx, s.Stmt, args) })
}

func (s *stmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.conn.query(ctx, s.what, func() (driver.Rows, error) { return queryStmt(ctx, s.Stmt, args) })
}

// CheckNamedValue falls back on the connection's checker, as database/sql does for a statement that has none.
func (s *stmt) CheckNamedValue(value *driver.NamedValue) error {
	if checker, ok := s.Stmt.(driver.NamedValueChecker); ok {
		return checker.CheckNamedValue(value)
	}
	return s.conn.CheckNamedValue(value)
}

func (s *stmt) Close() error {
	if s.conn.skipped { // its arguments were refused, so it never ran
		s.conn.dropCall()
	}
	s.conn.session.Enter()
	defer s.conn.session.StepOut()
	return s.Stmt.Close()
}
