package swarm

import (
	"context"
	"fmt"
	"io"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/fleet"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
	"github.com/nodehealth/nodehealth/simulation/internal/swarm/fleets"
)

// playSeed plays a seed's node and, unless that breaks a promise, its fleet. trace may be nil.
func playSeed(ctx context.Context, p plan, trace io.Writer) (Outcome, error) {
	outcome, err := play(ctx, p, trace)
	if err != nil || outcome.Violation != nil {
		return outcome, err
	}
	drawn := fleets.Draw(p.seed)
	events, err := fleet.Play(ctx, drawn)
	if err != nil {
		return Outcome{}, fmt.Errorf("the fleet of seed %d: %w", p.seed, err)
	}
	outcome.Violation = fleets.Check(drawn, events)
	outcome.InFleet = outcome.Violation != nil
	if trace != nil {
		fmt.Fprintf(trace, "\n%s\n", fleets.Describe(drawn))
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
