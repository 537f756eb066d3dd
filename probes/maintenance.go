package probes

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/wire"
)

const (
	maintenanceRoute = "/debug/health/maintenance"
	// maxMaintenanceBody has room for the longest reason, with every character escaped.
	maxMaintenanceBody = 4096
)

func (d *diagnostics) serveMaintenance(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodGet || r.Method == http.MethodHead:
	case d.readOnly:
		allowMethod(w, r)
		return
	case fromBrowser(r):
		refuse(w, http.StatusForbidden, "a page in a browser cannot change a maintenance: use nodehealth maintenance")
		return
	case r.Method == http.MethodDelete:
		d.health.EndMaintenance()
	case r.Method == http.MethodPut:
		if err := d.beginMaintenance(http.MaxBytesReader(w, r.Body, maxMaintenanceBody)); err != nil {
			refuse(w, http.StatusBadRequest, err.Error())
			return
		}
	default:
		w.Header().Set("Allow", "GET, HEAD, PUT, DELETE")
		refuse(w, http.StatusMethodNotAllowed, "use PUT to begin a maintenance, DELETE to end it, and GET to see it")
		return
	}
	body := wire.Maintenance{Node: d.health.ID()}
	if current, exists := d.health.Maintenance(); exists {
		body.Maintenance = &current
	}
	encode(http.StatusOK, body).send(w, r)
}

// fromBrowser reports whether a browser sent the request. A browser sends Origin with every PUT and DELETE.
//
// [http.CrossOriginProtection] would not do: a site can point its own name at the node's address, and is then of the
// same origin. The status page changes nothing, so every browser can be refused.
func fromBrowser(r *http.Request) bool {
	return len(r.Header.Values("Origin")) > 0 || len(r.Header.Values("Sec-Fetch-Site")) > 0
}

func (d *diagnostics) beginMaintenance(body io.Reader) error {
	const want = `the body must be like {"for": "30m", "reason": "a new disk", "unready": true, "noRestart": false}`
	var asked wire.MaintenanceRequest
	decoder := json.NewDecoder(body)
	decoder.DisallowUnknownFields() // or a misspelt noRestart would be taken for false
	err := decoder.Decode(&asked)
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return fmt.Errorf("the body is longer than the limit of %d bytes", maxMaintenanceBody)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", want, err)
	}
	if decoder.More() {
		return errors.New(want + ", with nothing after it")
	}
	length, err := time.ParseDuration(asked.For)
	if err != nil {
		return fmt.Errorf(`"for" is %.64q, and must be a length of time such as "30m"`, asked.For)
	}
	return d.health.BeginMaintenance(actors.Maintenance{For: length, Reason: asked.Reason, Unready: asked.Unready, NoRestart: asked.NoRestart})
}
