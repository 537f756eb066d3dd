package terminal

import "github.com/nodehealth/nodehealth/messages"

// Diagnosis writes what is wrong, whether a restart will help, and what to do.
func (p *Page) Diagnosis(d messages.Diagnosis) {
	p.Line(Plain.Text("  " + d.Summary))
	p.Line(Bold.Text("  " + d.RestartHelps.Sentence()))
	p.Line(Faint.Text("  Next: "), Plain.Text(d.NextStep))
}
