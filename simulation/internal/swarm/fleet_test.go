package swarm

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/simulation/internal/fleet"
)

// A fleet has no scenario file, so the swarm's finds are kept by their seeds.
func TestFleetsThatOnceBrokeAPromise(t *testing.T) {
	for seed, what := range map[uint64]string{
		3309:  "nodes restart under new names behind a partition, which heals while they are away",
		16750: "a node is back under a new name before the news of its restart has arrived",
		27722: "a node is killed before it can say that it takes its turn, and is missed after its heir has come",
	} {
		plan := drawFleet(seed)
		require.True(t, plan.Renames, "seed %d no longer draws this: %s", seed, what)
		events, err := fleet.Play(t.Context(), plan)
		require.NoError(t, err)
		assert.Nil(t, checkFleet(plan, events), what)
	}
}
