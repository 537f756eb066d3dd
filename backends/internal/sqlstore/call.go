package sqlstore

import (
	"context"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
	"github.com/nodehealth/nodehealth/internal/kinds/store"
	"github.com/nodehealth/nodehealth/messages"
)

// call is a statement under way. A connection has one at a time, so it lives in the session, and costs no allocation.
type call struct {
	Statement
	name      string // of its operation
	operation *actors.Operation
	underWay  actors.Call // whoever clears the session's flags copies and ends it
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

// Result is how a call ended, and how it left its connection.
type Result struct {
	Err          error
	Fault        Fault // what Err shows, unless Err is nil
	Closed, InTx bool
	Committed    bool // the call was a commit, and the server did not roll back instead
}

// Fault is what an error shows.
type Fault struct {
	Outcome       wiring.Outcome
	Interrupted   bool // the driver ends a call with such an error when the call's context ends
	ServerTimeout bool // the server's own limit on a statement, or on a wait for a lock, may have ended the call
	ReadOnly      bool // a write was refused, because the server or the transaction is read-only
}

// Abandon ends a call that the driver will never end. Any goroutine may call it.
func (s *Session) Abandon() {
	wasCalling := s.flags.Load() != 0 && s.flags.Swap(0) != 0 // the load spares most calls a write
	if wasCalling {
		underWay := s.call.underWay
		underWay.Discard()
	}
}

// Discard ends the call, and counts it as nothing.
func (s *Session) Discard() {
	s.Abandon()
	s.call.open = false
}

// Closing notes that the driver has given the connection up. The connection keeps its place in the pool until it has
// closed.
func (s *Session) Closing() { s.closing.Store(true) }

// Call returns the statement of the call that has begun and not ended, if there is one.
func (s *Session) Call() (what Statement, open bool) { return s.call.Statement, s.call.open }

// Begin starts a call, unless its context has ended: such a call does not reach the server.
func (s *Session) Begin(ctx context.Context, what Statement) {
	s.Discard()
	s.Taken()
	if wiring.Over(ctx) {
		return
	}
	name, operation, flags := wiring.Operation(ctx, what.Verb), s.call.operation, calling
	if operation == nil || name != s.call.name {
		operation = s.watch.Store.Operation(name)
	}
	if what.Chore {
		flags |= callIsChore
	}
	if (*store.Operation)(operation).Blocks() {
		flags |= callBlocks
	}
	s.call = call{Statement: what, name: name, operation: operation, underWay: operation.Begin(), began: now(), open: true}
	s.origin.note(what.SQL, s.inTx.Load())
	s.beganAt.Store(int64(s.call.began))
	s.flags.Store(flags)
}

// End counts the call, if one has begun, and notes the state of the connection.
func (s *Session) End(ctx context.Context, result Result) {
	if result.InTx != s.inTx.Load() {
		s.inTx.Store(result.InTx)
	}
	if s.call.open {
		s.count(ctx, result)
	}
	if !result.InTx && !result.Closed {
		s.tx.end(s.watch.answered)
	}
}

func (s *Session) count(ctx context.Context, result Result) {
	w, c, underWay, flags := s.watch, &s.call, s.call.underWay, s.flags.Swap(0)
	c.open = false
	if flags == 0 {
		underWay = c.operation.Begin() // it was abandoned as its connection closed
	}
	if !result.Closed {
		w.noteAnswer(s.movedAt.Load())
	}

	s.tx.readOnly = s.tx.readOnly || c.ReadOnly
	switch {
	case result.Err == nil:
		w.succeeded(c, &underWay, &s.tx, result)
	case flags&callUnread != 0 && gaveUp(ctx, result.Fault):
		underWay.End(wiring.ErrRuined)
	default:
		w.failed(ctx, c, &underWay, &s.tx, result.Fault, result.Err)
	}
}

func (w *Watch) noteAnswer(at int64) {
	if at > w.answeredAt.Load() {
		w.answeredAt.Store(at)
	}
}

// gaveUp reports whether a call ended because its context did.
func gaveUp(ctx context.Context, fault Fault) bool { return fault.Interrupted && wiring.Over(ctx) }

func (w *Watch) succeeded(c *call, underWay *actors.Call, tx *transaction, result Result) {
	switch {
	case c.Prepared, c.Chore && (!tx.worked || !result.Committed):
		underWay.Discard()
	case result.InTx && c.began < time.Duration(w.troubledUntil.Load()):
		tx.withhold(c.operation)
		underWay.Discard()
	default:
		tx.worked = true
		underWay.End(nil)
		w.answered(c.operation)
	}
}

func (w *Watch) answered(operation *actors.Operation) {
	wasTimingOut := w.unanswered.Answered(operation)
	if wasTimingOut {
		w.account.Store(nil)
	}
}

func (w *Watch) failed(ctx context.Context, c *call, underWay *actors.Call, tx *transaction, fault Fault, err error) {
	outcome := fault.Outcome
	switch {
	case gaveUp(ctx, fault):
		outcome, err = w.timedOut(ctx, c.operation, now()-c.began, err)
	case fault.ServerTimeout:
		w.noteTimeout(c.operation)
		// A failure would blame the store, and hold a restart back for as long as the node keeps its own lock.
		if account := w.recentAccount(); account.finding == messages.FindingUnclear && account.stillForgotten() {
			outcome = wiring.Doubtful
		}
	case fault.ReadOnly && tx.readOnly:
		outcome = wiring.Ruined
	case fault.ReadOnly:
		w.mend()
	}
	underWay.End(outcome.Of(err))

	switch outcome {
	case wiring.Answer:
		w.answered(c.operation)
	case wiring.Failure, wiring.Doubtful:
		tx.failed = true
		w.troubledUntil.Store(int64(now() + w.health.Options().StallTimeout))
		if c.Chore && c.name == c.Verb {
			w.unanswered.ChoreFailed(c.operation)
		}
	}
}

// timedOut judges a call whose caller's time ran out. To the client, a lock looks just like overload: in both cases
// calls get their connection with little time left, and all fail. Only the server's account tells the two apart.
func (w *Watch) timedOut(ctx context.Context, operation *actors.Operation, ran time.Duration, err error) (wiring.Outcome, error) {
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

func (w *Watch) noteTimeout(operation *actors.Operation) {
	w.timedOutAt.Store(int64(now()))
	w.unanswered.TimedOut(operation)
}

// blockedError stands for a missed deadline or a cancellation whose cause is known.
type blockedError struct{ fact string }

func (e blockedError) Error() string { return "callers give up on their calls, and " + e.fact }

// Is makes the error a timeout, so that it does not count against an operation that is meant to block.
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
