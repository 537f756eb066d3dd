package postgres

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/multitracer"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/puddle/v2"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

const (
	acquireOperation = "acquire"
	// hungDial is how long a dial must have taken for a caller's giving up on it to be the store's failure.
	hungDial = time.Second
)

// tracer turns pgx's hooks into calls.
type tracer struct{ *watch }

// trace adds t to the tracer that config may have.
func trace(config *pgx.ConnConfig, t pgx.QueryTracer) {
	if config.Tracer != nil {
		t = multitracer.New(config.Tracer, t)
	}
	config.Tracer = t
}

func (t tracer) TraceQueryStart(ctx context.Context, conn *pgx.Conn, data pgx.TraceQueryStartData) context.Context {
	t.begin(ctx, conn, classify(data.SQL))
	return ctx
}

func (t tracer) TraceQueryEnd(ctx context.Context, conn *pgx.Conn, data pgx.TraceQueryEndData) {
	t.end(ctx, conn, data.CommandTag, data.Err)
}

func (t tracer) TraceBatchStart(ctx context.Context, conn *pgx.Conn, _ pgx.TraceBatchStartData) context.Context {
	t.begin(ctx, conn, statement{verb: "batch"})
	return ctx
}

func (tracer) TraceBatchQuery(context.Context, *pgx.Conn, pgx.TraceBatchQueryData) {}

func (t tracer) TraceBatchEnd(ctx context.Context, conn *pgx.Conn, data pgx.TraceBatchEndData) {
	t.end(ctx, conn, pgconn.CommandTag{}, data.Err)
}

func (t tracer) TraceCopyFromStart(ctx context.Context, conn *pgx.Conn, _ pgx.TraceCopyFromStartData) context.Context {
	t.begin(ctx, conn, statement{verb: "copy"})
	return ctx
}

func (t tracer) TraceCopyFromEnd(ctx context.Context, conn *pgx.Conn, data pgx.TraceCopyFromEndData) {
	t.end(ctx, conn, data.CommandTag, data.Err)
}

// TracePrepareStart begins a call unless it is a step of one. To parse a statement waits for its tables' locks.
func (t tracer) TracePrepareStart(ctx context.Context, conn *pgx.Conn, data pgx.TracePrepareStartData) context.Context {
	if s := sessionOf(conn); s != nil && !s.call.open {
		t.begin(ctx, conn, statement{verb: classify(data.SQL).verb, prepared: true})
	}
	return ctx
}

// TracePrepareEnd also ends the call that a failed step belongs to, which CopyFrom would leave open.
func (t tracer) TracePrepareEnd(ctx context.Context, conn *pgx.Conn, data pgx.TracePrepareEndData) {
	if s := sessionOf(conn); s != nil && (s.call.prepared || data.Err != nil) {
		t.end(ctx, conn, pgconn.CommandTag{}, data.Err)
	}
}

type dialKey struct{}

// dial is a call too, or work that waits for one that hangs would pass for deadlocked.
type dial struct {
	session       *session
	underWay      actors.Call
	config        *pgx.ConnConfig
	buildFrontend pgconn.BuildFrontendFunc // the host's
}

// TraceConnectStart puts the meter in. The config is this connection's own copy.
func (t tracer) TraceConnectStart(ctx context.Context, data pgx.TraceConnectStartData) context.Context {
	d := &dial{t.sessions.dial(), t.store.Operation(acquireOperation).Begin(), data.ConnConfig, data.ConnConfig.BuildFrontend}
	d.config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		m := &meter{d.session, r, w}
		return d.buildFrontend(m, m)
	}
	return context.WithValue(ctx, dialKey{}, d)
}

func (t tracer) TraceConnectEnd(ctx context.Context, data pgx.TraceConnectEndData) {
	if d, ok := ctx.Value(dialKey{}).(*dial); ok {
		d.config.BuildFrontend = d.buildFrontend // the host may make other connections from Conn.Config
		d.underWay.Discard()                     // the caller that wanted the connection records a failure
		t.sessions.dialed(d.session, data.Conn, d.config.User)
	}
}

func (t tracer) acquireFailed(err error) {
	operation := t.store.Operation(acquireOperation)
	operation.Record(err)
	t.unanswered.ChoreFailed(operation)
}

// poolTracer adds the hooks of pgxpool.
type poolTracer struct{ tracer }

func (t poolTracer) TraceAcquireStart(ctx context.Context, _ *pgxpool.Pool, _ pgxpool.TraceAcquireStartData) context.Context {
	t.acquiring.Add(1)
	return ctx
}

func (t poolTracer) TraceAcquireEnd(ctx context.Context, _ *pgxpool.Pool, data pgxpool.TraceAcquireEndData) {
	t.acquiring.Add(-1)
	switch {
	case data.Err == nil:
	case errors.Is(data.Err, puddle.ErrClosedPool):
		t.acquireFailed(actors.NeedsRestart(data.Err))
	case !wiring.Over(ctx):
		t.acquireFailed(data.Err)
	default: // the caller's time ran out, which in the pool's queue is no fault of the store
		if oldest, _ := t.sessions.dials(); oldest > hungDial {
			t.acquireFailed(errHungDial)
		}
	}
}

var errHungDial = errors.New("the caller gave up on a new connection that had taken over " + hungDial.String())
