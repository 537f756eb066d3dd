package actors

import (
	"errors"

	"github.com/nodehealth/nodehealth/internal/errchain"
)

var (
	errRestartMark  = errors.New("needs a restart")
	errDoubtfulMark = errors.New("the caller's or the store's")
)

// NeedsRestart marks err as one that only a restart cures, such as a client that is closed for good. Once
// it has lasted for StoreDownAfter it fails liveness. Unlike a fatal error, it clears at the next success.
//
// It counts wherever the runtime is given an error: by a call, a probe, a reader, a check, a run, a task, a
// failed join or a pool. A probe that passes does not clear a call's, since it has a connection of its own.
//
// The result wraps err and reads the same, and the mark survives %w and [errors.Join]. Nil stays nil.
func NeedsRestart(err error) error { return errchain.Mark(err, errRestartMark) }

// Doubtful marks the error of a call as one that may be the caller's or the store's, such as a table that
// does not exist. An operation that returns nothing else makes the store DEGRADED, and never DOWN, and makes
// the work that waits on it unclear. It wraps as [NeedsRestart] does.
func Doubtful(err error) error { return errchain.Mark(err, errDoubtfulMark) }

// needsRestart calls err's methods, and so must not be called under a cell's mutex.
func needsRestart(err error) bool { return errchain.Is(err, errRestartMark) }
