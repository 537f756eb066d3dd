// Package chain writes a wait chain as text, for the commands that show one.
package chain

import (
	"slices"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
	"github.com/nodehealth/nodehealth/messages"
)

// Of returns the chain of the work that a report's diagnosis is about, or else the first chain that the report has.
func Of(report *messages.Report) (first []messages.Link) {
	for path, component := range report.All() {
		switch details := component.Details.(type) {
		case *messages.LivenessDetails:
			for _, clock := range details.Clocks {
				if len(clock.Chain) > 0 && (first == nil || report.Diagnosis != nil && clock.Kind == report.Diagnosis.Stall) {
					first = clock.Chain
				}
			}
		case *messages.ActorsDetails:
			if details.RequestCycle != nil && (first == nil || report.Diagnosis != nil && path == report.Diagnosis.Component) {
				first = details.RequestCycle.Chain
			}
		case *messages.ProcessDetails:
			if first == nil && details.MutexWait != nil {
				first = details.MutexWait.Chain
			}
		}
	}
	return first
}

// Lines gives a line for each link, from the stuck work to its cause. A cycle ends with a line that leads back.
func Lines(chain []messages.Link) (lines []string) {
	for i, link := range chain {
		line := link.Who + " " + link.Doing
		if link.Line != nil {
			line += ", at " + waitgraph.FileAndLine(*link.Line)
		}
		switch {
		case i == 0:
		case link.Sure:
			line = "-> " + line
		default:
			line = "-> (a guess) " + line
		}
		lines = append(lines, line)
	}
	if start := slices.IndexFunc(chain, func(link messages.Link) bool { return link.Cycle }); start >= 0 {
		lines = append(lines, "-> back to "+chain[start].Who+": this is a cycle")
	}
	return lines
}
