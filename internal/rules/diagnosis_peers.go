package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/nodehealth/nodehealth/messages"
)

// weighPeers adds what the restarts of peers have shown of a stall that holds. It comes before the node's own
// memory, which knows better.
func (c *diagnosed) weighPeers(d *messages.Diagnosis) {
	shared := c.liveness.Shared
	if shared == nil {
		return
	}
	waits := c.liveness.PutOff != nil
	switch {
	case shared.Outcome == messages.OutcomeCured:
		d.RestartHelps = yes
	case shared.Outcome == messages.OutcomeNotBack, shared.FailedTrials > 0 && !waits:
		d.RestartHelps = unknown
	case shared.FailedTrials > 0:
		d.RestartHelps = no
	case shared.Outcome == messages.OutcomePending && waits:
		d.RestartHelps = unknown
	}
	d.Summary += " {shared}"
}

func sharedInWords(s *messages.SharedStall) string {
	if s == nil {
		return ""
	}
	said := fmt.Sprint(s.Peers, " peers have the same stall")
	if s.Peers <= 1 {
		said = "A peer has had the same stall"
	}
	switch {
	case s.Outcome == messages.OutcomeCured:
		return fmt.Sprintf("%s, and a restart cured it on %s.", said, cmp.Or(s.First, "one"))
	case s.FailedTrials > 0:
		return fmt.Sprintf("%s, and %s.", said, FailedTrialsInWords(s))
	default:
		return said + "."
	}
}

// awaited is whom the node waits for.
func (c *diagnosed) awaited() string {
	if shared := c.liveness.Shared; shared != nil && shared.WaitsFor.Count > 0 {
		return PeersInWords(shared.WaitsFor)
	}
	return "its turn among its peers"
}

// failsHere reports whether the root cause is a store that works for the node's peers.
func (c *diagnosed) failsHere() bool {
	path := c.Path
	if group, ok := c.Details.(*messages.LeaseGroupDetails); ok && c.Reason == messages.ReasonLeaseStoreDown {
		path = "leaseStores/" + group.LeaseStore.Name
	}
	return slices.ContainsFunc(c.troubles, func(t Trouble) bool {
		peers, ok := t.Details.(*messages.PeersDetails)
		return ok && slices.Contains(peers.FailingHere, path)
	})
}
