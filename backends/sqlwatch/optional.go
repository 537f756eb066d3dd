package sqlwatch

import (
	"context"
	"database/sql/driver"

	"github.com/nodehealth/nodehealth/backends/internal/sqlstore"
)

// withInterfacesOfBase returns the connection with the optional methods whose mere presence changes what
// database/sql does. For any other method that the driver lacks, conn gives the answer that means "not supported".
//
//   - With an Exec or a Query, arguments are converted by the connection's rules before a statement's.
//   - With both ResetSession and IsValid, a connection is kept when its transaction's context ends.
//
// The pool is watched through ResetSession. So ResetSession is added to a driver that lacks it, unless the driver has
// IsValid. Then IsValid does the watching.
func (c *conn) withInterfacesOfBase() driver.Conn {
	execs := is[driver.ExecerContext](c.base) || is[oldExecer](c.base)
	queries := is[driver.QueryerContext](c.base) || is[oldQueryer](c.base)
	validates := is[driver.Validator](c.base)
	resets := is[driver.SessionResetter](c.base) || !validates

	e, q, r, v := execer{c}, queryer{c}, resetter{c}, validator{c}
	switch (shape{execs, queries, resets, validates}) {
	case shape{execs: true, queries: true, resets: true, validates: true}:
		return struct {
			resetValidator
			execer
			queryer
		}{resetValidator{r}, e, q}
	case shape{execs: true, resets: true, validates: true}:
		return struct {
			resetValidator
			execer
		}{resetValidator{r}, e}
	case shape{queries: true, resets: true, validates: true}:
		return struct {
			resetValidator
			queryer
		}{resetValidator{r}, q}
	case shape{resets: true, validates: true}:
		return resetValidator{r}
	case shape{execs: true, queries: true, resets: true}:
		return struct {
			resetter
			execer
			queryer
		}{r, e, q}
	case shape{execs: true, resets: true}:
		return struct {
			resetter
			execer
		}{r, e}
	case shape{queries: true, resets: true}:
		return struct {
			resetter
			queryer
		}{r, q}
	case shape{resets: true}:
		return r
	case shape{execs: true, queries: true, validates: true}:
		return struct {
			validator
			execer
			queryer
		}{v, e, q}
	case shape{execs: true, validates: true}:
		return struct {
			validator
			execer
		}{v, e}
	case shape{queries: true, validates: true}:
		return struct {
			validator
			queryer
		}{v, q}
	default:
		return v
	}
}

type shape struct{ execs, queries, resets, validates bool }

func is[Interface any](value any) bool {
	_, ok := value.(Interface)
	return ok
}

// Each of these is a connection with ResetSession, IsValid or both.
type (
	resetter       struct{ *conn }
	validator      struct{ *conn }
	resetValidator struct{ resetter }
)

// These each add one method to a connection.
type (
	execer  struct{ c *conn }
	queryer struct{ c *conn }
)

func (e execer) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	return call(ctx, e.c, sqlstore.Classify(query), func() (driver.Result, error) { return execConn(ctx, e.c.base, query, args) })
}

func (q queryer) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	return q.c.query(ctx, sqlstore.Classify(query), func() (driver.Rows, error) { return queryConn(ctx, q.c.base, query, args) })
}

func (r resetter) ResetSession(ctx context.Context) error {
	if !r.reuse() {
		return driver.ErrBadConn
	}
	r.session.Enter()
	defer r.session.StepOut()
	if base, ok := r.base.(driver.SessionResetter); ok {
		return base.ResetSession(ctx)
	}
	return nil
}

func (v validator) IsValid() bool      { return v.base.(driver.Validator).IsValid() && v.reuse() }
func (v resetValidator) IsValid() bool { return v.base.(driver.Validator).IsValid() }
