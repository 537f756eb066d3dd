package probes

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/wire"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/probes/internal/feed"
	"github.com/nodehealth/nodehealth/probes/internal/page"
)

// DiagnosticsOption is an argument of [Diagnostics]. The zero value does nothing.
type DiagnosticsOption struct{ readOnly bool }

// ReadOnly makes the diagnostics refuse to begin or end a maintenance. Use it if not everyone who may read the
// diagnostics may also take the node out of service.
func ReadOnly() DiagnosticsOption { return DiagnosticsOption{readOnly: true} }

// Diagnostics serves all that the runtime knows, error texts and stacks included. Mount it at
// "/debug/health/", "/supervisor" and "/supervisor/".
//
//	/debug/health/                           the status page
//	/debug/health/report                     the whole tree
//	/debug/health/history, .../errors        status changes, and every component's errors
//	/debug/health/events                     server-sent events, until the node has drained
//	/debug/health/advice                     proposed thresholds
//	/debug/health/maintenance                PUT begins a maintenance and DELETE ends it; browsers are refused
//	/supervisor, /supervisor/errors          all supervisors
//	/supervisor/ID/status, .../health,
//	    .../errors, .../logs                 one supervisor
//
// It returns an error if access is the zero value or an empty secret.
func Diagnostics(health *actors.NodeHealth, access Access, options ...DiagnosticsOption) (http.Handler, error) {
	if health == nil {
		return nil, errors.New("the diagnostics need a health runtime, and got nil")
	}
	if access == (Access{}) {
		return nil, errors.New("the diagnostics' secret is empty: give probes.Secret one, or use probes.GuardedByHost")
	}
	return &diagnostics{
		health:   health,
		access:   access,
		reports:  reports{health: health},
		events:   feed.New(health.Subscribe),
		copies:   newCopies(),
		readOnly: slices.Contains(options, ReadOnly()),
	}, nil
}

type diagnostics struct {
	health   *actors.NodeHealth
	access   Access
	reports  reports
	events   *feed.Feed
	copies   copies
	readOnly bool
}

func (d *diagnostics) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !d.access.admit(w, r) {
		return
	}
	path := strings.TrimPrefix(r.URL.Path, "/")
	if "/"+strings.TrimSuffix(path, "/") == maintenanceRoute {
		d.serveMaintenance(w, r)
		return
	}
	if !allowMethod(w, r) {
		return
	}
	if name, ok := strings.CutPrefix(path, "debug/health/"); ok {
		d.serveDebug(w, r, name)
		return
	}
	switch route, rest := cutSegment(strings.TrimSuffix(path, "/")); {
	case route == "supervisor":
		d.serveSupervisors(w, r, rest)
	case path == "debug/health":
		// The page's relative URLs need the last slash. http.Redirect would make the location absolute, and so lose
		// any prefix under which the host has mounted this handler.
		w.Header().Set("Location", "health/")
		write(w, http.StatusFound, plainText, nil)
	default:
		refuse(w, http.StatusNotFound, "no such route: this handler serves /debug/health/ and /supervisor")
	}
}

func (d *diagnostics) serveDebug(w http.ResponseWriter, r *http.Request, name string) {
	switch strings.TrimSuffix(name, "/") {
	case "report":
		if recent, ok := d.recent(w, r); ok {
			report, address := recent.addressed(r)
			recent.answer(view{"report", address}, func() answer { return encodeReport(report) }).send(w, r)
		}
	case "history":
		d.copies.send(w, r, func() answer {
			moves := append([]messages.Move{}, d.health.Moves()...) // so that JSON shows none as [], not null
			return encode(http.StatusOK, wire.History{Changes: d.health.History(), Moves: moves})
		})
	case "errors":
		d.copies.send(w, r, func() answer { return encode(http.StatusOK, wire.Errors{Components: d.health.Errors()}) })
	case "advice":
		d.copies.send(w, r, func() answer { return encode(http.StatusOK, d.health.Advice()) })
	case "events":
		d.serveEvents(w, r)
	default:
		w.Header()["Cache-Control"] = noStore
		page.Serve(w, r, name)
	}
}

// recent returns a recent report. If the runtime gives none in time, recent answers 503 and returns false.
func (d *diagnostics) recent(w http.ResponseWriter, r *http.Request) (*snapshot, bool) {
	recent, err := d.reports.recent(r)
	if err != nil {
		refuse(w, http.StatusServiceUnavailable, err.Error()+"; /debug/health/history and /debug/health/errors do not need it")
	}
	return recent, err == nil
}
