package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/nodehealth/nodehealth/simulation/internal/model"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// Session is a run that is given its steps one by one, so that the caller can choose each step from what
// has happened so far. The same steps in a file give the same run.
type Session struct {
	*model.Host
	config   Config
	file     string
	line     int // of the scenario
	tick     time.Duration
	opened   bool // the steps that come before the runtime's start are over
	paused   bool // no timer has fired since a pause
	nextTick time.Duration
	lasting  []scenario.Step // expectations with time left
	failures []Failure
}

// Open builds a scenario's node, and takes none of the steps. The caller must close the session.
func Open(s scenario.Scenario, config Config) (*Session, error) {
	host, err := model.New(s)
	if err != nil {
		return nil, fmt.Errorf("%s:%d: %w", s.File, s.Line, err)
	}
	session := &Session{Host: host, config: config, file: s.File, line: s.Line, tick: s.Options.Tick()}
	host.World.Settle()
	session.subscribe()
	return session, nil
}

// Now returns the simulated time since the start.
func (s *Session) Now() time.Duration { return s.World.Monotonic() }

// Step advances to a step's time, unless that time has passed, and takes the step.
func (s *Session) Step(ctx context.Context, step scenario.Step) error {
	// The actions at time zero come before the runtime starts. A pause cannot, since it would move the start.
	if opening := step.At == 0 && step.Do != "" && step.Do != scenario.ProcessPause; !opening {
		if err := s.AdvanceTo(ctx, step.At); err != nil {
			return err
		}
	}
	if step.Do != "" {
		if err := s.do(step); err != nil {
			return err
		}
	}
	if step.Expect == nil {
		return nil
	}
	s.start()
	held, err := s.check(ctx, step)
	if held && step.Until > step.At && step.Until >= s.Now() {
		s.lasting = append(s.lasting, step)
	}
	return err
}

func (s *Session) do(step scenario.Step) error {
	s.traceStep(step)
	if step.Do == scenario.HealthStart && !s.Health.Running() {
		s.nextTick = s.Now() + s.tick
	}
	if err := s.Do(step); err != nil {
		return err
	}
	if tick := s.Health.Options().Tick(); tick != s.tick {
		s.tick, s.nextTick = tick, s.Now()+tick
	}
	s.paused = s.paused || step.Do == scenario.ProcessPause
	return nil
}

func (s *Session) start() {
	if !s.opened {
		s.opened, s.nextTick = true, s.tick
		s.Health.Start()
		s.World.Settle()
	}
}

// AdvanceTo fires the timers that are due by a time, and checks the lasting expectations at each tick.
// If the time is inside a pause or at its end, no timer fires.
func (s *Session) AdvanceTo(ctx context.Context, at time.Duration) error {
	s.start()
	if s.paused && at <= s.Now() {
		return ctx.Err()
	}
	return s.runTo(ctx, at)
}

func (s *Session) runTo(ctx context.Context, at time.Duration) error {
	s.paused = false
	for s.nextTick <= at {
		s.World.AdvanceTo(s.nextTick)
		// After a pause one tick comes late, and the rest keep their phase.
		s.nextTick += (s.Now()-s.nextTick)/s.tick*s.tick + s.tick
		if err := s.checkLasting(ctx); err != nil {
			return err
		}
		if s.config.AfterTick != nil {
			s.config.AfterTick(s)
		}
	}
	s.World.AdvanceTo(at)
	return ctx.Err()
}

// Finish goes on until the last lasting expectation has ended, and returns the expectations that failed. Any harm to
// the host is a failure too. So is a panic in one of the runtime's own actors, which the actor's restart would hide.
func (s *Session) Finish(ctx context.Context) ([]Failure, error) {
	s.start()
	end := time.Duration(0)
	for _, step := range s.lasting {
		end = max(end, step.Until)
	}
	if end >= s.Now() {
		if err := s.runTo(ctx, end); err != nil {
			return nil, err
		}
	}
	if crash := s.World.Crash(); crash != nil {
		s.fail(s.line, scenario.Mismatch{What: "the runtime", Expected: "not to panic", Found: crash.Error()})
	} else if harm := s.Harm(); harm != nil {
		s.fail(s.line, scenario.Mismatch{What: "the runtime", Expected: "to leave its host alone", Found: "that " + harm.What})
	}
	return s.failures, nil
}
