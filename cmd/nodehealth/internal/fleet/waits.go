package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/terminal"
	"github.com/nodehealth/nodehealth/messages"
)

// wait is what the restarts of some stalled nodes wait for.
type wait struct {
	Nodes []string          `json:"nodes"`
	By    messages.PutOffBy `json:"by"`
	// The rest is set for a wait on peers. It comes from the first of the nodes.
	For       messages.PeerList       `json:"for,omitzero"`
	First     string                  `json:"first,omitempty"`
	Outcome   messages.RestartOutcome `json:"outcome,omitempty"`
	NextTrial time.Time               `json:"nextTrial,omitzero"`
}

func waitOf(liveness *messages.LivenessDetails) *wait {
	switch shared := liveness.Shared; {
	case liveness.PutOff == nil:
		return nil
	case liveness.PutOff.By == messages.ByPeers && shared != nil:
		return &wait{By: messages.ByPeers, For: shared.WaitsFor, First: shared.First, Outcome: shared.Outcome, NextTrial: shared.NextTrial}
	default:
		return &wait{By: liveness.PutOff.By}
	}
}

// groupByWait groups the nodes that wait for the same thing, the largest group first.
func groupByWait(nodes []node) (waits []wait) {
	places := map[string]int{}
	for _, n := range nodes {
		if n.wait == nil {
			continue
		}
		likeness := fmt.Sprint(n.wait.By, n.wait.For, n.wait.Outcome)
		if _, known := places[likeness]; !known {
			places[likeness], waits = len(waits), append(waits, *n.wait)
		}
		group := &waits[places[likeness]]
		group.Nodes = append(group.Nodes, n.name())
	}
	slices.SortStableFunc(waits, func(a, b wait) int { return len(b.Nodes) - len(a.Nodes) })
	return waits
}

// ownWaits words the waits that have nothing to do with peers.
var ownWaits = map[messages.PutOffBy]string{
	messages.ByObserveOnly: "set only to observe",
	messages.ByMemory:      "waiting, because the last restart did not cure this",
	messages.ByMaintenance: "waiting for a maintenance to end",
}

func (w wait) String() string {
	if w.By != messages.ByPeers {
		return cmp.Or(ownWaits[w.By], "waiting for "+string(w.By))
	}
	whom := cmp.Or(terminal.Some(w.For.Names, namesShown), "a turn")
	if w.For.Count > len(w.For.Names) {
		whom = terminal.Count(w.For.Count, "node")
	}
	if !w.NextTrial.IsZero() {
		whom = "the next restart, at " + w.NextTrial.UTC().Format(time.RFC3339)
	}
	outcomes := map[messages.RestartOutcome]string{
		messages.OutcomePending:      ", to see whether a restart helps",
		messages.OutcomeCured:        "; a restart cured " + cmp.Or(w.First, "a peer"),
		messages.OutcomeStalledAgain: "; a restart did not help",
		messages.OutcomeNotBack:      "; a node has not come back from its restart, so nothing is known yet",
	}
	return "waiting for " + whom + outcomes[w.Outcome]
}
