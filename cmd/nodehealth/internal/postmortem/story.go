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
	"github.com/nodehealth/nodehealth/internal/terminal"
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

// view tells the story of a run.
type view struct{ *postmortem.Story }

func (v view) Draw(page *terminal.Page) {
	v.drawEnding(page)
	v.drawTimeline(page)
	v.drawCauses(page)
	v.drawErrors(page)
	v.drawEvidence(page)
	v.drawCrash(page)
	v.drawOtherRuns(page)
}

func drawLines(page *terminal.Page, lines []string) {
	for _, line := range lines {
		page.Linef("  %s", line)
	}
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

func (v view) drawEnding(page *terminal.Page) {
	page.Linef("%s %s", v.Node, outcome(v.Summary))
	v.drawDiagnosis(page)
	if v.Report != nil && v.Ending != messages.EndedCleanly {
		page.Heading("Wait chain, as of " + preciseTime(v.Report.At))
		drawLines(page, chain.Lines(chain.Of(v.Report)))
	}
	page.Line()
	page.Linef("Run %d (process %d) started at %s, and was last seen %s later, %s.",
		v.Number, v.PID, dateTime(v.StartedAt), evidence.Age(v.Lasted()), v.State)
	if v.Restarts > 1 {
		page.Linef("That makes %d runs in a row that did not end cleanly.", v.Restarts)
	}
	if v.Lost > 0 {
		page.Linef("Records that came faster than they could be written: %d.", v.Lost)
	}
	if v.Damaged > 0 {
		page.Linef("Torn or damaged lines that were skipped: %d.", v.Damaged)
	}
}

// drawDiagnosis prints how the ending was diagnosed. A run that was killed or crashed has only the diagnosis of its last report.
func (v view) drawDiagnosis(page *terminal.Page) {
	d, title := v.Diagnosis, "Diagnosis"
	if report := v.Report; d.Summary == "" && v.Ending != messages.EndedCleanly && report != nil && report.Diagnosis != nil {
		d, title = *report.Diagnosis, "Diagnosis, as of "+preciseTime(report.At)
	}
	if d.Summary != "" {
		page.Heading(title)
		drawLines(page, []string{d.Summary, d.RestartHelps.Sentence(), "Next: " + d.NextStep})
	}
}

// drawTimeline leaves out the parents, which only repeat their children. It shows the root only when readiness or
// liveness changed.
func (v view) drawTimeline(page *terminal.Page) {
	var lines []string
	ready, live := false, true
	for _, c := range v.Changes {
		if !c.Derived {
			lines = append(lines, fmt.Sprintf("%s  %s %s", preciseTime(c.At), c.Path, verdict(c.Verdict)))
		} else if c.Path == "" && (c.Ready != ready || c.Live != live) {
			ready, live = c.Ready, c.Live
			lines = append(lines, fmt.Sprintf("%s  => %s, %s", preciseTime(c.At), is(ready, "ready"), is(live, "live")))
		}
	}
	page.Heading("Timeline")
	page.Omitted("  (%d earlier changes; see --json)", len(lines)-shownChanges)
	drawLines(page, lines[max(len(lines)-shownChanges, 0):])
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

func (v view) drawCauses(page *terminal.Page) {
	report := v.Report
	if report == nil {
		return
	}
	page.Heading("Causes, as of " + preciseTime(report.At))
	for _, path := range terminal.First(report.Causes, shownCauses) {
		if component := report.Find(path); component != nil {
			path += " " + verdict(component.Verdict)
		}
		page.Linef("  %s", path)
	}
	page.Omitted("  (%d more; see --json)", len(report.Causes)-shownCauses)
}

func (v view) drawErrors(page *terminal.Page) {
	var shown []string
	counts := map[string]int{}
	for _, e := range slices.Backward(v.Errors) {
		if count, seen := counts[e.Path]; count < shownErrors && (seen || len(counts) < shownComponents) {
			counts[e.Path]++
			shown = append(shown, fmt.Sprintf("%s  %s, %s: %s", preciseTime(e.At), e.Path, e.Operation, e.Message))
		}
	}
	slices.Reverse(shown)
	page.Heading("Errors")
	page.Omitted("  (%d earlier errors; see --json)", len(v.Errors)-len(shown))
	drawLines(page, shown)
}

func (v view) drawOtherRuns(page *terminal.Page) {
	page.Heading("Other runs")
	for _, run := range v.Running {
		page.Linef("  %d  %s is running now, as process %d", run.Number, run.Node, run.PID)
	}
	for _, run := range v.Others {
		page.Linef("  %d  %s  %s %s", run.Number, dateTime(run.LastSeen), run.Node, outcome(run))
	}
}

// drawEvidence prints the stacks of the newest capture of each stall. Of an older capture it prints only the sentence.
func (v view) drawEvidence(page *terminal.Page) {
	page.Heading("Evidence")
	for i, e := range v.Evidence {
		page.Linef("  %s  %s: %s", preciseTime(e.At), e.Trigger, e.Summary)
		if !e.EndedAt.IsZero() {
			page.Linef("    It moved on at %s.", preciseTime(e.EndedAt))
		}
		if slices.ContainsFunc(v.Evidence[i+1:], func(later messages.Evidence) bool {
			return later.Stall == e.Stall && later.Source == e.Source && e.Trigger == messages.ReasonSuspected
		}) {
			continue
		}
		for _, stack := range terminal.First(e.Stacks, shownStacks) {
			drawStack(page, stack, v.Module)
		}
		page.Omitted("  (%d more stacks; see --json)", len(e.Stacks)-shownStacks)
	}
}

// drawStack prints one stack, and marks the line to open first.
func drawStack(page *terminal.Page, stack messages.Stack, module evidence.Module) {
	waiting := ""
	if stack.Waiting != "" {
		waiting = ", waiting on " + stack.Waiting
	}
	page.Linef("    %s%s:", terminal.Count(stack.Goroutines, "goroutine"), waiting)
	line, _ := module.Line(stack.Frames)
	for _, frame := range module.WithoutInnards(stack.Frames) {
		mark := " "
		if frame == line {
			mark = ">"
		}
		page.Linef("    %s %s", mark, frame.Function)
		page.Linef("    %s     %s:%d", mark, frame.File, frame.Line)
	}
}

func (v view) drawCrash(page *terminal.Page) {
	if v.Crash == nil {
		return
	}
	page.Heading("Crash output")
	lines := strings.Split(strings.ReplaceAll(strings.TrimSpace(v.Crash.Output), "\t", "    "), "\n")
	drawLines(page, terminal.First(lines, shownCrashLines))
	page.Omitted("  (%d more lines; see --json)", len(lines)-shownCrashLines)
}
