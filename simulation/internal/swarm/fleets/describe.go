package fleets

import (
	"fmt"
	"strings"

	"github.com/nodehealth/nodehealth/simulation/internal/fleet"
)

// Describe words all of a plan that its events do not show.
func Describe(p fleet.Plan) string {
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
