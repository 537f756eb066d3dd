package suite_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/plain"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/runner"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

const golden = "testdata/diagnoses.txt"

var update = flag.Bool("update", false, "rewrite "+golden)

var (
	figures    = regexp.MustCompile(`\d[\d.:TZhms-]*`)
	modelsLine = regexp.MustCompile(`\w+\.go:\d+`) // which moves when the model is edited
)

// longestDiagnosed is how long a scenario is asked for diagnoses. The few that are longer only repeat one state.
const longestDiagnosed = 3*time.Hour + 10*time.Minute

// diagnosesOf plays a scenario, which must pass, and writes each diagnosis that differs from the earlier ones in more than its figures.
// It asks after each change of status, and every 20 seconds of the first five minutes.
func diagnosesOf(t *testing.T, s scenario.Scenario) string {
	var out strings.Builder
	seen, changed := map[string]bool{}, false
	// The actor that makes reports may be wedged, and would then never answer.
	wedged := slices.ContainsFunc(s.Steps, func(step scenario.Step) bool { return step.Do == scenario.RuntimeWedge && step.Target == "" })
	ask := func(session *runner.Session) {
		changed = false
		if wedged || testkit.UnderRace { // there the reports would double the time, and the wording is the same
			return
		}
		report, err := session.Report(t.Context())
		require.NoError(t, err)
		if report.Diagnosis == nil {
			return
		}
		d := *report.Diagnosis
		d.NextStep = rules.WithCommands(d, "http://localhost:8080")
		if wording := figures.ReplaceAllString(d.String(), ""); !seen[wording] {
			seen[wording] = true
			plain.CheckReport(t, report)
			plain.CheckDiagnosis(t, d)
			fmt.Fprintf(&out, "\nAt %s. Restart helps: %s.\n  %s\n  %s\n", scenario.Format(session.Now()), d.RestartHelps, d.Summary, d.NextStep)
		}
	}
	failures, err := runner.Run(t.Context(), s, runner.Config{
		OnChange: func(time.Duration, messages.Change) { changed = true },
		AfterTick: func(session *runner.Session) {
			if now := session.Now(); changed && now <= longestDiagnosed || now < 5*time.Minute && now%(20*time.Second) == 0 {
				ask(session)
			}
		},
	})
	require.NoError(t, err)
	require.Empty(t, failures)
	return out.String()
}

// The file shows a change of wording in a diff. Read that diff as someone would who has never seen the manual.
//
// "nodehealth sim run --seeds" tries other orders of the messages, and scripts/soak has it try 100.
func TestEveryScenarioPassesAndHasItsDiagnoses(t *testing.T) {
	scenarios := load(t)
	told := make([]string, len(scenarios))
	t.Run("scenario", func(t *testing.T) {
		for i, s := range scenarios {
			t.Run(s.Name, func(t *testing.T) {
				t.Parallel()
				diagnoses := modelsLine.ReplaceAllString(diagnosesOf(t, s), "actor.go:1")
				told[i] = fmt.Sprintf("# %s: %s\n%s\n", strings.TrimPrefix(s.File, "cases/"), s.Name, diagnoses)
			})
		}
	})
	if testkit.UnderRace || slices.Contains(told, "") { // a scenario that failed, or that -run left out, tells nothing
		return
	}
	all := strings.Join(told, "")
	if *update {
		require.NoError(t, os.WriteFile(golden, []byte(all), 0o644))
	}
	kept, err := os.ReadFile(golden)
	require.NoError(t, err)
	assert.Equal(t, string(kept), all, "run: go test ./simulation/internal/suite -run Diagnoses -update")
}
