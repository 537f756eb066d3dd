package rules

import "time"

// streak trips on failures in a row, and recovers on successes in a row. A supervisor has one streak for its runs and
// one for its tasks.
type streak struct {
	failures      int64
	firstFailure  time.Duration
	successes     int // the successes since the last failure, while tripped
	tripped       bool
	needsOperator bool
}

func (s *streak) fail(now time.Duration, needsOperator bool, after int, span time.Duration) {
	if s.failures == 0 {
		s.firstFailure = now
	}
	s.failures++
	s.successes = 0
	s.needsOperator = s.needsOperator || needsOperator
	s.tripped = s.tripped || needsOperator || s.failures >= int64(after) && now-s.firstFailure >= span
}

func (s *streak) succeed(after int) {
	s.failures = 0
	s.successes++
	if !s.tripped || s.successes >= after {
		*s = streak{}
	}
}
