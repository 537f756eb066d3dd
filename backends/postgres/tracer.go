package postgres

import (
	"context"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/multitracer"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/puddle/v2"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/internal/sqlstore"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

const (
	// sessionKey finds a connection's session in its custom data.
	sessionKey = "nodehealth"
	// hungDial is how long a dial must have taken for a caller's giving up on it to be the store's failure.
	hungDial = time.Second
)

// tracer turns pgx's hooks into calls.
type tracer struct{ watch *sqlstore.Watch }

func sessionOf(conn *pgx.Conn) *sqlstore.Session {
	s, _ := conn.PgConn().CustomData()[sessionKey].(*sqlstore.Session)
	return s
}

func callOf(conn *pgx.Conn) (what sqlstore.Statement, open bool) {
	if s := sessionOf(conn); s != nil {
		return s.Call()
	}
	return sqlstore.Statement{}, false
}

// begin begins a call, and returns ctx for the hook to return.
func begin(ctx context.Context, conn *pgx.Conn, what sqlstore.Statement) context.Context {
	// A call on a closed or busy connection does not reach the server. The connection is often closed at the deferred
	// rollback after a cancelled query.
	if s := sessionOf(conn); s != nil && !conn.IsClosed() && !conn.PgConn().IsBusy() {
		s.Begin(ctx, what)
	}
	return ctx
}

func end(ctx context.Context, conn *pgx.Conn, tag pgconn.CommandTag, err error) {
	s := sessionOf(conn)
	if s == nil || err != nil && pgconn.SafeToRetry(err) && conn.PgConn().IsBusy() { // a second call found it busy
		return
	}
	result := sqlstore.Result{Err: err, Closed: conn.IsClosed(), Committed: tag.String() == "COMMIT"}
	result.InTx = !result.Closed && conn.PgConn().TxStatus() != 'I'
	if err != nil {
		result.Fault = judge(err, result.Closed)
	}
	if result.Closed {
		s.Closing()
	}
	s.End(ctx, result)
}

// trace adds t to the tracer that config may have.
func trace(config *pgx.ConnConfig, t pgx.QueryTracer) {
	if config.Tracer != nil {
		t = multitracer.New(config.Tracer, t)
	}
	config.Tracer = t
}

func (tracer) TraceQueryStart(ctx context.Context, conn *pgx.Conn, data pgx.TraceQueryStartData) context.Context {
	return begin(ctx, conn, sqlstore.Classify(data.SQL))
}

func (tracer) TraceQueryEnd(ctx context.Context, conn *pgx.Conn, data pgx.TraceQueryEndData) {
	end(ctx, conn, data.CommandTag, data.Err)
}

func (tracer) TraceBatchStart(ctx context.Context, conn *pgx.Conn, _ pgx.TraceBatchStartData) context.Context {
	return begin(ctx, conn, sqlstore.Statement{Verb: "batch"})
}

func (tracer) TraceBatchQuery(context.Context, *pgx.Conn, pgx.TraceBatchQueryData) {}

func (tracer) TraceBatchEnd(ctx context.Context, conn *pgx.Conn, data pgx.TraceBatchEndData) {
	end(ctx, conn, pgconn.CommandTag{}, data.Err)
}

func (tracer) TraceCopyFromStart(ctx context.Context, conn *pgx.Conn, _ pgx.TraceCopyFromStartData) context.Context {
	return begin(ctx, conn, sqlstore.Statement{Verb: "copy"})
}

func (tracer) TraceCopyFromEnd(ctx context.Context, conn *pgx.Conn, data pgx.TraceCopyFromEndData) {
	end(ctx, conn, data.CommandTag, data.Err)
}

// TracePrepareStart begins a call, unless the prepare is a step of a call that has begun. A prepare can hang, because
// parsing a statement waits for the locks on its tables.
func (tracer) TracePrepareStart(ctx context.Context, conn *pgx.Conn, data pgx.TracePrepareStartData) context.Context {
	if _, open := callOf(conn); !open {
		begin(ctx, conn, sqlstore.Statement{Verb: sqlstore.Classify(data.SQL).Verb, Prepared: true})
	}
	return ctx
}

// TracePrepareEnd also ends the call that a failed step belongs to, which CopyFrom would leave open.
func (tracer) TracePrepareEnd(ctx context.Context, conn *pgx.Conn, data pgx.TracePrepareEndData) {
	if what, _ := callOf(conn); what.Prepared || data.Err != nil {
		end(ctx, conn, pgconn.CommandTag{}, data.Err)
	}
}

type dialKey struct{}

type dial struct {
	*sqlstore.Dial
	config        *pgx.ConnConfig
	buildFrontend pgconn.BuildFrontendFunc // the host's
}

// TraceConnectStart puts the meter in. The config is this connection's own copy.
func (t tracer) TraceConnectStart(ctx context.Context, data pgx.TraceConnectStartData) context.Context {
	d := &dial{t.watch.Dial(), data.ConnConfig, data.ConnConfig.BuildFrontend}
	d.config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		m := d.Meter(r, w)
		return d.buildFrontend(m, m)
	}
	return context.WithValue(ctx, dialKey{}, d)
}

