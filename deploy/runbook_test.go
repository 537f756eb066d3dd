//go:build unix

package deploy_test

import (
	"cmp"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/testkit/manual"
	"github.com/nodehealth/nodehealth/messages"
)

const runbook = "../docs/runbook.md"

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

func TestTheRunbookHasEveryReasonAsTheCatalogueHasIt(t *testing.T) {
	var want [][]string
	for _, info := range messages.Reasons() {
		var kinds []string
		for _, kind := range info.Kinds {
			kinds = append(kinds, string(kind))
		}
		want = append(want, []string{string(info.Reason), cmp.Or(strings.Join(kinds, ", "), "any"), info.Meaning})
	}
	assert.ElementsMatch(t, want, advised(t, "## Reasons", 3))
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

// The advice is written once, in the catalogue that a diagnosis takes its next step from.
func TestTheRunbookGivesTheCataloguesAdvice(t *testing.T) {
	page, err := os.ReadFile(runbook)
	require.NoError(t, err)
	advice := map[string]map[string]string{"## Reasons": {}, "## Stalls": {}}
	for _, r := range rules.Remedies() {
		step := r.Step + " A restart helps: " + string(r.Helps) + "."
		if r.Kind != "" {
			step = "**" + string(r.Kind) + ":** " + step
		}
		advice["## Reasons"][string(r.Reason)] = strings.TrimSpace(advice["## Reasons"][string(r.Reason)] + " " + step)
	}
	for _, kind := range messages.StallKinds() {
		advice["## Stalls"][string(kind)] = rules.StallStep(kind)
	}

	var want strings.Builder
	heading := ""
	for line := range strings.Lines(string(page)) {
		if strings.HasPrefix(line, "#") {
			heading = strings.TrimSpace(line)
		}
		if cells := strings.Split(line, "|"); advice[heading] != nil && strings.HasPrefix(line, "| `") {
			cells[len(cells)-2] = " " + advice[heading][strings.Trim(cells[1], " `")] + " "
			line = strings.Join(cells, "|")
		}
		want.WriteString(line)
	}
	if *update {
		require.NoError(t, os.WriteFile(runbook, []byte(want.String()), 0o644))
		return
	}
	assert.Equal(t, want.String(), string(page), "run: go test ./deploy -run Advice -update")
}
