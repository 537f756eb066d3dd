package actors

import (
	"context"

	"github.com/nodehealth/nodehealth/internal/kinds/store"
)

// Operation counts one kind of call to a store, such as its appends.
type Operation store.Operation

// Do makes one call to the store, on the caller's goroutine, and returns its error. That is counted as by
// [Operation.Record], with three differences:
//
//   - While the call is under way, work that waits for it is not taken for deadlocked.
//   - A call that is cancelled after it has waited for over a second has failed.
//   - One whose context had ended before it began counts as nothing, and so does one that panics.
//
// Around a call that succeeds it costs two atomic adds, and allocates nothing.
func (o *Operation) Do(ctx context.Context, call func(context.Context) error) error {
	return (*store.Operation)(o).Do(ctx, call)
}

// Record counts one call that has ended, by its error. Nil is a success, and costs one atomic add. So is an
// error that [Answers] marks. A cancelled call counts as nothing. Any other error, a timeout too, is a
// failure. Prefer [Operation.Do], which also tells the runtime of a call that never ends.
func (o *Operation) Record(err error) { (*store.Operation)(o).Record(err) }

// Require says that the store is of no use without this operation. Once its calls have all failed for
// StoreDownAfter the store is DOWN, even while other operations work. It returns o.
func (o *Operation) Require() *Operation {
	(*store.Operation)(o).Require()
	return o
}

// MeantToBlock says that these calls wait on purpose, as a long poll does. One that is under way then
// excuses no other work, and a caller that gives up on it is no failure. It returns o.
func (o *Operation) MeantToBlock() *Operation {
	(*store.Operation)(o).MeantToBlock()
	return o
}

// Call is one call to a store that is under way. It is for one goroutine at a time.
type Call struct{ call store.Call }

// Begin is [Operation.Do] in two halves, for a driver's hooks. [Call.End] or [Call.Discard] must follow.
// Begin a call once it has its connection: to wait for one from a pool is no call.
func (o *Operation) Begin() Call { return Call{(*store.Operation)(o).Begin()} }

// End counts the call by its error. On a call that has ended, and on the zero Call, it does nothing.
func (c *Call) End(err error) { c.call.End(err) }

// Discard ends the call, and counts it as nothing. It is for one that proves nothing about the store: a
// rollback or a ping that succeeded, or a call that the caller's own input ruined.
func (c *Call) Discard() { c.call.Discard() }
