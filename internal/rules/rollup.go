package rules

import "github.com/nodehealth/nodehealth/messages"

// Up is the verdict of a healthy component.
var Up = up

// Inherited returns a child's verdict as its parent shows it.
func Inherited(child string, verdict messages.Verdict) messages.Verdict {
	verdict.Message = child + ": " + verdict.Message
	return verdict
}

// SameReason reports whether two verdicts have the same status and reason. Their messages may differ.
func SameReason(a, b messages.Verdict) bool { return a.Status == b.Status && a.Reason == b.Reason }

// IsNews reports whether a component's new verdict belongs in the history. A new status or reason always does. A new
// message does only for a maintenance or a restart that is put off, because that message carries the terms.
// It also does for a pause of the process, because a new message then means another pause.
func IsNews(path string, before, now messages.Verdict) bool {
	hasTerms := path == messages.PathNode && now.Reason == messages.ReasonMaintenance || path == messages.PathLiveness && now.Reason == messages.ReasonPutOff ||
		path == messages.PathProcess && now.Reason == messages.ReasonPaused
	return !SameReason(before, now) || hasTerms && before.Message != now.Message
}

// Unanswered returns the verdict to show for a component whose actor has not answered in time.
func Unanswered(last messages.Verdict) messages.Verdict {
	if last.Status == messages.Down {
		return last
	}
	return degraded(messages.ReasonUnresponsive, "The health runtime could not refresh this component in time, so its last known state is shown.")
}

// Root is the verdict on the node as a whole.
type Root struct {
	messages.Verdict
	Ready, Live bool
}

// RootOf judges the root. The root is DOWN if the node is unready or not live, and otherwise DEGRADED if anything is
// not UP. In verdicts, a section that does not exist has no status. The blocker is the inherited verdict of the first
// component that keeps the node unready, and has no status if there is no such component.
func RootOf(verdicts *[Sections]messages.Verdict, blocker messages.Verdict) Root {
	node, liveness := verdicts[SectionNode], verdicts[SectionLiveness]
	root := Root{Verdict: up, Ready: node.Status != messages.Down && blocker.Status == "", Live: liveness.Status != messages.Down}
	worst := SectionNode
	for section, verdict := range verdicts {
		if verdict.Status != "" && verdict.Status.WorseThan(verdicts[worst].Status) {
			worst = Section(section)
		}
	}
	switch {
	case !root.Live:
		root.Verdict = liveness
	case node.Status == messages.Down:
		root.Verdict = node
	case !root.Ready:
		root.Verdict = blocker
	case verdicts[worst].Status != messages.Up:
		root.Verdict = Inherited(worst.Info().Name, verdicts[worst])
		root.Status = messages.Degraded
	}
	return root
}

// Check returns one line of a plain probe. The check has passed if failure is empty.
func Check(name string, failure messages.Reason) messages.Check {
	return messages.Check{Name: name, Passed: failure == "", Reason: failure}
}

// Outcome answers a probe by the first of its checks that failed. The function explain returns the component behind a
// check, or nil.
func Outcome(checks []messages.Check, explain func(check string) *messages.Component) messages.Outcome {
	for _, c := range checks {
		if c.Passed {
			continue
		}
		verdict := down(c.Reason, "The check %s failed.", c.Name)
		if component := explain(c.Name); component != nil && component.Reason == c.Reason {
			verdict.Message = component.Message
		}
		return messages.Outcome{Verdict: verdict, Checks: checks}
	}
	return messages.Outcome{Verdict: up, Checks: checks}
}
