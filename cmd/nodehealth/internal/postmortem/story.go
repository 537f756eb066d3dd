package postmortem

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/chain"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/postmortem"
	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/messages"
)

// How much of each list is printed. --json has it all.
const (
	shownChanges    = 30
	shownCauses     = 10
	shownErrors     = 3 // of each component
	shownComponents = 20
	shownStacks     = 3
	shownCrashLines = 40
)

// page collects lines. Anything in a folder may have come from a user, so each line is made printable.
type page struct{ strings.Builder }

func (p *page) linef(format string, args ...any) {
	p.WriteString(text.Printable(strings.TrimRight(fmt.Sprintf(format, args...), " ")) + "\n")
}

func (p *page) heading(title string) {
	p.linef("")
	p.linef("%s", title)
}

// section writes nothing if there are no lines. It first says how many earlier lines, of what, were left out.
func (p *page) section(title string, lines []string, omitted int, what string) {
	if len(lines) == 0 {
		return
	}
	p.heading(title)
	p.omitted(omitted, what)
	for _, line := range lines {
		p.linef("  %s", line)
	}
}

func (p *page) omitted(count int, what string) {
	if count > 0 {
		p.linef("  (%d %s; see --json)", count, what)
	}
}

func tell(story *postmortem.Story) string {
	var p page
	p.ending(story)
	p.timeline(story.Changes)
	p.causes(story.Report)
	p.errors(story.Errors)
	p.evidence(story.Run)
	p.crash(story.Run)
	p.otherRuns(story)
	return p.String()
}

var endings = map[messages.Ending]string{
	messages.EndedCleanly: "ended cleanly",
	messages.EndedStalled: "stalled",
	messages.EndedFatal:   "failed",
	messages.EndedCrashed: "crashed",
	messages.EndedKilled:  "was killed",
}

func outcome(run postmortem.Summary) string {
	said := cmp.Or(endings[run.Ending], string(run.Ending))
	if run.Cause != "" {
		said += ": " + run.Cause
	}
	return said
}

func dateTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func preciseTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

func (p *page) ending(story *postmortem.Story) {
	p.linef("%s %s", story.Node, outcome(story.Summary))
	p.diagnosis(story.Run)
	if story.Report != nil && story.Ending != messages.EndedCleanly {
		p.section("Wait chain, as of "+preciseTime(story.Report.At), chain.Lines(chain.Of(story.Report)), 0, "")
	}
	p.linef("")
	p.linef("Run %d (process %d) started at %s, and was last seen %s later, %s.",
		story.Number, story.PID, dateTime(story.StartedAt), evidence.Age(story.Lasted()), story.State)
	if story.Restarts > 1 {
		p.linef("That makes %d runs in a row that did not end cleanly.", story.Restarts)
	}
	if story.Lost > 0 {
		p.linef("Records that came faster than they could be written: %d.", story.Lost)
	}
	if story.Damaged > 0 {
		p.linef("Torn or damaged lines that were skipped: %d.", story.Damaged)
	}
}

// diagnosis prints how the ending was diagnosed. A run that was killed or crashed has only the diagnosis of its last report.
func (p *page) diagnosis(run *postmortem.Run) {
	d, title := run.Diagnosis, "Diagnosis"
	if report := run.Report; d.Summary == "" && run.Ending != messages.EndedCleanly && report != nil && report.Diagnosis != nil {
		d, title = *report.Diagnosis, "Diagnosis, as of "+preciseTime(report.At)
	}
	if d.Summary != "" {
		p.section(title, []string{d.Summary, d.RestartHelps.Sentence(), "Next: " + d.NextStep}, 0, "")
	}
}

// timeline leaves out the parents, which only repeat their children. It shows the root only when readiness or
// liveness changed.
func (p *page) timeline(changes []messages.Change) {
	var lines []string
	ready, live := false, true
	for _, c := range changes {
		if !c.Derived {
			lines = append(lines, fmt.Sprintf("%s  %s %s", preciseTime(c.At), c.Path, verdict(c.Verdict)))
		} else if c.Path == "" && (c.Ready != ready || c.Live != live) {
			ready, live = c.Ready, c.Live
			lines = append(lines, fmt.Sprintf("%s  => %s, %s", preciseTime(c.At), is(ready, "ready"), is(live, "live")))
		}
	}
	p.section("Timeline", lines[max(len(lines)-shownChanges, 0):], len(lines)-shownChanges, "earlier changes")
}

func is(holds bool, what string) string {
	if holds {
		return what
	}
	return "not " + what
}

func verdict(v messages.Verdict) string {
	said := strings.TrimSpace(fmt.Sprintf("%s %s", cmp.Or(v.Status, "removed"), v.Reason))
	if v.Message != "" {
		said += ": " + v.Message
	}
	return said
}

func (p *page) causes(report *messages.Report) {
	if report == nil || len(report.Causes) == 0 {
		return
	}
	p.heading("Causes, as of " + preciseTime(report.At))
	for _, path := range first(report.Causes, shownCauses) {
		if component := report.Find(path); component != nil {
			path += " " + verdict(component.Verdict)
		}
		p.linef("  %s", path)
	}
	p.omitted(len(report.Causes)-shownCauses, "more")
}

func (p *page) errors(errors []postmortem.Error) {
	var shown []string
	counts := map[string]int{}
	for _, e := range slices.Backward(errors) {
		if count, seen := counts[e.Path]; count < shownErrors && (seen || len(counts) < shownComponents) {
			counts[e.Path]++
			shown = append(shown, fmt.Sprintf("%s  %s, %s: %s", preciseTime(e.At), e.Path, e.Operation, e.Message))
		}
	}
	slices.Reverse(shown)
	p.section("Errors", shown, len(errors)-len(shown), "earlier errors")
}

func (p *page) otherRuns(story *postmortem.Story) {
	if len(story.Running)+len(story.Others) == 0 {
		return
	}
	p.heading("Other runs")
	for _, run := range story.Running {
		p.linef("  %d  %s is running now, as process %d", run.Number, run.Node, run.PID)
	}
	for _, run := range story.Others {
		p.linef("  %d  %s  %s %s", run.Number, dateTime(run.LastSeen), run.Node, outcome(run))
	}
}

func first[T any](list []T, n int) []T { return list[:min(len(list), n)] }
