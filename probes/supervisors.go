package probes

import (
	"fmt"
	"net/http"
	"net/url"

	"github.com/nodehealth/nodehealth/internal/wire"
	"github.com/nodehealth/nodehealth/messages"
)

// serveSupervisors serves the path that follows /supervisor/. No supervisor may be called "errors".
func (d *diagnostics) serveSupervisors(w http.ResponseWriter, r *http.Request, path string) {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		refuse(w, http.StatusBadRequest, "bad query: "+err.Error())
		return
	}
	q := &query{Values: values}
	id, route := cutSegment(path)
	var fromReport func(*snapshot)
	var fromHistory func() answer // these routes need no report, so they answer even if the runtime is stuck
	switch {
	case path == "":
		withState := q.flag("state")
		fromReport = func(recent *snapshot) { recent.supervisorList(withState).send(w, r) }
	case path == "errors":
		q.takesOnly()
		fromReport = func(recent *snapshot) { d.copies.send(w, r, func() answer { return d.allSupervisorErrors(recent) }) }
	case route == "status":
		fromReport = func(recent *snapshot) { d.copies.send(w, r, func() answer { return d.supervisorStatus(recent, id) }) }
	case route == "health":
		fromReport = func(recent *snapshot) { recent.supervisorHealth(id).send(w, r) }
	case route == "errors":
		types, times := q.limit("types"), q.limit("last")
		q.takesOnly("types", "last")
		fromHistory = func() answer { return d.supervisorErrors(id, q.Has("types") || q.Has("last"), types, times) }
	case route == "logs":
		level, since := q.level("level"), q.time("since")
		q.takesOnly("level", "since")
		fromHistory = func() answer { return d.supervisorLogs(id, level, since) }
	default:
		refuse(w, http.StatusNotFound, "no such route: after /supervisor/ID comes /status, /health, /errors or /logs")
		return
	}
	if q.err != nil {
		refuse(w, http.StatusBadRequest, q.err.Error())
	} else if fromHistory != nil {
		d.copies.send(w, r, fromHistory)
	} else if recent, ok := d.recent(w, r); ok {
		fromReport(recent)
	}
}

func (s *snapshot) supervisorList(withState bool) answer {
	if withState {
		return s.answer(view{route: "supervisor states"}, func() answer { return encode(http.StatusOK, mapped(s.supervisors(), summaryOf)) })
	}
	return s.answer(view{route: "supervisor ids"}, func() answer {
		return encode(http.StatusOK, mapped(s.supervisors(), func(c messages.Component) string { return c.Name }))
	})
}

func (s *snapshot) supervisorHealth(id string) answer {
	supervisor := s.supervisors().Find(id)
	if supervisor == nil {
		return noSuchSupervisor(id)
	}
	healthy := summaryOf(*supervisor).Healthy
	return encode(codeFor(healthy), wire.SupervisorHealth{Healthy: healthy})
}

func (d *diagnostics) supervisorStatus(recent *snapshot, id string) answer {
	supervisor := recent.supervisors().Find(id)
	if supervisor == nil {
		return noSuchSupervisor(id)
	}
	summary := summaryOf(*supervisor)
	return encode(http.StatusOK, wire.SupervisorStatus{
		ID:             id,
		GenerationTime: recent.report.At.UTC(),
		Payload: wire.SupervisorPayload{
			SupervisorDetails: detailsOf(*supervisor),
			Healthy:           summary.Healthy,
			Suspended:         summary.Suspended,
			Verdict:           supervisor.Verdict,
			Since:             supervisor.Since.UTC(),
			RecentErrors:      d.errorsOfSupervisor(*supervisor).Errors,
		},
	})
}

func noSuchSupervisor(id string) answer {
	return problem(http.StatusNotFound, fmt.Sprintf("no supervisor is called %.128q; /supervisor lists them", id))
}

func (s *snapshot) supervisors() messages.Components {
	if parent := s.report.Find(messages.PathSupervisors); parent != nil {
		return parent.Components
	}
	return nil
}

func summaryOf(supervisor messages.Component) wire.SupervisorSummary {
	state := detailsOf(supervisor).State
	return wire.SupervisorSummary{
		ID:        supervisor.Name,
		State:     state,
		Healthy:   supervisor.Status != messages.Down,
		Suspended: state == messages.SupervisorSuspended,
	}
}

// detailsOf returns empty details if the supervisor's actor has never answered.
func detailsOf(supervisor messages.Component) messages.SupervisorDetails {
	if details, ok := supervisor.Details.(*messages.SupervisorDetails); ok {
		return *details
	}
	return messages.SupervisorDetails{}
}

// mapped converts a list, and never returns nil.
func mapped[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, element := range list {
		converted[i] = convert(element)
	}
	return converted
}
