package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
	"github.com/nodehealth/nodehealth/internal/kinds/store"
)

// call is a statement under way. A connection has one at a time, so it lives in the session, and costs no allocation.
type call struct {
	statement
	operation *actors.Operation
	underWay  actors.Call // copied by whoever clears the session's flags, and so may end it
	began     time.Duration
	open      bool // pgx ends a batch that failed early twice
}

// The flags of a session's call, for other goroutines.
const (
	calling uint32 = 1 << iota
	callIsChore
	callBlocks // on purpose
	callUnread // the server was seen to wait for its caller
)

// abandon ends a call that pgx never will.
func (s *session) abandon() {
	if s.flags.Load() != 0 && s.flags.Swap(0) != 0 {
		underWay := s.call.underWay
		underWay.Discard()
	}
}

func (w *watch) begin(ctx context.Context, conn *pgx.Conn, what statement) {
	s := sessionOf(conn)
	// None of these reaches the server. The connection is closed at the deferred rollback after a cancelled query.
	if s == nil || conn.IsClosed() || conn.PgConn().IsBusy() || wiring.Over(ctx) {
		return
	}
	s.abandon()
	operation, flags := w.store.Operation(wiring.Operation(ctx, what.verb)), calling
	if what.chore {
		flags |= callIsChore
	}
	if (*store.Operation)(operation).Blocks() {
		flags |= callBlocks
	}
	s.call = call{statement: what, operation: operation, underWay: operation.Begin(), began: now(), open: true}
	s.beganAt.Store(int64(s.call.began))
	s.flags.Store(flags)
}

func (w *watch) end(ctx context.Context, conn *pgx.Conn, tag pgconn.CommandTag, err error) {
	s := sessionOf(conn)
	if s == nil || !s.call.open || err != nil && pgconn.SafeToRetry(err) && conn.PgConn().IsBusy() { // a second call found it busy
		return
	}
	c, underWay, flags := &s.call, s.call.underWay, s.flags.Swap(0)
	if c.open = false; flags == 0 {
		underWay = c.operation.Begin() // it was abandoned as its connection closed
	}
	closed := conn.IsClosed()
	inTx := !closed && conn.PgConn().TxStatus() != 'I'
	if closed {
		s.closing.Store(true)
	} else {
		w.answeredAt.Store(s.movedAt.Load())
	}
	if inTx != s.inTx.Load() {
		s.inTx.Store(inTx)
	}

	s.tx.readOnly = s.tx.readOnly || c.readOnly
	switch {
	case err == nil:
		w.succeeded(c, &underWay, &s.tx, inTx, tag)
	case flags&callUnread != 0 && gaveUp(ctx, err):
		wiring.Ruined.End(c.operation, &underWay, err)
	default:
		w.failed(ctx, c, &underWay, &s.tx, closed, err)
	}
	if !inTx && !closed {
		s.tx.end(w.answered)
	}
}

func (w *watch) succeeded(c *call, underWay *actors.Call, tx *transaction, inTx bool, tag pgconn.CommandTag) {
	switch {
	case c.prepared, c.chore && (!tx.worked || tag.String() != "COMMIT"):
		underWay.Discard()
	case inTx && c.began < time.Duration(w.troubledUntil.Load()):
		tx.withhold(c.operation)
		underWay.Discard()
	default:
		tx.worked = true
		underWay.End(nil)
		w.answered(c.operation)
	}
}

func (w *watch) answered(operation *actors.Operation) {
	if w.unanswered.Answered(operation) {
		w.account.Store(nil)
	}
}

func (w *watch) failed(ctx context.Context, c *call, underWay *actors.Call, tx *transaction, closed bool, err error) {
	outcome := judge(err, closed, tx.readOnly)
	switch {
	case gaveUp(ctx, err):
		outcome, err = w.timedOut(ctx, c.operation, now()-c.began, err)
	case timedOutInServer(err):
		w.noteTimeout(c.operation)
	case outcome == wiring.Failure && hasCode(err, readOnlyTransaction):
		w.mend()
	}
	outcome.End(c.operation, underWay, err)

	switch outcome {
	case wiring.Answer:
		w.answered(c.operation)
	case wiring.Failure, wiring.Doubtful:
		tx.failed = true
		w.troubledUntil.Store(int64(now() + w.health.Options().StallTimeout))
		if c.chore && wiring.Operation(ctx, c.verb) == c.verb {
			w.unanswered.ChoreFailed(c.operation)
		}
	}
}

// timedOut judges a call whose caller's time ran out. From here a lock looks just like overload: in both,
// calls get their connection with little time left, and all fail. So only the server's word tells them apart.
func (w *watch) timedOut(ctx context.Context, operation *actors.Operation, ran time.Duration, err error) (wiring.Outcome, error) {
	w.noteTimeout(operation)
	switch account := w.recentAccount(); {
	case account.lock != nil:
		return wiring.Failure, blockedError{account.fact}
	case w.gauge.Read().CutShort(ran):
		return wiring.Ruined, err
	case wiring.Cancelled(ctx):
		return wiring.Failure, context.Canceled // the runtime counts it by how long it waited
	default:
		return wiring.Failure, err
	}
}

func (w *watch) noteTimeout(operation *actors.Operation) {
	w.timedOutAt.Store(int64(now()))
	w.unanswered.TimedOut(operation)
}

// blockedError stands for a missed deadline or a cancellation whose cause is known.
type blockedError struct{ fact string }

func (e blockedError) Error() string { return "callers give up on their calls, and " + e.fact }

// Is keeps it from counting against an operation that is meant to block.
func (blockedError) Is(target error) bool { return target == context.DeadlineExceeded }

// transaction is what has happened on a connection since it was last idle.
type transaction struct {
	readOnly       bool // at the caller's wish
	worked, failed bool
	withheld       map[*actors.Operation]int
}

// withhold keeps a success back until the transaction ends. On a read-only server, the read that comes
// before each refused write would otherwise end the run of failures.
func (t *transaction) withhold(operation *actors.Operation) {
	if t.withheld == nil {
		t.withheld = map[*actors.Operation]int{}
	}
	t.withheld[operation]++
	t.worked = true
}

func (t *transaction) end(answered func(*actors.Operation)) {
	if t.withheld != nil && !t.failed {
		for operation, successes := range t.withheld {
			for range successes {
				operation.Record(nil)
			}
			answered(operation)
		}
	}
	*t = transaction{}
}
