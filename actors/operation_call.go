package actors

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nodehealth/nodehealth/internal/errchain"
)

// patience is how long a call must have waited for its caller's giving up to count against the store.
const patience = time.Second

// Do makes one call to the store, on the caller's goroutine, and returns its error. That is counted as by
// [Operation.Record], with three differences:
//
//   - While the call is under way, work that waits for it is not taken for deadlocked.
//   - A call that is cancelled after it has waited for over a second has failed.
//   - One whose context had ended before it began counts as nothing, and so does one that panics.
//
// Around a call that succeeds it costs two atomic adds, and allocates nothing.
//
//go:noinline
func (o *Operation) Do(ctx context.Context, call func(context.Context) error) error {
	if call == nil {
		return fmt.Errorf("%s: operation %s: %w", o.store.cell.path, o.name, errNilFunction)
	}
	// This is Begin and End, spelt out: a call more would cost as much as an add.
	c := Call{operation: o, cohort: o.calls.current.Load()}
	if c.began = c.cohort.begin(); c.began == untimed {
		c.began = c.cohort.time(o.store.cell.health)
	}
	defer c.Discard()
	doomed := ctx.Err() != nil
	err := call(ctx)
	if err != nil {
		c.endUnder(ctx, doomed, err)
		return err
	}
	c.cohort.succeeded.Add(1)
	if c.cohort = nil; o.tracer.on.Load() {
		o.tracer.trace(false)
	}
	return nil
}

func (c *Call) endUnder(ctx context.Context, doomed bool, err error) {
	switch o := c.operation; {
	case needsRestart(err):
		c.End(err)
	case doomed:
		o.cancelled.Add(1)
	case errors.Is(ctx.Err(), context.Canceled) && !o.store.isAnswer(err):
		c.End(context.Canceled) // however the driver words it
	default:
		c.End(err)
	}
}

// Call is one call to a store that is under way. It is for one goroutine at a time.
type Call struct {
	operation *Operation
	cohort    *cohort       // nil once it has ended
	began     time.Duration // at the latest
}

// Begin is [Operation.Do] in two halves, for a driver's hooks. [Call.End] or [Call.Discard] must follow.
// Begin a call once it has its connection: to wait for one from a pool is no call.
func (o *Operation) Begin() Call {
	c := Call{operation: o, cohort: o.calls.current.Load()}
	if c.began = c.cohort.begin(); c.began == untimed {
		c.began = c.cohort.time(o.store.cell.health)
	}
	return c
}

// End counts the call by its error. On a call that has ended, and on the zero Call, it does nothing.
func (c *Call) End(err error) {
	if c.cohort == nil {
		return
	}
	defer c.Discard()
	o := c.operation
	switch waited := o.store.cell.health.watched; {
	case err == nil:
		c.succeed()
	case o.blocking.Load() && errchain.Is(err, context.DeadlineExceeded):
		o.cancelled.Add(1)
	case !o.blocking.Load() && errchain.Is(err, context.Canceled) && waited()-c.began > patience:
		o.store.callFailed(o.name, errchain.Typed(gaveUpError{}), needsRestart(err))
	case o.judge(err):
		c.succeed()
	}
}

// Discard ends the call, and counts it as nothing. It is for one that proves nothing about the store: a
// rollback or a ping that succeeded, or a call that the caller's own input ruined.
func (c *Call) Discard() {
	if c.cohort != nil {
		c.cohort.dropped.Add(1)
		c.cohort = nil
	}
}

func (c *Call) succeed() {
	c.cohort.succeeded.Add(1)
	c.cohort = nil
	if tracer := c.operation.tracer; tracer.on.Load() {
		tracer.trace(false)
	}
}

// gaveUpError stands for a cancellation that counts as a failure.
type gaveUpError struct{}

func (gaveUpError) Error() string {
	return "the caller gave up on a call that had waited for over " + patience.String()
}
