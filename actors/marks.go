package actors

import (
	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/errchain"
)

// NeedsRestart marks err as an error that only a restart cures, such as that of a client which is closed for good.
// Liveness fails once the error has lasted for StoreDownAfter. Unlike a fatal error, it is cleared by the next success.
//
// The mark counts wherever the runtime is given an error: from a call, a probe, a reader, a check, a run, a task, a
// failed join or a pool. A probe that passes does not clear the error of a call, because the probe has a connection of
// its own.
//
// The result wraps err and has the same text. The mark survives %w and [errors.Join]. If err is nil, the result is nil.
func NeedsRestart(err error) error { return errchain.Mark(err, component.ErrNeedsRestart) }

// Doubtful marks the error of a call that may be the caller's fault or the store's, such as a table that does not
// exist. An operation that returns only such errors makes the store DEGRADED, and never DOWN. Stuck work that keeps
// getting such errors is unclear, so it is restarted only after TrialAfter. An error that [Answers] matches still
// counts as an answer.
//
// Doubtful wraps err in the same way as [NeedsRestart].
func Doubtful(err error) error { return errchain.Mark(err, component.ErrDoubtful) }

// StreamError marks err as a failure to reach the stream. If a supervisor's runs keep failing with such errors, its
// state is UNABLE_TO_CONNECT_TO_STREAM or LOST_CONTACT_WITH_STREAM, in place of UNHEALTHY. StreamError wraps err in the
// same way as [NeedsRestart].
func StreamError(err error) error { return errchain.Mark(err, component.ErrStream) }

// NeedsOperator marks err as an error that no retry will fix, such as a deleted stream. One such error from a run or a
// task makes a supervisor DOWN. NeedsOperator wraps err in the same way as [NeedsRestart], and can be combined with
// [StreamError].
func NeedsOperator(err error) error { return errchain.Mark(err, component.ErrNeedsOperator) }
