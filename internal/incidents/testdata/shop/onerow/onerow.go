// Package onerow is a SQL driver with no server. It answers every query with one row, which holds the number 1.
package onerow

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
)

// Connector is both the driver and its connector.
type Connector struct{}

func (Connector) Connect(context.Context) (driver.Conn, error) { return conn{}, nil }
func (Connector) Open(string) (driver.Conn, error)             { return conn{}, nil }
func (c Connector) Driver() driver.Driver                      { return c }

type conn struct{}

func (conn) Prepare(string) (driver.Stmt, error) { return nil, errors.ErrUnsupported }
func (conn) Begin() (driver.Tx, error)           { return nil, errors.ErrUnsupported }
func (conn) Ping(context.Context) error          { return nil }
func (conn) Close() error                        { return nil }

func (conn) QueryContext(context.Context, string, []driver.NamedValue) (driver.Rows, error) {
	return new(rows), nil
}

type rows struct{ read bool }

func (*rows) Columns() []string { return []string{"one"} }
func (*rows) Close() error      { return nil }

func (r *rows) Next(values []driver.Value) error {
	if r.read {
		return io.EOF
	}
	r.read, values[0] = true, int64(1)
	return nil
}
