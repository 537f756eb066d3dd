package actors

import (
	"context"
	"errors"

	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/internal/errlog"
	"github.com/nodehealth/nodehealth/internal/rules"
)

// What [Supervisor.Run] returns in place of running.
var (
	ErrSuspended = errors.New("the supervisor is suspended")
	ErrStopped   = errors.New("the supervisor is stopped")
)

var (
	errStreamMark   = errors.New("a stream error")
	errOperatorMark = errors.New("needs an operator")
)

// StreamError marks err as a failure to reach the stream. Runs that keep failing so make a supervisor
// UNABLE_TO_CONNECT_TO_STREAM or LOST_CONTACT_WITH_STREAM, in place of UNHEALTHY. The result wraps err and
// reads the same, and the mark survives %w and [errors.Join]. Nil stays nil.
func StreamError(err error) error { return errchain.Mark(err, errStreamMark) }

// NeedsOperator marks err as one that no retry will mend, such as a deleted stream. One such error, of a
// run or a task, makes a supervisor DOWN. It wraps as [StreamError] does, and the two can be combined.
func NeedsOperator(err error) error { return errchain.Mark(err, errOperatorMark) }

func marksOf(err error) rules.Failure {
	return rules.Failure{Stream: errchain.Is(err, errStreamMark), NeedsOperator: errchain.Is(err, errOperatorMark)}
}

// cancellation reports whether err only says that its work was called off.
func cancellation(err error) bool {
	return errchain.Is(err, context.Canceled) && !errchain.Is(err, errOperatorMark) && !needsRestart(err)
}

// fail has count tell the rule of a failure, and keeps its error under the state in which it was met.
func (s *Supervisor) fail(err error, operation string, count func(rules.Stamp, rules.Failure)) {
	marks, restart := marksOf(err), needsRestart(err)
	during := errlog.Context{Operation: operation, NeedsOperator: marks.NeedsOperator}
	counted := s.report(func(now rules.Stamp) {
		state, _ := s.rule.State(now.At)
		during.State, during.InitialConnection = string(state), operation != taskOperation && !s.rule.EverConnected()
		count(now, marks)
		if restart && s.rule.Counting() && operation == taskOperation {
			s.cell.needsRestart(now.At, taskOperation)
		} else if restart && s.rule.Counting() {
			s.cell.needsRestart(now.At, runOperation)
		}
	})
	if counted {
		s.cell.errors.Add(err, during)
	}
	if restart {
		s.cell.wake()
	}
}
