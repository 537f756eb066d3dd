package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/ledger"
	"github.com/nodehealth/nodehealth/messages"
)

func TestThePostMortemOfADeadlockNamesTheLineThatWaits(t *testing.T) {
	t.Parallel()
	nodehealth, err := testkit.Build("github.com/nodehealth/nodehealth/cmd/nodehealth")
	require.NoError(t, err)
	source, err := os.ReadFile("internal/bank/account.go")
	require.NoError(t, err)
	before, _, found := strings.Cut(string(source), "a.frozen.Lock()")
	require.True(t, found)
	line := "account.go:" + strconv.Itoa(1+strings.Count(before, "\n"))

	sideBySide(t, map[string]func(*testkit.Process){
		"killed": (*testkit.Process).Kill, "drained": (*testkit.Process).Terminate,
	}, func(t *testing.T, _ string, end func(*testkit.Process)) {
		terminationLog := filepath.Join(t.TempDir(), "termination-log")
		l := ledger.Start(t, ledger.Config{Args: []string{"--termination-log", terminationLog}})
		l.SetFault("actor-deadlock")
		awaitStall(t, l, messages.StallActor)
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			cause, _ := os.ReadFile(terminationLog)
			require.Contains(t, string(cause), line)
		}, patience, pollGap)
		time.Sleep(time.Second) // the folder promises what is older than that

		end(l.Process)
		_ = l.Wait()
		story, err := exec.Command(nodehealth, "postmortem", l.Data).CombinedOutput()
		require.NoError(t, err, "%s", story)
		require.Regexp(t, regexp.MustCompile(`(?is)stalled.*`+line), string(story))

		l.Restart()
		report := l.AwaitReport("the previous run", func(report *messages.Report) bool { return report.PostMortem.Previous != nil })
		require.Equal(t, messages.EndedStalled, report.PostMortem.Previous.Ending)
	})
}

func TestEachFaultInTurnHasItsOwnLine(t *testing.T) {
	t.Parallel()
	l := ledger.Start(t, ledger.Config{})
	for _, step := range []struct{ fault, file, code string }{
		{"actor-deadlock", "account.go", "a.frozen.Lock()"},
		{"drivers-wedge", "catalogue.go", "<-cleared"},
		{"command-hang", "gate.go", "select {"},
	} {
		l.SetFault(step.fault)
		var found messages.Evidence
		l.AwaitReport("the evidence of "+step.fault, func(report *messages.Report) bool {
			i := slices.IndexFunc(report.Evidence, func(e messages.Evidence) bool {
				return e.Trigger == messages.ReasonStalled && e.Stall == stalls[step.fault] && e.EndedAt.IsZero()
			})
			if i >= 0 {
				found = report.Evidence[i]
			}
			return i >= 0
		})
		require.True(t, found.Sure, found.Summary)
		require.Equal(t, step.file, filepath.Base(found.Line.File), found.Summary)
		sources, err := filepath.Glob("internal/*/" + step.file)
		require.NoError(t, err)
		source, err := os.ReadFile(sources[0])
		require.NoError(t, err)
		require.Contains(t, strings.Split(string(source), "\n")[found.Line.Line-1], step.code)
		t.Log(found.Summary)

		l.ClearFault(step.fault)
		l.AwaitReport("the end of all the evidence", func(report *messages.Report) bool {
			return !slices.ContainsFunc(report.Evidence, func(e messages.Evidence) bool { return e.EndedAt.IsZero() })
		})
	}
}
