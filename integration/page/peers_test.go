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
	p.sees("#verdicts", `Live It has stalled, and its restart is put off: it waits for node-1\.$`)
	p.sees("#diagnosis", `A peer has had the same stall\. Its restart waits for node-1\.`)
	p.press(`[data-key="open:peers"]`)
	p.sees("#tree .details", "(?i)restarting › names node-1")
	p.save("peers")
}
