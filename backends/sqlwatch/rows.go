package sqlwatch

import (
	"cmp"
	"context"
	"database/sql/driver"
	"io"
	"reflect"

	"github.com/nodehealth/nodehealth/backends/internal/sqlstore"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// rows keep their query under way until they are closed, which database/sql does after the last row or an error.
type rows struct {
	base driver.Rows
	conn *conn
	ctx  context.Context
	what sqlstore.Statement
	err  error // what ended them early
}

// enter takes the query up again, if the host has made another call on the connection since the last row.
func (r *rows) enter() {
	if r.conn.reading == r {
		r.conn.session.Enter()
		return
	}
	r.conn.begin(r.ctx, r.what)
	r.conn.reading = r
}

func (r *rows) leave(err error) error {
	r.conn.session.StepOut()
	if err != nil && err != io.EOF { //nolint:errorlint // database/sql compares it so
		r.err = err
	}
	return err
}

func (r *rows) Columns() []string { return r.base.Columns() }

func (r *rows) Next(dest []driver.Value) error {
	r.enter()
	return r.leave(r.base.Next(dest))
}

func (r *rows) Close() error {
	r.enter()
	err := r.base.Close()
	r.conn.reading = nil
	r.conn.openRows--
	if r.err == nil && err != nil && wiring.Over(r.ctx) {
		r.conn.session.Discard() // the server had answered, and the caller left its rows unread
	}
	r.conn.end(r.ctx, r.what, cmp.Or(r.err, err))
	r.base, r.ctx = nil, nil // an idle connection must not keep a request alive
	return err
}

// The methods below are optional. Where the driver lacks one, the answer is what database/sql would assume.

func (r *rows) HasNextResultSet() bool {
	sets, ok := r.base.(driver.RowsNextResultSet)
	return ok && sets.HasNextResultSet()
}

func (r *rows) NextResultSet() error {
	sets, ok := r.base.(driver.RowsNextResultSet)
	if !ok {
		return io.EOF
	}
	r.enter()
	return r.leave(sets.NextResultSet())
}

func (r *rows) ColumnTypeScanType(index int) reflect.Type {
	if base, ok := r.base.(driver.RowsColumnTypeScanType); ok {
		return base.ColumnTypeScanType(index)
	}
	return reflect.TypeFor[any]()
}

func (r *rows) ColumnTypeDatabaseTypeName(index int) string {
	if base, ok := r.base.(driver.RowsColumnTypeDatabaseTypeName); ok {
		return base.ColumnTypeDatabaseTypeName(index)
	}
	return ""
}

func (r *rows) ColumnTypeLength(index int) (length int64, ok bool) {
	if base, ok := r.base.(driver.RowsColumnTypeLength); ok {
		return base.ColumnTypeLength(index)
	}
	return 0, false
}

func (r *rows) ColumnTypeNullable(index int) (nullable, ok bool) {
	if base, ok := r.base.(driver.RowsColumnTypeNullable); ok {
		return base.ColumnTypeNullable(index)
	}
	return false, false
}

func (r *rows) ColumnTypePrecisionScale(index int) (precision, scale int64, ok bool) {
	if base, ok := r.base.(driver.RowsColumnTypePrecisionScale); ok {
		return base.ColumnTypePrecisionScale(index)
	}
	return 0, 0, false
}
