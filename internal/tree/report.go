package tree

import (
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// reporter copies the tree into a report.
type reporter struct {
	now        rules.Stamp
	components int
	troubles   []rules.Trouble
}

func (t *Tree) report() (report *messages.Report, components int) {
	r := reporter{now: t.now()}
	report = &messages.Report{
		Node: t.config.Runtime.ID(), At: r.now.Wall, Since: t.since.Wall,
		Paused:     messages.Seconds(t.config.Runtime.Timeline().Paused.Seconds()),
		Components: make(messages.Components, 0, len(t.sections)),
	}
	var verdicts [rules.Sections]messages.Verdict
	for section, top := range t.sections {
		if top != nil && (top.children == nil || len(top.byName) > 0 || rules.Section(section).Info().AlwaysShown) {
			shown := r.component(top)
			verdicts[section], report.Components = shown.Verdict, append(report.Components, shown)
		}
	}
	root := rules.RootOf(&verdicts, t.blocker())
	report.Verdict, report.Ready, report.Live = root.Verdict, root.Ready, root.Live
	if root.Status != t.root.Status {
		report.Since = r.now.Wall
	}
	t.config.Complete(report)
	diagnosis := rules.Diagnose(report, r.troubles)
	report.Causes = []string{}
	if diagnosis != nil {
		report.Diagnosis, report.Causes = &diagnosis.Diagnosis, rules.Causes(r.troubles, diagnosis.About.Path)
	}
	t.config.Made(report, diagnosis)
	return report, r.components
}

func (r *reporter) component(n *node) messages.Component {
	r.components++
	shown := messages.Component{Name: n.name, Verdict: n.verdict, Since: n.since.Wall}
	if n.children == nil {
		r.leaf(n, &shown)
	} else if children := n.inOrder(); len(children) > 0 {
		shown.Components = make(messages.Components, len(children))
		for i, child := range children {
			shown.Components[i] = r.component(child)
			if shown.Components[i].Status.WorseThan(shown.Status) {
				shown.Verdict = rules.Inherited(child.name, shown.Components[i].Verdict)
			}
		}
	}
	if shown.Status != n.verdict.Status {
		shown.Since = r.now.Wall
	}
	return shown
}

func (r *reporter) leaf(n *node, shown *messages.Component) {
	shown.Kind, shown.Details = n.entry.kind, n.account.Details
	since, began := n.since.At, n.began
	if n.asked {
		if direct := n.entry.member.Direct(); direct != nil {
			shown.Verdict, shown.Details = direct.Read()
		}
		shown.Verdict = rules.Unanswered(shown.Verdict)
		if shown.Status != n.verdict.Status {
			since, began = r.now.At, r.now.Wall
		}
	}
	if shown.Status != messages.Up {
		r.troubles = append(r.troubles, rules.Trouble{
			Path: n.path, Kind: shown.Kind, Verdict: shown.Verdict, Details: shown.Details,
			Since: since, Began: began, Gates: n.entry.gated, Symptom: n.account.Symptom && !n.asked,
		})
	}
}
