package swarm_test

import (
	"context"
	"maps"
	"math"
	"os/exec"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/swarm"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // the heap is small, and collections would take much of the time
	goleak.VerifyTestMain(m)
}

// fixedSeeds are few and cheap, and between them reach each fault, reason and stall twice. scripts/soak runs 10,000.
// If a change to the draws leaves something unreached, add a seed that reaches it. Seeds 342, 382 and 2048 once failed.
var fixedSeeds = []uint64{13, 19, 26, 40, 43, 55, 79, 97, 113, 114, 116, 123, 133, 184, 222, 246, 248, 249, 250, 270, 313, 315, 319, 342, 351, 360, 371, 380, 382, 2048}

func TestFixedSeedsKeepEveryPromiseAndReachEverything(t *testing.T) {
	result := swarm.Result{Faults: map[string]int{}, Reasons: map[messages.Reason]int{}, Stalls: map[messages.StallKind]int{}}
	for _, seed := range fixedSeeds {
		one, err := swarm.Run(t.Context(), swarm.Config{From: seed, Seeds: 1, Duration: time.Hour})
		require.NoError(t, err)
		for _, failure := range one.Failures {
			t.Errorf("nodehealth sim replay %d: %s", seed, failure.Violation)
		}
		result.Passed += one.Passed
		maps.Copy(result.Faults, one.Faults)
		maps.Copy(result.Reasons, one.Reasons)
		maps.Copy(result.Stalls, one.Stalls)
	}
	assert.Equal(t, len(fixedSeeds), result.Passed)

	for _, fault := range swarm.Faults() {
		assert.Positive(t, result.Faults[fault], fault)
	}
	for _, kind := range messages.StallKinds() {
		assert.Positive(t, result.Stalls[kind], kind)
	}
	var unreached []messages.Reason
	for _, info := range messages.Reasons() {
		if result.Reasons[info.Reason] == 0 {
			unreached = append(unreached, info.Reason)
		}
	}
	assert.ElementsMatch(t, unreached, []messages.Reason{
		messages.ReasonStarved, messages.ReasonMemoryPressure,
		messages.ReasonDescriptorsLow, messages.ReasonMemoryLow, messages.ReasonGoroutinesGrowing, messages.ReasonDuplicateID,
	}, "docs/internals/simulator.md names the reasons that are out of the swarm's reach")
}

func TestOneSeedGivesOneTimelineAtAnyGOMAXPROCS(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	replay := func(seed uint64, procs int) string {
		runtime.GOMAXPROCS(procs)
		var timeline strings.Builder
		_, err := swarm.Replay(t.Context(), seed, 10*time.Minute, &timeline)
		require.NoError(t, err)
		return timeline.String()
	}
	for seed := range uint64(5) {
		assert.Equal(t, replay(seed, 1), replay(seed, 8), "seed %d", seed)
	}
}

func TestTheCheckerImportsNoneOfTheRules(t *testing.T) {
	imports, err := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Imports}}", ".", "./checker").Output()
	require.NoError(t, err)
	assert.Contains(t, string(imports), "nodehealth/messages")
	assert.NotContains(t, string(imports), "internal/rules")
	assert.NotContains(t, string(imports), "internal/waitgraph")
}

func TestAnInterruptedSwarmKeepsWhatItFound(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	result, err := swarm.Run(ctx, swarm.Config{Seeds: math.MaxUint64, Duration: time.Minute, Progress: func(int, int) { interrupt() }})
	require.ErrorIs(t, err, context.Canceled)
	assert.Positive(t, result.Passed)
	assert.Empty(t, result.Failures)
}

func TestASeedThatPassesIsNotShrunk(t *testing.T) {
	_, err := swarm.Shrink(t.Context(), 1, time.Minute)
	require.EqualError(t, err, "the seed does not fail")
}
