package scenario_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// The scenarios are not run, since some expect verdicts that a later release may correct.
func TestTheReleasedScenariosOpen(t *testing.T) {
	for release, want := range map[string]struct{ scenarios, steps int }{"v1": {91, 417}, "v2": {166, 785}} {
		files, err := filepath.Glob("../../../internal/release/testdata/" + release + "/scenarios/*.yaml")
		require.NoError(t, err)
		scenarios, steps := 0, 0
		for _, file := range files {
			loaded, err := scenario.Load(file)
			require.NoError(t, err)
			for _, s := range loaded {
				scenarios, steps = scenarios+1, steps+len(s.Steps)
			}
		}
		assert.Equal(t, want.scenarios, scenarios, release)
		assert.Equal(t, want.steps, steps, release)
	}
}
