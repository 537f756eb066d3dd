package swarm

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/fleet"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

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

// describeFleet puts into words the parts of a plan that its events do not show.
func describeFleet(p fleet.Plan) string {
	var out strings.Builder
	lineIf := func(applies bool, format string, args ...any) {
		if applies {
			fmt.Fprintf(&out, "  "+format+"\n", args...)
		}
	}
	k, n := p.Kubelet, p.Network
	fmt.Fprintf(&out, "A fleet of %d, with a stallTimeout of %s\n", len(p.Nodes), p.Options.StallTimeout)
	lineIf(true, "the kubelet probes every %s, and acts on failure number %d", k.Period, k.FailureThreshold)
	lineIf(true, "gossip takes up to %s, and %.0f%% is lost; a node is missed after %s, and found in %s", n.Delay, 100*n.Loss, n.Detect, n.Find)
	lineIf(n.Partition.To > 0, "the first %d are cut off from %s to %s", n.Partition.First, n.Partition.From, n.Partition.To)
	lineIf(p.ComesBack, "the stall comes back %s into each run", p.BackAfter)
	lineIf(p.MaxDelay > 0, "peers put a restart off for %s at most", p.MaxDelay)
	lineIf(p.Lost > 0, "the first node to be restarted never comes back")
	lineIf(p.Renames, "each new process has another name")
	for i, node := range p.Nodes {
		lineIf(node.Forgets, "%s has no memory", fleet.Name(i))
		lineIf(node.ObserveOnly, "%s has observeOnly", fleet.Name(i))
		lineIf(node.NoRestart.To > 0, "%s is in maintenance from %s to %s", fleet.Name(i), node.NoRestart.From, node.NoRestart.To)
		lineIf(node.StoreOutage.To > 0, "%s loses a store from %s to %s", fleet.Name(i), node.StoreOutage.From, node.StoreOutage.To)
	}
	return out.String()
}
