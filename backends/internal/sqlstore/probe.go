package sqlstore

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/nodehealth/nodehealth/backends/internal/probe"
)

// Conn is the probe's connection, through any driver.
type Conn interface {
	probe.Conn
	// Query is a [Query] that returns soon after its context ends.
	Query(ctx context.Context, sql string) ([][]string, error)
	// PID returns the process id that the connection was told. Behind a pooler it is not the real one.
	PID() uint64
}

const (
	// queuedAfter is how long a ping must take, straight after a login, to count as queued in a pooler.
	queuedAfter = 100 * time.Millisecond
	// skew allows for two replies being read in another order than they were sent.
	skew = 20 * time.Millisecond

	mendTimeout = 10 * time.Second
)

type probeConn struct {
	Conn
	watch  *Watch
	used   bool
	queued bool          // its ping was given up, so the connection is of no more use
	login  time.Duration // how long the login took
}

func (w *Watch) dialProbe(ctx context.Context) (probe.Conn, error) {
	began := now()
	conn, err := w.connect(ctx)
	if err != nil {
		w.starved.Store(false)
		return nil, err
	}
	return &probeConn{Conn: conn, watch: w, login: now() - began}, nil
}

// Ping also passes if this node's own leak is what keeps the ping from the server. See [Watch.starver].
func (c *probeConn) Ping(ctx context.Context) error {
	w, began, fresh := c.watch, now(), !c.used
	c.used = true
	if c.queued {
		return errQueued
	}
	if _, starving := w.starver(); fresh && starving && w.mayQueue() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, max(queuedAfter, c.login), errQueued)
		defer cancel()
	}
	err := c.Conn.Ping(ctx)
	switch {
	case err != nil && errors.Is(context.Cause(ctx), errQueued):
		c.queued = true
		w.starved.Store(true)
		return nil
	case err == nil || ctx.Err() == nil: // a refusal too shows that the ping was not just queued
		w.starved.Store(false)
		w.noteAnswer(int64(began))
	}
	return err
}

var errQueued = errors.New("the probe's ping was left in a pooler's queue")

// starver finds a transaction of this node's that may have taken a pooler's last connection to the server.
//
// A pooler with no connection left lets the probe log in, and queues its ping. It does the same when the server is
// frozen. The timing tells the two apart. With a leak, all answers stop at the very moment at which a transaction is
// left open. In an outage, a transaction was either left long before, or goes on to a statement that hangs.
func (w *Watch) starver() (last state, found bool) {
	for _, s := range states(w.sessions.list()) {
		if (s.inTx || s.calling) && s.leftSince(now()-skew) && s.movedAt > last.movedAt {
			last, found = s, true
		}
	}
	return last, found && last.movedAt+skew >= time.Duration(w.answeredAt.Load())
}

// Meet makes the probe's connection now, if there is none, and pings it.
func (w *Watch) Meet(ctx context.Context) error {
	return w.prober.Ask(ctx, w.dialProbe, probe.Ping)
}

// mend resets the pool if a new connection can write, as after a failover that left the old primary running. It tries
// at most once a tick, on a goroutine of its own.
func (w *Watch) mend() {
	after, pool, dialect := w.mendAfter.Load(), w.pool.Load(), w.Dialect.Load()
	claimed := pool != nil && dialect != nil && int64(now()) >= after && w.mendAfter.CompareAndSwap(after, math.MaxInt64)
	if !claimed {
		return
	}
	go func() {
		defer func() { w.mendAfter.Store(int64(now() + w.health.Options().Tick())) }()
		ctx, cancel := context.WithTimeout(context.Background(), mendTimeout)
		defer cancel()
		// The probe moves too, or it would go on asking the old server about the new connections.
		if err := w.prober.AskAfresh(ctx, w.dialProbe, dialect.canWrite); err == nil {
			(*pool).Reset()
		}
	}()
}

func (d *Dialect) canWrite(ctx context.Context, conn probe.Conn) error {
	c := conn.(*probeConn)
	c.used = true
	readOnly, err := c.Query(ctx, d.readOnlyQuery)
	if len(readOnly) > 0 {
		return errors.New("a new connection is read-only too")
	}
	return err
}
