package swarm

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/fleet"
	"github.com/nodehealth/nodehealth/simulation/internal/runner"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
	"github.com/nodehealth/nodehealth/simulation/internal/swarm/checker"
)

// Outcome is how one seed went.
type Outcome struct {
	Seed      uint64
	Violation *checker.Violation // nil if the seed passed
	InFleet   bool               // the violation is in the seed's fleet, so no scenario file can show it

	faults  map[string]bool
	reasons map[messages.Reason]bool
	stalls  map[messages.StallKind]bool
	steps   []step
}

// Replay runs one seed, and writes its node and its timeline.
func Replay(ctx context.Context, seed uint64, duration time.Duration, timeline io.Writer) (Outcome, error) {
	if err := checkDuration(duration); err != nil {
		return Outcome{}, err
	}
	p := draw(seed, duration)
	heading, _, _ := strings.Cut(string(scenario.Marshal(p.scenario())), "steps:")
	if _, err := fmt.Fprintln(timeline, heading); err != nil {
		return Outcome{}, err
	}
	return playSeed(ctx, p, timeline)
}

// play plays a plan's node, and stops at the first violation. trace may be nil.
func play(ctx context.Context, p plan, trace io.Writer) (Outcome, error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	h := &host{plan: p, coupling: newCoupling(p), begun: map[string]bool{}}
	reasons, stalls := map[messages.Reason]bool{}, map[messages.StallKind]bool{}
	config := runner.Config{
		Trace: trace,
		AfterTick: func(*runner.Session) {
			for _, kind := range checker.FailingStalls(h.session.Health) {
				stalls[kind] = true
			}
			h.checker.Ticked()
			if h.checker.Violation() != nil {
				stop()
			}
		},
		OnChange: func(_ time.Duration, change messages.Change) {
			reasons[change.Reason] = true
			h.checker.Changed(change)
		},
	}
	var err error
	h.session, err = runner.Open(p.scenario(), config)
	if err != nil {
		return Outcome{}, fmt.Errorf("seed %d: %w", p.seed, err)
	}
	defer h.session.Close()
	first, err := h.session.Report(ctx)
	if err != nil {
		return Outcome{}, err
	}
	h.checker = checker.New(h.session.Host, p.scenario(), h.sources(), first)
	h.run(running)
	if h.err != nil && h.checker.Violation() == nil {
		return Outcome{}, fmt.Errorf("seed %d: %w", p.seed, h.err)
	}
	if h.checker.Unresponsive() {
		reasons[messages.ReasonUnresponsive] = true
	}
	return Outcome{p.seed, h.checker.Violation(), false, h.begun, reasons, stalls, h.taken}, nil
}

// playSeed plays a seed's node and, unless the node breaks a promise, the seed's fleet. trace may be nil.
func playSeed(ctx context.Context, p plan, trace io.Writer) (Outcome, error) {
	outcome, err := play(ctx, p, trace)
	if err != nil || outcome.Violation != nil {
		return outcome, err
	}
	drawn := drawFleet(p.seed)
	events, err := fleet.Play(ctx, drawn)
	if err != nil {
		return Outcome{}, fmt.Errorf("the fleet of seed %d: %w", p.seed, err)
	}
	outcome.Violation = checkFleet(drawn, events)
	outcome.InFleet = outcome.Violation != nil
	if trace != nil {
		fmt.Fprintf(trace, "\n%s\n", describeFleet(drawn))
	}
	for _, e := range events {
		if outcome.InFleet && e.At > outcome.Violation.At {
			break
		}
		outcome.reasons[messages.Reason(e.Detail)] = true
		if trace != nil && e.At > 0 {
			fmt.Fprintf(trace, "%10s  %s\n", scenario.Format(e.At), e)
		}
	}
	return outcome, nil
}
