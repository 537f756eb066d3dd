package kafka

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
)

// CommitRecords is [kgo.Client.CommitRecords], recorded as "commit".
func (c *Client) CommitRecords(ctx context.Context, records ...*kgo.Record) error {
	return c.watch.commit.do(ctx, func() (bool, error) { return true, c.Client.CommitRecords(ctx, records...) })
}

// CommitUncommittedOffsets is [kgo.Client.CommitUncommittedOffsets], recorded as "commit".
func (c *Client) CommitUncommittedOffsets(ctx context.Context) error {
	return c.watch.commit.do(ctx, func() (bool, error) { return true, c.Client.CommitUncommittedOffsets(ctx) })
}

// CommitMarkedOffsets is [kgo.Client.CommitMarkedOffsets], recorded as "commit".
func (c *Client) CommitMarkedOffsets(ctx context.Context) error {
	return c.watch.commit.do(ctx, func() (bool, error) { return true, c.Client.CommitMarkedOffsets(ctx) })
}

// Flush is [kgo.Client.Flush]. It counts as a "produce" under way. Its outcome is not recorded, because each record has
// its own.
func (c *Client) Flush(ctx context.Context) error {
	call := c.watch.produce.operation(ctx).Begin()
	defer call.Discard()
	return c.Client.Flush(ctx)
}

// BeginTransaction is [kgo.Client.BeginTransaction], recorded as "transaction" if it fails.
func (c *Client) BeginTransaction() error { return c.watch.beginTransaction(c.Client.BeginTransaction) }

// EndTransaction is [kgo.Client.EndTransaction], recorded as "transaction".
func (c *Client) EndTransaction(ctx context.Context, commit kgo.TransactionEndTry) error {
	return c.watch.endTransaction(ctx, func() (bool, error) { return bool(commit), c.Client.EndTransaction(ctx, commit) })
}

// Begin is [kgo.GroupTransactSession.Begin], recorded as "transaction" if it fails.
func (s *Session) Begin() error { return s.watch.beginTransaction(s.GroupTransactSession.Begin) }

// End is [kgo.GroupTransactSession.End], recorded as "transaction".
func (s *Session) End(ctx context.Context, commit kgo.TransactionEndTry) (committed bool, err error) {
	err = s.watch.endTransaction(ctx, func() (bool, error) {
		committed, err = s.GroupTransactSession.End(ctx, commit)
		return committed, err
	})
	return committed, err
}

// beginTransaction counts no success, since the driver asks a broker only when the producer needs an id.
func (w *watch) beginTransaction(begin func() error) error {
	operation := w.store.Operation(w.transaction.name)
	call := operation.Begin()
	defer call.Discard()
	err := begin()
	loss := w.produce.id.began(err)
	if loss != nil {
		w.transaction.failed.Store(operation)
		recordRefusal(operation, loss)
	}
	return err
}

func (w *watch) endTransaction(ctx context.Context, end func() (committed bool, err error)) error {
	err := w.transaction.do(ctx, func() (bool, error) {
		committed, err := end()
		return committed && !w.produce.id.lost(), err // with a lost id no transaction has begun, so ending it always succeeds
	})
	w.produce.id.noteFence(err)
	return err
}

// exchange records one kind of call to a coordinator. When there is nothing to commit, the driver asks no broker and
// still returns nil. So a success is recorded only to clear a failure of the same kind.
type exchange struct {
	store *actors.Store
	name  string

	underWay, failed atomic.Pointer[actors.Operation] // the operation of the latest such call, or nil
	refused          atomic.Bool                      // the call under way has been refused before
}

func (e *exchange) do(ctx context.Context, ask func() (committed bool, err error)) error {
	if wiring.Over(ctx) {
		_, err := ask()
		return err
	}
	operation := e.store.Operation(wiring.Operation(ctx, e.name))
	call := operation.Begin()
	defer call.Discard()
	e.refused.Store(false)
	e.underWay.Store(operation)
	committed, err := ask()
	e.underWay.CompareAndSwap(operation, nil)

	if outcome := outcomeOf(err); outcome != wiring.Answer {
		if outcome != wiring.Ruined {
			e.failed.Store(operation)
		}
		call.End(outcome.Of(err))
		return err
	}
	clearsFailure := committed && e.failed.CompareAndSwap(operation, nil)
	if clearsFailure {
		call.End(nil)
	}
	return err
}

// retrying notes a refusal after which the driver asks again. The refusal of an automatic commit is left out, because
// nothing would report the success that ends it. That trouble shows as a subscription that is stuck.
func (e *exchange) retrying(err error) {
	operation := e.underWay.Load()
	if operation == nil || err == nil || errors.Is(err, context.Canceled) {
		return
	}
	repeated := e.refused.Swap(true)
	if repeated || !mayPass(err) {
		e.failed.Store(operation)
		recordRefusal(operation, err)
	}
}
