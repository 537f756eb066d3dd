// Package runner plays scenarios against the real runtime.
package runner

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// Config is how a run is watched. The zero value does not watch it.
type Config struct {
	// Trace gets a line for each action, change of status and failure. One seed gives one trace.
	Trace io.Writer
	// AfterStep is called when a step's action has settled, and AfterTick when a tick has. A closed
	// runtime has no ticks, and AfterTick goes on at the same pace. They may read, and must not step.
	AfterStep func(*Session, scenario.Step)
	AfterTick func(*Session)
	// OnChange is the runtime's subscriber. It must not wait.
	OnChange func(at time.Duration, change messages.Change)
	// Options are added to those that the runtime is made with.
	Options []actors.Option
}

// Failure is the first time that an expectation did not hold.
type Failure struct {
	File string
	Line int // of the step
	At   time.Duration
	scenario.Mismatch
}

func (f Failure) String() string {
	return fmt.Sprintf("%s:%d: at %s: %s", f.File, f.Line, scenario.Format(f.At), f.Mismatch)
}

// Run plays a scenario to its end. An error means that it could not be played.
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
