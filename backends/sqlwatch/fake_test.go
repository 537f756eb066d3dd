package sqlwatch_test

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
)

// fake is a connector whose connections log what the driver is asked to do. The SQL "fail" returns its error.
type fake struct {
	shape func(*oldConn) driver.Conn // adds optional interfaces, unless it is nil
	err   error

	mu     sync.Mutex
	log    []string
	closed bool
}

func (f *fake) note(format string, args ...any) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.log = append(f.log, fmt.Sprintf(format, args...))
}

// calls leaves out the closing of connections, which database/sql does on goroutines of its own.
func (f *fake) calls() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.log), func(line string) bool { return line == "close" })
}

func (f *fake) count(line string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(f.log), func(other string) bool { return other != line }))
}

func (f *fake) Connect(context.Context) (driver.Conn, error) {
	f.note("connect")
	if f.shape == nil {
		return &oldConn{f}, nil
	}
	return f.shape(&oldConn{f}), nil
}

func (f *fake) Driver() driver.Driver            { return f }
func (f *fake) Open(string) (driver.Conn, error) { return f.Connect(context.Background()) }

func (f *fake) Close() error {
	f.closed = true
	return nil
}

// oldConn has only the methods that every driver must have.
type oldConn struct{ *fake }

func (c *oldConn) Prepare(query string) (driver.Stmt, error) {
	c.note("prepare %s", query)
	if strings.HasPrefix(query, "convert") {
		return convertingStmt{oldStmt{c.fake, query}}, nil
	}
	return oldStmt{c.fake, query}, nil
}

func (c *oldConn) Begin() (driver.Tx, error) { c.note("begin"); return c, nil }
func (c *oldConn) Commit() error             { c.note("commit"); return nil }
func (c *oldConn) Rollback() error           { c.note("rollback"); return nil }
func (c *oldConn) Close() error              { c.note("close"); return nil }

type oldStmt struct {
	*fake
	query string
}

func (s oldStmt) Close() error  { return nil }
func (s oldStmt) NumInput() int { return -1 }

func (s oldStmt) Exec(args []driver.Value) (driver.Result, error) {
	s.note("exec %s %#v", s.query, args)
	switch s.query {
	case "fail":
		return nil, s.err
	case "panic":
		panic("a bug in the driver")
	}
	return driver.RowsAffected(7), nil
}

func (s oldStmt) Query(args []driver.Value) (driver.Rows, error) {
	s.note("query %s %#v", s.query, args)
	rows := &oldRows{left: 2, end: io.EOF}
	if s.query == "fail" {
		rows.end = s.err
	}
	return rows, nil
}

type oldRows struct {
	left int
	end  error
}

func (*oldRows) Columns() []string { return []string{"n"} }
func (*oldRows) Close() error      { return nil }

func (r *oldRows) Next(dest []driver.Value) error {
	if r.left == 0 {
		return r.end
	}
	dest[0] = int64(r.left)
	r.left--
	return nil
}

// convertingStmt takes any argument, which a connection's own Exec would refuse.
type convertingStmt struct{ oldStmt }

func (s convertingStmt) ColumnConverter(int) driver.ValueConverter { return s }
func (convertingStmt) ConvertValue(v any) (driver.Value, error)    { return fmt.Sprint("column ", v), nil }

// These each add one optional interface to a connection.
type (
	execs     struct{ c *oldConn }
	queries   struct{ c *oldConn }
	resets    struct{ c *oldConn }
	validates struct{ c *oldConn }
	checks    struct{}
)

func (e execs) Exec(query string, args []driver.Value) (driver.Result, error) {
	return oldStmt{e.c.fake, query}.Exec(args)
}

func (q queries) QueryContext(_ context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if len(args) > 0 {
		return nil, driver.ErrSkip
	}
	return oldStmt{q.c.fake, query}.Query(nil)
}

func (r resets) ResetSession(context.Context) error { r.c.note("reset"); return nil }
func (validates) IsValid() bool                     { return true }

func (checks) CheckNamedValue(value *driver.NamedValue) error {
	switch value.Value.(type) {
	case []int:
		return nil
	case bool:
		return driver.ErrRemoveArgument
	case float64:
		return errors.New("no floats")
	}
	return driver.ErrSkip
}

var shapes = map[string]func(*oldConn) driver.Conn{
	"none": nil,
	"execs": func(c *oldConn) driver.Conn {
		return struct {
			*oldConn
			execs
		}{c, execs{c}}
	},
	"queries, checks": func(c *oldConn) driver.Conn {
		return struct {
			*oldConn
			queries
			checks
		}{c, queries{c}, checks{}}
	},
	"validates": func(c *oldConn) driver.Conn {
		return struct {
			*oldConn
			validates
		}{c, validates{c}}
	},
	"resets, validates": func(c *oldConn) driver.Conn {
		return struct {
			*oldConn
			resets
			validates
		}{c, resets{c}, validates{c}}
	},
	"execs, queries, resets": func(c *oldConn) driver.Conn {
		return struct {
			*oldConn
			execs
			queries
			resets
		}{c, execs{c}, queries{c}, resets{c}}
	},
	"execs, queries, validates, checks": func(c *oldConn) driver.Conn {
		return struct {
			*oldConn
			execs
			queries
			validates
			checks
		}{c, execs{c}, queries{c}, validates{c}, checks{}}
	},
	"execs, queries, resets, validates, checks": func(c *oldConn) driver.Conn {
		return struct {
			*oldConn
			execs
			queries
			resets
			validates
			checks
		}{c, execs{c}, queries{c}, resets{c}, validates{c}, checks{}}
	},
}
