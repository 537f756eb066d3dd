package suite_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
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

// diagnosesOf plays a scenario, and writes each diagnosis that differs from the earlier ones in more than its figures.
// It asks after each change of status, and every 20 seconds of the first five minutes.
func diagnosesOf(t *testing.T, s scenario.Scenario) string {
	var out strings.Builder
	seen, changed := map[string]bool{}, false
	ask := func(session *runner.Session) {
		changed = false
		report, err := session.Report(t.Context())
		if err != nil || report.Diagnosis == nil { // some scenarios wedge the actor that makes reports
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
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	_, err := runner.Run(ctx, s, runner.Config{
		OnChange: func(time.Duration, messages.Change) { changed = true },
		AfterTick: func(session *runner.Session) {
			if now := session.Now(); changed || now < 5*time.Minute && now%(20*time.Second) == 0 {
				ask(session)
			}
			if session.Now() > 3*time.Hour+10*time.Minute { // the few that are longer only repeat one state
				stop()
			}
		},
	})
	if ctx.Err() == nil {
		require.NoError(t, err)
	}
	return out.String()
}

// The file shows a change of wording in a diff. Read that diff as someone would who has never seen the manual.
func TestTheDiagnosesOfEveryScenario(t *testing.T) {
	if testkit.UnderRace {
		t.Skip("repeats the suite, which another test runs under -race")
	}
	var all strings.Builder
	for _, s := range load(t) {
		fmt.Fprintf(&all, "# %s: %s\n", strings.TrimPrefix(s.File, "cases/"), s.Name)
		all.WriteString(modelsLine.ReplaceAllString(diagnosesOf(t, s), "actor.go:1") + "\n")
	}
	if *update {
		require.NoError(t, os.WriteFile(golden, []byte(all.String()), 0o644))
	}
	kept, err := os.ReadFile(golden)
	require.NoError(t, err)
	assert.Equal(t, string(kept), all.String(), "run: go test ./simulation/internal/suite -run Diagnoses -update")
}
