package actors

import (
	"context"

	"github.com/nodehealth/nodehealth/internal/kinds/store"
)

// Operation counts one kind of call to a store, such as its appends.
type Operation store.Operation

// Do makes one call to the store, on the caller's goroutine, and returns its error. The call is counted as by
// [Operation.Record], with three differences:
//
//   - The runtime knows that the call is under way, so work that waits for the call is not taken for deadlocked.
//   - A call that is cancelled after it has waited for over a second counts as a failure.
//   - A call is not counted if it panics, or if it fails with a context that had ended before the call began.
//
// For a call that succeeds, Do costs two atomic adds and allocates nothing.
func (o *Operation) Do(ctx context.Context, call func(context.Context) error) error {
	return (*store.Operation)(o).Do(ctx, call)
}

// Record counts one call that has ended. Nil is a success, and costs one atomic add. An error that [Answers] marks is a
// success too. A cancelled call is not counted. Any other error is a failure, including a timeout. Prefer
// [Operation.Do], which also tells the runtime about a call that never ends.
func (o *Operation) Record(err error) { (*store.Operation)(o).Record(err) }

// Require says that the store is of no use without this operation. Once its calls have all failed for
// StoreDownAfter the store is DOWN, even while other operations work. It returns o.
func (o *Operation) Require() *Operation {
	(*store.Operation)(o).Require()
	return o
}

// MeantToBlock says that the operation's calls wait on purpose, as a long poll does. Such a call does not excuse other
// work that stands still, and it has not failed if its caller gives up. MeantToBlock returns o.
func (o *Operation) MeantToBlock() *Operation {
	(*store.Operation)(o).MeantToBlock()
	return o
}

// Call is one call to a store that is under way. It is for one goroutine at a time.
type Call struct{ call store.Call }

// Begin starts a call, for a driver whose hooks cannot use [Operation.Do]. [Call.End] or [Call.Discard] must follow.
// Call Begin once the call has its connection: a wait for a connection from a pool says nothing about the store.
func (o *Operation) Begin() Call { return Call{(*store.Operation)(o).Begin()} }

// End counts the call by its error. On a call that has ended, and on the zero Call, it does nothing.
func (c *Call) End(err error) { c.call.End(err) }

// Discard ends the call without counting it. Use it for a call that proves nothing about the store: a rollback or a
// ping that succeeded, or a call that failed because of the caller's own input.
func (c *Call) Discard() { c.call.Discard() }
