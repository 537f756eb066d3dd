// Package runner plays scenarios against the real runtime.
package runner

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// Config says how a run is watched. With the zero Config, nothing watches it.
type Config struct {
	// Trace gets a line for each action, change of status and failure. One seed gives one trace.
	Trace io.Writer
	// AfterTick is called when a tick has settled. A closed runtime has no ticks, but AfterTick is still
	// called at the same pace. It may read the session, and must not take a step.
	AfterTick func(*Session)
	// OnChange is the runtime's subscriber. It must not wait.
	OnChange func(at time.Duration, change messages.Change)
}

// Failure describes the first moment at which an expectation did not hold.
type Failure struct {
	File string
	Line int // of the step
	At   time.Duration
	scenario.Mismatch
}

func (f Failure) String() string {
	return fmt.Sprintf("%s:%d: at %s: %s", f.File, f.Line, scenario.Format(f.At), f.Mismatch)
}

// Run plays a scenario to its end, and returns the expectations that failed. An error means that the scenario could not be played.
func Run(ctx context.Context, s scenario.Scenario, config Config) ([]Failure, error) {
	session, err := Open(s, config)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	for _, step := range s.Steps {
		if err := session.Step(ctx, step); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", s.File, step.Line, err)
		}
	}
	return session.Finish(ctx)
}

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
