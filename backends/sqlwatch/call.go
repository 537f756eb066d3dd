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
	c.reading = &rows{base: base, conn: c, ctx: ctx, what: what}
	c.openRows++
	c.reused = false
	c.session.StepOut()
	return c.reading.withInterfacesOfBase(), nil
}

func (c *conn) begin(ctx context.Context, what sqlstore.Statement) {
	c.reading = nil
	c.session.Enter()
	c.session.Begin(ctx, what)
}

func (c *conn) end(ctx context.Context, what sqlstore.Statement, err error) {
	if err == driver.ErrSkip || err == errPanicked { //nolint:errorlint // database/sql compares them so
		c.session.StepOut()
		c.session.Discard()
		return
	}
	c.session.Leave()
	result := sqlstore.Result{Err: err, Committed: what.Verb == "commit"}
	if err != nil {
		result.Fault, result.Closed = c.judge(ctx, err)
	}
	c.inTx = (c.inTx || what.Opens && err == nil) && !what.Closes && !result.Closed
	c.reused, c.spoilt = false, result.Closed
	result.InTx = c.inTx
	c.session.End(ctx, result)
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
	case c.server.familiar.Load(): // it is neither the server's nor the network's, so it arose in the process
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
