package runner_test

import (
	"context"
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/nodehealth/nodehealth/simulation/internal/runner"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func parse(t testing.TB, content string) scenario.Scenario {
	scenarios, err := scenario.Parse("f.yaml", []byte(content))
	require.NoError(t, err)
	return scenarios[0]
}

func run(t *testing.T, content string, config runner.Config) (lines []string) {
	failures, err := runner.Run(t.Context(), parse(t, content), config)
	require.NoError(t, err)
	for _, failure := range failures {
		lines = append(lines, failure.String())
	}
	return lines
}

func TestEveryKindOfExpectationCanFail(t *testing.T) {
	assert.Equal(t, []string{
		"f.yaml:3: at 2s: expected ready false, found true",
		"f.yaml:3: at 2s: expected live false, found true",
		"f.yaml:3: at 2s: expected status DOWN, found UP",
		"f.yaml:3: at 2s: expected stalls [kernel], found []",
		"f.yaml:4: at 2s: expected ownership/g status DOWN, found UP",
		"f.yaml:4: at 2s: expected ownership/g reason owns_none, found null",
		"f.yaml:5: at 2s: expected ownership/g owned [0], found [0, 1]",
		"f.yaml:5: at 2s: expected ownership/g share [1, 0], found [0, 1]",
		"f.yaml:5: at 2s: expected ownership/g members null, found [node-1]",
		"f.yaml:5: at 2s: expected ownership/g handover true, found false",
		"f.yaml:6: at 2s: expected liveness fatal {part: null}, found null",
		"f.yaml:7: at 2s: expected executor contexts {other: {appendsQueued: 0}}, found {default: {appendsQueued: 0, commandsInFlight: 0, failureShare: 0}}",
		"f.yaml:9: at 3s: expected ownership/g {status: UP}, found no such component",
	}, run(t, `node: {leaseGroups: [{name: g, partitions: 2}]}
steps:
  - {at: 2s, expect: {ready: false, live: false, status: DOWN, stalls: [kernel]}}
  - {at: 2s, expect: {components: {ownership/g: {status: DOWN, reason: owns_none, partitions: 2}}}}
  - {at: 2s, expect: {components: {ownership/g: {owned: [0], share: [1, 0], members: null, handover: true}}}}
  - {at: 2s, expect: {components: {liveness: {fatal: {part: ""}}}}}
  - {at: 2s, expect: {components: {executor: {contexts: {other: {appendsQueued: 0}}}}}}
  - {at: 2s, do: component.remove, target: ownership/g}
  - {at: 3s, expect: {components: {ownership/g: UP}}}
`, runner.Config{}))
}

func TestALastingExpectationIsCheckedAtEveryTickUpToItsEnd(t *testing.T) {
	assert.Equal(t, []string{
		"f.yaml:3: at 6s: expected live true, found false",
		"f.yaml:4: at 6s: expected live true, found false",
	}, run(t, `steps:
  - {at: 1s, until: 5s, expect: {live: true}}
  - {at: 1s, until: 6s, expect: {live: true}}
  - {at: 1s, until: 1h, expect: {live: true}}
  - {at: 2s, do: health.close}
  - {at: 5s, do: fatal}
`, runner.Config{}))
}

func TestStepsAndTicksTakeTheirTurns(t *testing.T) {
	var order []string
	note := func(s *runner.Session, what string) {
		if !s.Health.Running() {
			what += "(closed)"
		}
		order = append(order, what+"@"+s.Now().String())
	}
	s := parse(t, `steps:
  - {at: 0s, do: commands.begin}
  - {at: 0s, expect: {live: true}}
  - {at: 0s, do: commands.finish}
  - {at: 1s, do: process.pause, for: 10500ms}
  - {at: 3s, do: drivers.wedge}
  - {at: 11500ms, do: drivers.heal}
  - {at: 12s, do: health.close}
  - {at: 12250ms, do: health.start}
  - {at: 13s, until: 14s, expect: {live: true}}
`)
	session, err := runner.Open(s, runner.Config{AfterTick: func(s *runner.Session) { note(s, "tick") }})
	require.NoError(t, err)
	defer session.Close()
	for _, step := range s.Steps {
		require.NoError(t, session.Step(t.Context(), step))
		if step.Do != "" {
			note(session, string(step.Do))
		}
	}
	failures, err := session.Finish(t.Context())
	require.NoError(t, err)
	assert.Empty(t, failures)
	assert.Equal(t, []string{
		"commands.begin(closed)@0s", "commands.finish@0s", "tick@1s",
		"process.pause@11.5s", "drivers.wedge@11.5s", "drivers.heal@11.5s", "tick@11.5s", "tick@12s",
		"health.close(closed)@12s", "health.start@12.25s", "tick@13.25s",
	}, order)
}

func TestTheTraceTellsActionsChangesAndFailures(t *testing.T) {
	var trace strings.Builder
	run(t, `node: {stores: [events]}
steps:
  - {at: 5s, do: store.fail, target: events}
  - {at: 1m, expect: {ready: true}}
`, runner.Config{Trace: &trace})
	assert.Regexp(t, `(?s) 5s  do       store.fail, target: events\n`+
		`.*  change   stores/events DOWN lost_contact\n`+
		`.*  verdict  ready: false, live: true, DOWN lost_contact\n`+
		` +1m  FAIL     expected ready true, found false\n$`, trace.String())
}

func TestARunEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var last time.Duration
	_, err := runner.Run(ctx, parse(t, "steps: [{at: 700h, expect: {live: true}}]"), runner.Config{AfterTick: func(s *runner.Session) {
		last = s.Now()
		cancel()
	}})
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, time.Second, last)
}

// A swarm makes thousands of runs, which share their actor systems.
func TestNothingKeepsARunInMemory(t *testing.T) {
	s := parse(t, oneOfEach+`
  - {at: 3s, do: actor.block, target: accounts}
  - {at: 3s, do: store.hang, target: search, leak: true}
  - {at: 3s, do: supervisor.run, target: ingest, result: hang}
  - {at: 3s, do: component.remove, target: ownership/orders}
  - {at: 1m, do: runtime.panic}
`)
	session, err := runner.Open(s, runner.Config{})
	require.NoError(t, err)
	for _, step := range s.Steps {
		require.NoError(t, session.Step(t.Context(), step))
	}
	system, health := session.World.System(), weak.Make(session.Health)
	session.Close()

	assert.Eventually(t, func() bool {
		runtime.GC()
		return health.Value() == nil
	}, 10*time.Second, time.Millisecond)
	runtime.KeepAlive(system)
}
