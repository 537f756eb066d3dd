package sqlwatch

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/nodehealth/nodehealth/backends/internal/sqlstore"
	"github.com/nodehealth/nodehealth/internal/hostcall"
)

// maxAbandoned bounds the goroutines and sockets that a frozen server costs. Past it a probe does not return
// until its driver does, and the runtime then probes less often.
const maxAbandoned = 32

// maxQueued bounds the pings that are left in a pooler's queue.
const maxQueued = 4

// probeConn implements [sqlstore.Conn].
//
// Some drivers do not return when a context ends: lib/pq asks the server to cancel the call, and waits for
// the answer. So each call runs on a goroutine of its own, and can be left behind with its connection.
type probeConn struct {
	server   *server
	dialedAt time.Time
	left     bool // a call was left behind, and will close the connection

	// For the goroutine of the call under way.
	base       driver.Conn
	recognised bool
	pinged     bool
	pid        uint64
}

func (s *server) dialProbe(ctx context.Context, connector driver.Connector) (sqlstore.Conn, error) {
	c := &probeConn{server: s, dialedAt: time.Now()}
	err := c.run(ctx, func() error {
		base, err := connector.Connect(ctx)
		if err == nil {
			c.base = base
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (c *probeConn) run(ctx context.Context, call func() error) error {
	if c.left {
		return driver.ErrBadConn
	}
	ended := make(chan error, 1)
	go hostcall.Contain(call, func(err error) { ended <- err })
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-ended:
		return err
	case c.server.abandoned <- struct{}{}:
	}
	c.left = true
	go func() {
		<-ended
		c.closeBase()
		<-c.server.abandoned
	}()
	return ctx.Err()
}

// use runs a call, and first finds out what kind of server this is. That question is not asked at the dial: a pooler
// lets a client log in and then queues its first statement, and that wait must not look like a dial that hangs.
func (c *probeConn) use(ctx context.Context, call func() error) error {
	return c.run(ctx, func() error {
		if !c.recognised {
			id, err := c.server.recognise(ctx, c.base, c.dialedAt)
			if err != nil {
				return err
			}
			c.recognised, c.pid = true, id.PID
			c.server.endMeeting()
		}
		return call()
	})
}

// Ping uses a query if the driver cannot ping. If the kind of server is unknown too, only a new connection shows that
// the server is there. Then Ping fails on a kept connection, so that the prober dials.
func (c *probeConn) Ping(ctx context.Context) error {
	// A ping has a deadline only when it is expected to queue in a pooler, and lib/pq cannot take it out of that
	// queue again. While earlier pings are still there, another would prove nothing, and would use up maxAbandoned.
	if _, expectsQueue := ctx.Deadline(); expectsQueue && c.server.pooled.Load() && len(c.server.abandoned) >= maxQueued {
		<-ctx.Done()
		return ctx.Err()
	}
	return c.use(ctx, func() error {
		pinger, pings := c.base.(driver.Pinger)
		switch {
		case pings:
			return pinger.Ping(ctx)
		case c.server.watch.Dialect.Load() != nil:
			_, err := queryOn(c.base)(ctx, "select 1")
			return err
		case c.pinged:
			return errors.New("the driver cannot ping")
		}
		c.pinged = true
		return nil
	})
}

func (c *probeConn) Query(ctx context.Context, query string) ([][]string, error) {
	var rows [][]string
	err := c.use(ctx, func() (err error) {
		rows, err = queryOn(c.base)(ctx, query)
		return err
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

func (c *probeConn) PID() uint64 {
	if c.left || c.server.pooled.Load() {
		return 0
	}
	return c.pid
}

func (c *probeConn) Close() {
	if !c.left {
		c.closeBase()
	}
}

func (c *probeConn) closeBase() {
	if c.base != nil {
		_ = c.base.Close() // it only sends a goodbye
	}
}

// queryOn runs our own SQL on a bare connection.
func queryOn(conn driver.Conn) sqlstore.Query {
	return func(ctx context.Context, query string) ([][]string, error) {
		rows, err := queryConn(ctx, conn, query, nil)
		if errors.Is(err, driver.ErrSkip) {
			var prepared driver.Stmt
			prepared, err = prepare(ctx, conn, query)
			if err != nil {
				return nil, err
			}
			defer prepared.Close()
			rows, err = queryStmt(ctx, prepared, nil)
		}
		if err != nil {
			return nil, err
		}
		defer rows.Close()
		return readText(rows)
	}
}

// maxRows is more than a server has connections.
const maxRows = 100_000

func readText(rows driver.Rows) (all [][]string, err error) {
	values := make([]driver.Value, len(rows.Columns()))
	for len(all) < maxRows {
		err := rows.Next(values)
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		if err != nil {
			return nil, err
		}
		row := make([]string, len(values))
		for i, value := range values {
			var text sql.NullString
			_ = text.Scan(value) // every driver.Value has a text
			row[i] = text.String
		}
		all = append(all, row)
	}
	return nil, fmt.Errorf("the server's reply has over %d rows", maxRows)
}
