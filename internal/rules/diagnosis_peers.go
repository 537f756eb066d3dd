package rules

import (
	"fmt"
	"slices"

	"github.com/nodehealth/nodehealth/messages"
)

// weighPeers adds what the restarts of peers have shown of a stall that holds. A peer that has not come back from
// its restart shows nothing either way.
func (c *diagnosed) weighPeers() {
	shared, waits := c.liveness.Shared, c.liveness.PutOff != nil
	if shared == nil {
		return
	}
	switch {
	case shared.Outcome == messages.OutcomeCured:
		c.remedy.Helps = yes
	case shared.LastFailure == messages.OutcomeStalledAgain && waits:
		c.remedy.Helps = no
		if c.restartsTried() == 0 {
			c.remedy.Step = rollBack + " " + c.remedy.Step
		}
	case shared.FailedTrials > 0, shared.Outcome == messages.OutcomePending && waits:
		c.remedy.Helps = unknown
	}
	c.say("{shared}.")
}

func sharedInWords(s *messages.SharedStall) string {
	said := fmt.Sprint(s.Peers, " peers have the same trouble")
	if s.Peers <= 1 {
		said = "a peer has had the same trouble"
	}
	switch {
	case s.Outcome == messages.OutcomeCured:
		return said + ", and a restart cured it on " + PeerInWords(s.First)
	case s.FailedTrials > 0:
		return said + ", and " + FailedTrialsInWords(s)
	default:
		return said
	}
}

// failsHere reports whether the root cause is a store that works for the node's peers.
func (c *diagnosed) failsHere() bool {
	return slices.ContainsFunc(c.troubles, func(t Trouble) bool {
		peers, ok := t.Details.(*messages.PeersDetails)
		return ok && slices.Contains(peers.FailingHere, c.errorsPath())
	})
}
