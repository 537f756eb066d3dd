//go:build unix

package deploy_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/testkit/manual"
	"github.com/nodehealth/nodehealth/messages"
)

const runbook = "../docs/reference/reasons.md"

var update = flag.Bool("update", false, "rewrite the runbook's advice from the catalogue")

// advised returns the first columns of a table of the runbook, and wants advice in each row's last.
func advised(t *testing.T, heading string, columns int) (rows [][]string) {
	for _, row := range manual.Table(t, runbook, heading) {
		require.Greater(t, len(row), columns, row)
		assert.NotEmpty(t, row[len(row)-1], "nothing to do for %s", row[0])
		rows = append(rows, row[:columns])
	}
	return rows
}

func TestTheRunbookHasEveryStall(t *testing.T) {
	var want [][]string
	for _, kind := range messages.StallKinds() {
		want = append(want, []string{string(kind)})
	}
	assert.Equal(t, want, advised(t, "## Stalls", 1))
}

func TestTheRunbookHasEveryAlert(t *testing.T) {
	var want [][]string
	for _, a := range readAlerts(t) {
		want = append(want, []string{a.Alert, a.Labels.Severity})
	}
	assert.Equal(t, want, advised(t, "## Alerts", 2))
}

// general stands in for the names that a diagnosis puts into a step.
var general = strings.NewReplacer(" {errors}", "", " through the node's maintenance route", "", "{store}", "the store", "{code}", "the code", "{actor}", "the actor", "{partitions}", "the partition", "{heldBy}", "that store or dependency")

// reasonRows has a row for each reason, in the order of the alphabet.
func reasonRows(t *testing.T) (rows []string) {
	for _, info := range messages.Reasons() {
		var steps, helps []string
		kindsOf := map[string][]string{}
		for _, r := range rules.Remedies() {
			if step := general.Replace(r.Step); r.Reason == info.Reason {
				if kindsOf[step] == nil {
					steps = append(steps, step)
				}
				kindsOf[step], helps = append(kindsOf[step], cmp.Or(string(r.Kind), "others")), append(helps, string(r.Helps))
			}
		}
		require.NotEmpty(t, steps, "the catalogue has no step for %s", info.Reason)
		if len(slices.Compact(helps)) > 1 {
			helps[0] = "depends"
		}
		for i, step := range steps {
			if len(steps) > 1 {
				steps[i] = "**" + strings.Join(kindsOf[step], ", ") + ":** " + step
			}
		}
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %s | %s |\n", info.Reason, info.Meaning, helps[0], strings.Join(steps, " ")))
	}
	slices.Sort(rows)
	return rows
}

// The advice is written once, in the catalogue from which a diagnosis takes its next step.
func TestTheRunbookGivesTheCataloguesAdvice(t *testing.T) {
	page, err := os.ReadFile(runbook)
	require.NoError(t, err)
	var want strings.Builder
	heading := ""
	for line := range strings.Lines(string(page)) {
		switch cells := strings.Split(line, "|"); {
		case strings.HasPrefix(line, "#"):
			heading = strings.TrimSpace(line)
		case heading == "## Reasons" && strings.HasPrefix(line, "|-"):
			line += strings.Join(reasonRows(t), "")
		case heading == "## Reasons" && strings.HasPrefix(line, "| `"):
			line = ""
		case heading == "## Stalls" && strings.HasPrefix(line, "| `"):
			cells[len(cells)-2] = " " + general.Replace(rules.StallStep(messages.StallKind(strings.Trim(cells[1], " `")))) + " "
			line = strings.Join(cells, "|")
		}
		want.WriteString(line)
	}
	assert.NotContains(t, want.String(), "{")
	if *update {
		require.NoError(t, os.WriteFile(runbook, []byte(want.String()), 0o644))
		return
	}
	assert.Equal(t, want.String(), string(page), "run: go test ./deploy -run Advice -update")
}
