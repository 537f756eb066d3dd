package sqlwatch

import (
	"context"
	"database/sql/driver"

	"github.com/nodehealth/nodehealth/backends/internal/sqlstore"
)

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
