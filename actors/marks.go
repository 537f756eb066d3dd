package actors

import (
	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/errchain"
)

// NeedsRestart marks err as one that only a restart cures, such as a client that is closed for good. Once
// it has lasted for StoreDownAfter it fails liveness. Unlike a fatal error, it clears at the next success.
//
// It counts wherever the runtime is given an error: by a call, a probe, a reader, a check, a run, a task, a
// failed join or a pool. A probe that passes does not clear a call's, since it has a connection of its own.
//
// The result wraps err and reads the same, and the mark survives %w and [errors.Join]. Nil stays nil.
func NeedsRestart(err error) error { return errchain.Mark(err, component.ErrNeedsRestart) }

// Doubtful marks the error of a call as one that may be the caller's or the store's, such as a table that
// does not exist. An operation that returns nothing else makes the store DEGRADED, and never DOWN, and makes
// the work that waits on it unclear. It wraps as [NeedsRestart] does.
// An error that [Answers] matches is an answer all the same.
func Doubtful(err error) error { return errchain.Mark(err, component.ErrDoubtful) }

// StreamError marks err as a failure to reach the stream. Runs that keep failing so make a supervisor
// UNABLE_TO_CONNECT_TO_STREAM or LOST_CONTACT_WITH_STREAM, in place of UNHEALTHY. The result wraps err and
// reads the same, and the mark survives %w and [errors.Join]. Nil stays nil.
func StreamError(err error) error { return errchain.Mark(err, component.ErrStream) }

// NeedsOperator marks err as one that no retry will mend, such as a deleted stream. One such error, of a
// run or a task, makes a supervisor DOWN. It wraps as [StreamError] does, and the two can be combined.
func NeedsOperator(err error) error { return errchain.Mark(err, component.ErrNeedsOperator) }
