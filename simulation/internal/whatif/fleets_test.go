package whatif_test

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/simulation/internal/whatif"
)

func TestPeersKeepAFleetUpAtAnySize(t *testing.T) {
	sizes := []int{3, 30, 100}
	if os.Getenv("NODEHEALTH_SOAK") != "" {
		sizes = append(sizes, 1000)
	}
	rows, err := whatif.Fleets(t.Context(), actors.DefaultOptions(), whatif.Kubelet{Period: 10 * time.Second, FailureThreshold: 3}, sizes)
	require.NoError(t, err)
	require.Len(t, rows, 2*len(sizes))
	for _, row := range rows {
		assert.Zero(t, row.Alone.LeastServing, row)
		if row.Curable {
			assert.Equal(t, row.Nodes, row.Peers.Restarts, row)
			assert.Equal(t, row.Nodes-max(row.Nodes/4, 1), row.Peers.LeastServing, row)
			assert.Positive(t, row.Peers.AllCured, row)
		} else {
			assert.Equal(t, 3, row.Peers.Restarts, row)
			assert.Equal(t, row.Nodes-1, row.Peers.LeastServing, row)
		}
	}
}
