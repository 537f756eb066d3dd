package page_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/testkit/node"
	"github.com/nodehealth/nodehealth/internal/testkit/peered"
	"github.com/nodehealth/nodehealth/messages"
)

func TestANodeThatWaitsForAPeerSaysForWhich(t *testing.T) {
	t.Parallel()
	browser(t)
	var fleet peered.Fleet
	options := node.Options()
	options.StallTimeout = 300 * time.Millisecond
	stalled := func(id string) *node.Node {
		n := node.Start(t, id, actors.WithOptions(options))
		fleet.Add(t, n.NodeHealth)
		fleet.Exchange()
		work, err := n.AddCondition("work", actors.Critical())
		require.NoError(t, err)
		require.NoError(t, work.Set(messages.Verdict{Status: messages.Down}))
		return n
	}
	stalled("node-1").Until(func(report *messages.Report) bool { return !report.Live })
	p := show(t, stalled("node-2"))
	p.sees("#verdicts", `Live It has stalled, and its restart waits for node-1\.$`)
	p.sees("#diagnosis", `node-1`)
	p.sees("#peers", `^Peers 1 in reach · 1 stalled node-1 restarts first\..* node-2 \(this node\) stalled, waits for node-1 node-1 restarts first$`)
	p.press(`[data-key="open:peers"]`)
	p.sees("#tree .details", "(?i)restarting › names node-1")
	p.isPlain()
	p.save("peers")

	healthy := node.Start(t, "node-3")
	fleet.Add(t, healthy.NodeHealth)
	fleet.Exchange()
	show(t, healthy).sees("#peers", `^Peers 2 in reach · 2 stalled node-3 \(this node\) live node-1 is restarting node-2 stalled, waits$`)
}
