package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/testkit/node"
	"github.com/nodehealth/nodehealth/internal/testkit/peered"
	"github.com/nodehealth/nodehealth/messages"
)

func TestFleetShowsWhoWaitsForWhom(t *testing.T) {
	t.Parallel()
	var fleet peered.Fleet
	var urls []string
	options := node.Options()
	options.StallTimeout = 300 * time.Millisecond
	for i, id := range []string{"node-1", "node-2", "node-3", "node-4"} {
		options.ObserveOnly = i == 3
		n := node.Start(t, id, actors.WithOptions(options))
		fleet.Add(t, n.NodeHealth)
		fleet.Exchange()
		work, err := n.AddCondition("work", actors.Critical())
		require.NoError(t, err)
		require.NoError(t, work.Set(messages.Verdict{Status: messages.Down}))
		n.Until(func(report *messages.Report) bool {
			return len(report.Find("liveness").Details.(*messages.LivenessDetails).Stalls) > 0 && report.Live == (i > 0)
		})
		urls = append(urls, serve(t, n))
	}
	assert.Contains(t, nodehealth(t, "fleet", urls...).stdout, `
Restarts put off
  node-2, node-3: waiting for node-1, to see whether a restart helps
  node-4: set only to observe
`)
	type wait struct {
		Nodes []string
		For   messages.PeerList
	}
	waits := decode[struct{ Waits []wait }](t, nodehealth(t, "fleet", append(urls, "--json")...).stdout).Waits
	assert.Equal(t, wait{[]string{"node-2", "node-3"}, messages.PeerList{Count: 1, Names: []string{"node-1"}}}, waits[0])
}
