package suite_test

import (
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/simulation/internal/runner"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
	"github.com/nodehealth/nodehealth/simulation/internal/suite"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // the heap is small, and collections would take a quarter of the time
	goleak.VerifyTestMain(m)
}

func load(t *testing.T) []scenario.Scenario {
	scenarios, err := suite.Load()
	require.NoError(t, err)
	require.NotEmpty(t, scenarios)
	return scenarios
}

// outlasts returns a test of whether a scenario goes on for longer than a limit.
func outlasts(limit time.Duration) func(scenario.Scenario) bool {
	return func(s scenario.Scenario) bool {
		return slices.ContainsFunc(s.Steps, func(step scenario.Step) bool { return max(step.At, step.Until) > limit })
	}
}

func TestOneSeedGivesOneTraceAtAnyGOMAXPROCS(t *testing.T) {
	if testkit.UnderRace {
		t.Skip("repeats the suite, which another test runs under -race")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	trace := func(s scenario.Scenario, seed uint64, procs int) string {
		runtime.GOMAXPROCS(procs)
		var out strings.Builder
		s.Seed = seed
		_, err := runner.Run(t.Context(), s, runner.Config{Trace: &out})
		require.NoError(t, err)
		return out.String()
	}
	seedMatters, limit := false, 10*time.Minute
	if os.Getenv("NODEHEALTH_SOAK") != "" {
		limit = 3 * time.Hour // the few longer scenarios only repeat one state
	}
	for _, s := range slices.DeleteFunc(load(t), outlasts(limit)) {
		first := trace(s, 7, 1)
		assert.Equal(t, first, trace(s, 7, 8), s.Name)
		seedMatters = seedMatters || first != trace(s, 8, 1)
	}
	assert.True(t, seedMatters, "the seed picks the order of the messages")
}

func TestEveryScenarioSurvivesBeingWrittenBack(t *testing.T) {
	for _, s := range load(t) {
		again, err := scenario.Parse(s.File, scenario.Marshal(s))
		require.NoError(t, err)
		again[0].Line = s.Line
		for i := range s.Steps {
			again[0].Steps[i].Line = s.Steps[i].Line
		}
		assert.Equal(t, s, again[0])
	}
}
