package runner

import (
	"context"
	"fmt"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

func (s *Session) check(ctx context.Context, step scenario.Step) (held bool, err error) {
	ready, live := s.Health.Ready(), s.Health.Live()
	var report *messages.Report
	if step.Expect.NeedsReport() {
		report, err = s.Report(ctx)
		if err != nil {
			return false, fmt.Errorf("ask for the report: %w", err)
		}
	}
	mismatches := step.Expect.Check(ready, live, report)
	for _, mismatch := range mismatches {
		s.fail(step.Line, mismatch)
	}
	return len(mismatches) == 0, nil
}

// checkLasting drops an expectation at its first failure, since later failures would only repeat it.
func (s *Session) checkLasting(ctx context.Context) error {
	kept := s.lasting[:0]
	for i := range s.lasting {
		if s.lasting[i].Until < s.Now() {
			continue
		}
		held, err := s.check(ctx, s.lasting[i])
		if err != nil {
			return err
		}
		if held {
			kept = append(kept, s.lasting[i])
		}
	}
	s.lasting = kept
	return ctx.Err()
}

func (s *Session) fail(line int, mismatch scenario.Mismatch) {
	s.failures = append(s.failures, Failure{File: s.file, Line: line, At: s.Now(), Mismatch: mismatch})
	s.Trace("FAIL", mismatch.String())
}
