package postgres

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/internal/probe"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// ProbeDatabase has the probe connect to another database name than the host does. Behind PgBouncer, name
// a second entry for the same database. The probe then has a pool of its own, and never queues behind calls.
func ProbeDatabase(name string) backends.Option {
	return func(c *wiring.Config) { c.ProbeDatabase = name }
}

const (
	// queuedAfter is the least that a ping must take, straight after a login, to count as queued in a pooler.
	queuedAfter = 100 * time.Millisecond
	// skew allows for two replies being read in another order than they were sent.
	skew = 20 * time.Millisecond

	mendTimeout = 10 * time.Second
)

type probeConn struct {
	*pgx.Conn
	watch *watch
	used  bool
	login time.Duration // how long it took
}

func (w *watch) dialProbe(ctx context.Context) (probe.Conn, error) {
	began := now()
	conn, err := w.connect(ctx)
	if err != nil {
		w.starved.Store(false)
		return nil, err
	}
	return &probeConn{Conn: conn, watch: w, login: now() - began}, nil
}

// Ping also passes when it is this node's own leak that keeps it from the server: see [watch.starver].
func (c *probeConn) Ping(ctx context.Context) error {
	w, began, fresh := c.watch, now(), !c.used
	if c.used = true; c.IsClosed() {
		return errQueued
	}
	if _, starving := w.starver(); fresh && starving && w.sharesPooler {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, max(queuedAfter, c.login), errQueued)
		defer cancel()
	}
	err := c.Conn.Ping(ctx)
	switch {
	case err != nil && errors.Is(context.Cause(ctx), errQueued):
		w.starved.Store(true)
		return nil
	case err == nil || ctx.Err() == nil: // a refusal too shows that the ping was not just queued
		w.starved.Store(false)
		w.answeredAt.Store(max(int64(began), w.answeredAt.Load()))
	}
	return err
}

var errQueued = errors.New("the probe's ping was left in a pooler's queue")

// starver finds a transaction of this node's that may have taken a pooler's last connection to the server.
//
// A pooler with none left lets the probe log in, and queues its ping, as it does for a server that is
// frozen. But a leak stops all answers at the very moment at which a transaction is left open. At an
// outage, a transaction was either left long before, or goes on to a statement that hangs.
func (w *watch) starver() (last state, found bool) {
	for _, s := range states(w.sessions.list()) {
		if (s.inTx || s.calling) && s.leftSince(now()-skew) && s.movedAt > last.movedAt {
			last, found = s, true
		}
	}
	return last, found && last.movedAt+skew >= time.Duration(w.answeredAt.Load())
}

func (c *probeConn) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.Conn.Close(ctx) // it only sends a goodbye
	// After a cancelled ping, pgx would hold the socket until a frozen server replied.
	_ = c.PgConn().Conn().Close()
}

// mend resets the pool if a new connection can write, as after a failover that left the old primary up. It
// tries at most once a tick, and never on the caller's time.
func (w *watch) mend() {
	after, pool := w.mendAfter.Load(), w.pool.Load()
	if pool == nil || int64(now()) < after || !w.mendAfter.CompareAndSwap(after, math.MaxInt64) {
		return
	}
	go func() {
		defer func() { w.mendAfter.Store(int64(now() + w.health.Options().Tick())) }()
		ctx, cancel := context.WithTimeout(context.Background(), mendTimeout)
		defer cancel()
		// The probe moves too, or it would go on asking the old server about the new connections.
		if w.prober.AskAfresh(ctx, w.dialProbe, canWrite) == nil {
			(*pool).reset()
		}
	}()
}

func canWrite(ctx context.Context, conn probe.Conn) error {
	var readOnly string
	c := conn.(*probeConn)
	c.used = true
	if err := c.QueryRow(ctx, "show transaction_read_only", pgx.QueryExecModeExec).Scan(&readOnly); err != nil {
		return err
	}
	if readOnly != "off" {
		return errors.New("a new connection is read-only too")
	}
	return nil
}
