package probes

import (
	"net/http"

	"github.com/nodehealth/nodehealth/internal/wire"
	"github.com/nodehealth/nodehealth/messages"
)

var (
	noSuchComponent = problem(http.StatusNotFound, "no such component")
	namesHidden     = problem(http.StatusNotFound, "this handler shows only the root's children; the diagnostics show the components below them")
)

func (h *openHandler) healthAnswer(r *http.Request, path string) answer {
	if h.hides(path) {
		return namesHidden
	}
	recent, err := h.reports.recent(r)
	if err != nil {
		return encode(http.StatusServiceUnavailable, struct {
			messages.Verdict
			wire.Problem
		}{messages.Verdict{Status: messages.Down, Reason: messages.ReasonUnresponsive}, wire.Problem{Error: err.Error()}})
	}
	return recent.about(view{"health", path}, func(component *messages.Component) answer {
		return encode(codeFor(component.Status != messages.Down), h.public(component, path == "", openVerdict))
	})
}

func openVerdict(component *messages.Component) messages.Verdict {
	return messages.Verdict{Status: component.Status, Reason: component.Reason}
}

// public copies what an open port may show of a component and its children: the names, and what the function
// verdict returns for each.
func (h *openHandler) public(component *messages.Component, isRoot bool, verdict func(*messages.Component) messages.Verdict) wire.Health {
	shown := wire.Health{Name: component.Name, Verdict: verdict(component)}
	if isRoot || h.showNames {
		shown.Components = make(messages.Components, len(component.Components))
		for i := range component.Components {
			shown.Components[i] = h.public(&component.Components[i], false, verdict)
		}
	}
	return shown
}
