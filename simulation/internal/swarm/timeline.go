package swarm

import (
	"fmt"
	"strings"

	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// heading is the plan's options and node, as a scenario file has them.
func (p plan) heading() string {
	heading, _, _ := strings.Cut(string(scenario.Marshal(p.scenario())), "steps:")
	return heading + "\n"
}

// announce sets an incident apart from the steps that follow from it, in the columns of the runner's trace.
func (h *host) announce(kind string, i *incident) {
	if h.trace != nil && h.going() {
		fmt.Fprintf(h.trace, "%10s  %-7s  %s\n", scenario.Format(h.session.Now()), kind, strings.TrimSuffix(i.fault+": "+i.target, ": "))
	}
}
