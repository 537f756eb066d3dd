package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit/ledger"
	"github.com/nodehealth/nodehealth/messages"
)

func TestTroubleBetweenActorsOnlyDegradesTheNode(t *testing.T) {
	t.Parallel()
	type verdict struct {
		reason messages.Reason
		says   string
	}
	sideBySide(t, map[string]verdict{
		"request-cycle":   {messages.ReasonRequestCycle, `"cycle-fees" awaits "cycle-rates" (faults.rateRequest), and "cycle-rates" awaits "cycle-fees" (faults.discountRequest)`},
		"lost-replies":    {messages.ReasonUnanswered, `mute-rates" has left 100% of the recent faults.rateRequest requests unanswered`},
		"growing-mailbox": {messages.ReasonOverloaded, `slow-rates" is working, but its mailbox has`},
	}, func(t *testing.T, fault string, want verdict) {
		l := ledger.Start(t, ledger.Config{Options: steadyOptions})
		for range 2 { // a fault can be set again
			l.SetFault(fault)
			require.Contains(t, l.AwaitReason("actors/faults.rateDesk", want.reason).Find("actors/faults.rateDesk").Message, want.says)
			requireProbes(t, l, 200, 200)
			l.ClearFault(fault)
			awaitWell(l)
		}
		requireAlwaysLive(t, l)
	})
}
