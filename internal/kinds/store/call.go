package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
)

// patience is how long a call must have waited before its cancellation counts against the store.
const patience = time.Second

// ErrRuined is the outcome of a call that failed because of the caller's own input. Unlike a cancellation, it is never
// counted as a failure, however long the call took.
var ErrRuined = fmt.Errorf("the caller's input ruined the call: %w", context.Canceled)

// ErrDeadConnection is the outcome of a call that timed out on a connection which is known to carry nothing.
var ErrDeadConnection = fmt.Errorf("nothing comes back on the connection: %w", context.DeadlineExceeded)

// DoFrame is the start of the name of the stack frame that marks a call to a store.
var DoFrame = evidence.MethodsOf[Operation]() + "Do"

// Do makes one call on the caller's goroutine, and counts its outcome.
//
//go:noinline
func (o *Operation) Do(ctx context.Context, call func(context.Context) error) error {
	if call == nil {
		return fmt.Errorf("%s: operation %s: %w", o.store.Path(), o.name, component.ErrNilFunction)
	}
	// This repeats Begin and End, because one more function call would cost as much as an atomic add.
	c := Call{operation: o, cohort: o.calls.current.Load()}
	c.began = c.cohort.begin()
	if c.began == untimed {
		c.date()
	}
	defer c.Discard()
	doomed := ctx.Err() != nil
	err := call(ctx)
	if err != nil {
		c.endUnder(ctx, doomed, err)
		return err
	}
	c.cohort.succeeded.Add(1)
	c.close()
	if o.tracer.On() {
		o.tracer.Succeeded()
	}
	return nil
}

func (c *Call) endUnder(ctx context.Context, doomed bool, err error) {
	c.host, c.expired = hostOf(ctx), errors.Is(ctx.Err(), context.DeadlineExceeded)
	switch o := c.operation; {
	case component.NeedsRestart(err):
		c.End(err)
	case doomed, errchain.Is(err, ErrRuined):
		o.countCancelled()
	case errors.Is(ctx.Err(), context.Canceled) && !o.store.isAnswer(err):
		c.End(context.Canceled) // however the driver words it
	default:
		c.End(err)
	}
}

// Call is one call to a store that is under way. It is for one goroutine at a time.
type Call struct {
	operation *Operation
	cohort    *cohort         // nil once the call has ended
	began     time.Duration   // the latest time at which the call can have begun
	open      *stall.OpenCall // nil unless the call's goroutine is recorded
	host      string          // empty unless the store has hosts
	expired   bool            // the deadline of the call's context has passed
}

// date reads the clock and records the caller. In a flood, most calls do without.
func (c *Call) date() {
	o := c.operation
	c.began = c.cohort.time(o.store.Node)
	if !o.blocking.Load() {
		c.open = o.tracer.Open(&o.store.path)
	}
}

func (c *Call) close() {
	c.cohort = nil
	if c.open != nil {
		c.open.Close()
	}
}

// Begin starts a call.
func (o *Operation) Begin() Call {
	c := Call{operation: o, cohort: o.calls.current.Load()}
	c.began = c.cohort.begin()
	if c.began == untimed {
		c.date()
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
	switch waited := o.store.Node.Watched; {
	case err == nil:
		c.succeed()
	case errchain.Is(err, ErrRuined), o.blocking.Load() && errchain.Is(err, context.DeadlineExceeded):
		o.countCancelled()
	case !o.blocking.Load() && errchain.Is(err, context.Canceled) && waited()-c.began > patience:
		o.store.callFailed(o.name, c.host, errchain.Typed(gaveUpError{}), rules.GivenUp, component.NeedsRestart(err))
	default:
		isAnswer := o.judge(err, c.host, c.expired || waited()-c.began >= o.store.longWait())
		if isAnswer {
			c.succeed()
		}
	}
}

// Discard ends the call without counting it.
func (c *Call) Discard() {
	if c.cohort != nil {
		c.cohort.dropped.Add(1)
		c.close()
	}
}

func (c *Call) succeed() {
	c.cohort.succeeded.Add(1)
	c.close()
	if tracer := c.operation.tracer; tracer.On() {
		tracer.Succeeded()
	}
}

// gaveUpError stands for a cancellation that counts as a failure.
type gaveUpError struct{}

func (gaveUpError) Error() string {
	return "the caller gave up on a call that had waited for over " + patience.String()
}
