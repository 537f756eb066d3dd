package probes

import (
	"net/http"
	"strings"

	"github.com/nodehealth/nodehealth/messages"
)

// outOfService is Actuator's status for a service that refuses traffic on purpose.
const outOfService messages.Status = "OUT_OF_SERVICE"

// Actuator's two groups of checks.
const (
	livenessGroup  = "liveness"
	readinessGroup = "readiness"
)

var actuatorJSON = []string{"application/vnd.spring-boot.actuator.v3+json"}

type actuatorHealth struct {
	Status      messages.Status     `json:"status"`
	Description string              `json:"description,omitempty"`
	Components  messages.Components `json:"components,omitempty"`
	Groups      []string            `json:"groups,omitempty"`
}

func (a actuatorHealth) answer() answer { return encode(codeFor(a.Status == messages.Up), a) }

func (h *openHandler) serveActuator(w http.ResponseWriter, r *http.Request, path string) {
	contentType := actuatorJSON
	if accept := r.Header.Get("Accept"); strings.Contains(accept, plainJSON[0]) && !strings.Contains(accept, actuatorJSON[0]) {
		contentType = plainJSON
	}
	h.actuatorAnswer(r, path).sendAs(w, r, contentType)
}

func (h *openHandler) actuatorAnswer(r *http.Request, path string) answer {
	// A kubelet acts on the groups, so the groups do not wait for a report. A slow report must not restart the node.
	switch {
	case path == livenessGroup:
		return actuatorHealth{Status: actuatorStatus(h.health.Live(), false)}.answer()
	case path == readinessGroup:
		ready := h.health.Ready()
		return actuatorHealth{Status: actuatorStatus(ready, isStopping(h.health.State()) && h.health.Live())}.answer()
	case h.hides(path):
		return namesHidden
	}

	recent, err := h.reports.recent(r)
	if err != nil {
		return actuatorHealth{Status: messages.Down, Description: err.Error()}.answer()
	}
	// The state is part of the key, because NEW to STOPPING changes no status and so brings no new report.
	stopping, route := isStopping(h.health.State()) && recent.report.Live, "actuator"
	if stopping {
		route = "actuator, stopping"
	}
	return recent.about(view{route, path}, func(component *messages.Component) answer {
		shown := h.public(component, path == "", func(c *messages.Component) messages.Verdict {
			wholeNode := c.Name == "" || c.Kind == messages.KindNode
			return messages.Verdict{Status: actuatorStatus(c.Status != messages.Down, stopping && wholeNode)}
		})
		body := actuatorHealth{Status: shown.Status, Components: shown.Components}
		if path == "" {
			body.Groups = []string{livenessGroup, readinessGroup}
		}
		return body.answer()
	})
}

// actuatorStatus never returns DEGRADED, which Actuator's clients do not know.
func actuatorStatus(serves, stopping bool) messages.Status {
	switch {
	case serves:
		return messages.Up
	case stopping:
		return outOfService
	default:
		return messages.Down
	}
}

func isStopping(state messages.State) bool {
	return state == messages.Stopping || state == messages.Stopped
}
