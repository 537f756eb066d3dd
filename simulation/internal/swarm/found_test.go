package swarm_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/runner"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// These are no cases of the suite, since a scenario cannot expect what subscribers are told.
func TestSubscribersAreToldWhatFollowsARuntimeStall(t *testing.T) {
	scenarios, err := scenario.Parse("found.yaml", []byte(`
name: Close ends it
steps:
  - {at: 4s, do: runtime.wedge}
  - {at: 4m, do: health.close}
  - {at: 5m, do: runtime.heal, expect: {components: {liveness: UP}}}
---
name: another stall begins at the tick when it ends
steps:
  - {at: 4s, do: runtime.wedge}
  - {at: 1m, do: commands.begin}
  - {at: 4m0.5s, do: runtime.heal}
  - {at: 5m, expect: {components: {liveness: DOWN}}}`))
	require.NoError(t, err)
	for i, last := range []messages.Status{messages.Up, messages.Down} {
		s := scenarios[i]
		for s.Seed = range 20 {
			var told messages.Status
			failures, err := runner.Run(t.Context(), s, runner.Config{OnChange: func(_ time.Duration, change messages.Change) {
				if change.Path == messages.PathLiveness {
					told = change.Status
				}
			}})
			require.NoError(t, err)
			require.Empty(t, failures)
			assert.Equal(t, last, told, "%s, seed %d", s.Name, s.Seed)
		}
	}
}
