package postmortem

import (
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/postmortem"
	"github.com/nodehealth/nodehealth/internal/terminal"
	"github.com/nodehealth/nodehealth/messages"
)

// evidence prints the stacks of the newest capture of each stall. Of an older capture it prints only the sentence.
func (p *page) evidence(run *postmortem.Run) {
	if len(run.Evidence) == 0 {
		return
	}
	p.heading("Evidence")
	for i, e := range run.Evidence {
		p.linef("  %s  %s: %s", preciseTime(e.At), e.Trigger, e.Summary)
		if !e.EndedAt.IsZero() {
			p.linef("    It moved on at %s.", preciseTime(e.EndedAt))
		}
		if slices.ContainsFunc(run.Evidence[i+1:], func(later messages.Evidence) bool {
			return later.Stall == e.Stall && later.Source == e.Source && e.Trigger == messages.ReasonSuspected
		}) {
			continue
		}
		for _, stack := range first(e.Stacks, shownStacks) {
			p.stack(stack, run.Module)
		}
		p.omitted(len(e.Stacks)-shownStacks, "more stacks")
	}
}

// stack prints one stack, and marks the line to open first.
func (p *page) stack(stack messages.Stack, module evidence.Module) {
	waiting := ""
	if stack.Waiting != "" {
		waiting = ", waiting on " + stack.Waiting
	}
	p.linef("    %s%s:", terminal.Count(stack.Goroutines, "goroutine"), waiting)
	line, _ := module.Line(stack.Frames)
	for _, frame := range module.WithoutInnards(stack.Frames) {
		mark := " "
		if frame == line {
			mark = ">"
		}
		p.linef("    %s %s", mark, frame.Function)
		p.linef("    %s     %s:%d", mark, frame.File, frame.Line)
	}
}

func (p *page) crash(run *postmortem.Run) {
	if run.Crash == nil {
		return
	}
	p.heading("Crash output")
	lines := strings.Split(strings.TrimSpace(run.Crash.Output), "\n")
	for _, line := range first(lines, shownCrashLines) {
		p.linef("  %s", strings.ReplaceAll(line, "\t", "    "))
	}
	p.omitted(len(lines)-shownCrashLines, "more lines")
}