func (t tracer) TraceConnectEnd(ctx context.Context, data pgx.TraceConnectEndData) {
	d, ok := ctx.Value(dialKey{}).(*dial)
	if !ok {
		return
	}
	defer d.End()
	d.config.BuildFrontend = d.buildFrontend // the host may make other connections from Conn.Config
	if data.Conn == nil {
		return
	}
	conn := data.Conn.PgConn()
	conn.CustomData()[sessionKey] = d.Session
	d.Succeeded(sqlstore.Identity{PID: uint64(conn.PID()), User: d.config.User}, conn.CleanupDone())
}

// poolTracer adds the hooks of pgxpool.
type poolTracer struct {
	tracer
	acquiring atomic.Int32 // callers of the pool
}

func (t *poolTracer) TraceAcquireStart(ctx context.Context, _ *pgxpool.Pool, _ pgxpool.TraceAcquireStartData) context.Context {
	t.acquiring.Add(1)
	return ctx
}

func (t *poolTracer) TraceAcquireEnd(ctx context.Context, _ *pgxpool.Pool, data pgxpool.TraceAcquireEndData) {
	t.acquiring.Add(-1)
	switch {
	case data.Err == nil:
		if session := sessionOf(data.Conn); session != nil {
			session.Taken()
		}
	case errors.Is(data.Err, puddle.ErrClosedPool):
		t.watch.AcquireFailed(actors.NeedsRestart(data.Err))
	case !wiring.Over(ctx):
		t.watch.AcquireFailed(data.Err)
	default: // the caller's time ran out, which in the pool's queue is no fault of the store
		if oldest, _ := t.watch.Dials(); oldest > hungDial {
			t.watch.AcquireFailed(errHungDial)
		}
	}
}

var errHungDial = errors.New("the caller gave up on a new connection that had taken over " + hungDial.String())

// judge says what a call's error shows, given whether it closed the connection.
func judge(err error, closed bool) sqlstore.Fault {
	var fault sqlstore.Fault
	reply, replied := errors.AsType[*pgconn.PgError](err)
	_, unscanned := errors.AsType[pgx.ScanArgError](err)
	switch {
	case replied:
		fault = sqlstore.JudgeSQLState(reply.Code, reply.Routine)
	case closed, pgconn.Timeout(err):
		fault.Outcome = wiring.Failure
	case unscanned, errors.Is(err, pgx.ErrNoRows):
		fault.Outcome = wiring.Answer
	default: // pgx closes a connection at any error of the network, so this arose in the process
		fault.Outcome = wiring.Ruined
	}
	fault.Interrupted = fault.Interrupted || pgconn.Timeout(err) || errors.Is(err, context.Canceled) ||
		errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded)
	return fault
}
