package postmortem

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/messages"
)

func keepLast(lines [][]byte, _ int) [][]byte { return lines[len(lines)-1:] }

func keepNewest(lines [][]byte, budget int) [][]byte {
	return fairShare(lines, budget, func([]byte) string { return "" }, lineSize)
}

func lineSize(line []byte) int { return len(line) }

// keepFairly returns a compaction that gives each key a fair share. It reads of each line only the fields of Record.
func keepFairly[Record any](key func(Record) string) func(lines [][]byte, budget int) [][]byte {
	return func(lines [][]byte, budget int) [][]byte {
		return fairShare(lines, budget, func(line []byte) string {
			var record Record
			_ = json.Unmarshal(line, &record) // damaged lines share the key of the zero record
			return key(record)
		}, lineSize)
	}
}

var (
	keepEvidence = keepFairly(func(e struct{ Trigger, Stall string }) string { return e.Trigger + "/" + e.Stall })
	keepErrors   = keepFairly(func(e struct{ Path string }) string { return errorShare(e.Path) })
)

// errorShare gives each supervisor a share of the room. Other components share one with their siblings, or an outage
// of a thousand subscriptions would crowd the supervisors out.
func errorShare(path string) string {
	if parent, _, _ := strings.Cut(path, "/"); parent != messages.PathSupervisors {
		return parent
	}
	return path
}

// fairShare keeps the newest item of every key, then the second newest of every key, and so on until the budget is
// spent. The order is unchanged.
func fairShare[T any](items []T, budget int, key func(T) string, size func(T) int) []T {
	age := make([]int, len(items)) // how many newer items have the same key
	newestFirst := make([]int, 0, len(items))
	seen := map[string]int{}
	for i, item := range slices.Backward(items) {
		k := key(item)
		age[i] = seen[k]
		seen[k]++
		newestFirst = append(newestFirst, i)
	}
	slices.SortStableFunc(newestFirst, func(a, b int) int { return cmp.Compare(age[a], age[b]) })

	fitting := 0
	for _, i := range newestFirst {
		budget -= size(items[i])
		if budget >= 0 {
			fitting++
		}
	}
	var kept []T
	for _, i := range slices.Sorted(slices.Values(newestFirst[:fitting])) {
		kept = append(kept, items[i])
	}
	return kept
}

// encodeReport returns a report that fits its journal: whole if it can be, else without the deeper components that
// are Up, else with the root's children alone. The evidence has its own journal.
func encodeReport(whole *messages.Report) (json.RawMessage, error) {
	report := *whole
	report.Evidence, report.PostMortem = nil, nil
	components := 0
	for range whole.All() {
		components++
	}
	for _, wanted := range []func(messages.Component) bool{
		func(c messages.Component) bool { return components <= maxWholeReport || c.Status != messages.Up },
		func(c messages.Component) bool { return c.Status != messages.Up },
	} {
		report.Components = pruneBelow(whole.Components, wanted)
		if encoded, err := json.Marshal(&report); err != nil || len(encoded) < reportJournal.limit/2 {
			return encoded, err
		}
	}
	report.Causes = report.Causes[:min(len(report.Causes), maxCauses)]
	report.Components = pruneBelow(whole.Components, func(messages.Component) bool { return false })
	for i := range report.Components {
		report.Components[i].Details = nil
	}
	return json.Marshal(&report)
}

const (
	// maxWholeReport is more components than can fit, so that a large tree is not encoded in vain.
	maxWholeReport = 4000
	// maxCauses are kept of a report that is too large otherwise.
	maxCauses = 100
)

func pruneBelow(parents messages.Components, wanted func(messages.Component) bool) messages.Components {
	parents = slices.Clone(parents)
	for i := range parents {
		children := slices.DeleteFunc(slices.Clone(parents[i].Components), func(c messages.Component) bool { return !wanted(c) })
		parents[i].Components = pruneBelow(children, wanted)
	}
	return parents
}
