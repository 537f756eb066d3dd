package sqlwatch

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"net"

	"github.com/nodehealth/nodehealth/backends/internal/sqlstore"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// call runs one method of the driver as a call to the store.
func call[Result any](ctx context.Context, c *conn, what sqlstore.Statement, method func() (Result, error)) (result Result, err error) {
	c.begin(ctx, what)
	err = errPanicked
	defer func() { c.end(ctx, what, err) }()
	return method()
}

// errPanicked stands for the result of a method that did not return, as when the host's Valuer panics.
var errPanicked = errors.New("the driver panicked")

func (c *conn) do(ctx context.Context, what sqlstore.Statement, method func() error) error {
	_, err := call(ctx, c, what, func() (struct{}, error) { return struct{}{}, method() })
	return err
}

// query is [call] for a method that returns rows. The call lasts until those are closed.
func (c *conn) query(ctx context.Context, what sqlstore.Statement, method func() (driver.Rows, error)) (driver.Rows, error) {
	c.begin(ctx, what)
	err := errPanicked
	defer func() {
		if err != nil {
			c.end(ctx, what, err)
		}
	}()
	base, err := method()
	if err != nil {
		return nil, err
	}
	r := &c.firstRows
	if c.openRows > 0 {
		r = new(rows)
	}
	*r = rows{base: base, conn: c, ctx: ctx, what: what}
	c.reading, c.reused, c.skipped = r, false, false
	c.openRows++
	c.session.StepOut()
	return r.withInterfacesOfBase(), nil
}

func (c *conn) begin(ctx context.Context, what sqlstore.Statement) {
	c.reading = nil
	c.session.Enter()
	if !c.skipped {
		c.session.Begin(ctx, what)
	}
}

//nolint:errorlint // database/sql compares ErrSkip so
func (c *conn) end(ctx context.Context, what sqlstore.Statement, err error) {
	c.session.StepOut()
	switch {
	case err == driver.ErrSkip, err == nil && c.skipped && what.Prepared:
		c.skipped = true
		return
	case err == errPanicked:
		c.dropCall()
		return
	}
	result := sqlstore.Result{Err: err, Committed: what.Verb == "commit"}
	if err != nil {
		result.Fault, result.Closed = c.judge(ctx, err)
	}
	c.inTx = (c.inTx || what.Opens && err == nil) && !what.Closes && !result.Closed
	c.reused, c.skipped, c.spoilt = false, false, result.Closed
	if c.inTx || c.server.pooled.Load() { // behind a pooler, the moment tells whose transaction a process has
		c.session.Leave()
	}
	result.InTx = c.inTx
	c.session.End(ctx, result)
}

func (c *conn) dropCall() {
	c.skipped = false
	c.session.Discard()
}

// judge says what a call's error shows, and whether the connection is of no more use.
func (c *conn) judge(ctx context.Context, err error) (fault sqlstore.Fault, broken bool) {
	validator, validates := c.base.(driver.Validator)
	broken = validates && !validator.IsValid()
	if fault, replied := judgeReply(err); replied {
		return fault, broken
	}
	broken = broken || !validates && isCutOff(err) || errors.Is(err, driver.ErrBadConn)
	switch {
	case c.spoilt: // the error only echoes an earlier one, as at the rollback after a cancelled query
		return sqlstore.Fault{Outcome: wiring.Ruined}, true
	case wiring.Over(ctx) && (broken || isCutOff(err)):
		return sqlstore.Fault{Outcome: wiring.Failure, Interrupted: true}, broken
	case c.reused && errors.Is(err, driver.ErrBadConn):
		// The connection died in the pool. database/sql tries again, at last on a new connection, and that call counts.
		return sqlstore.Fault{Outcome: wiring.Ruined}, true
	case c.openRows > 0: // the driver allows no call while the rows of another are open
		return sqlstore.Fault{Outcome: wiring.Ruined}, broken
	case broken, isCutOff(err):
		return sqlstore.Fault{Outcome: wiring.Failure}, broken
	case c.server.familiar.Load(): // the error is neither the server's nor the network's, so it arose in the process
		return sqlstore.Fault{Outcome: wiring.Ruined}, false
	default:
		return sqlstore.Fault{Outcome: wiring.Doubtful}, false
	}
}

// isCutOff reports whether an error is the network's or a context's.
func isCutOff(err error) bool {
	_, ofNetwork := errors.AsType[net.Error](err)
	return ofNetwork || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.Canceled)
}
