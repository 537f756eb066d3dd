package api

import (
	"embed"
	"errors"
	"net/http"

	"github.com/nodehealth/nodehealth/cmd/ledger/internal/faults"
)

//go:embed page
var page embed.FS

// HandleFaults adds the routes that list, set and clear faults, and at / the page that uses them.
func HandleFaults(mux *http.ServeMux, all *faults.Faults) {
	mux.HandleFunc("GET /faults", func(w http.ResponseWriter, _ *http.Request) { Respond(w, http.StatusOK, all.States()) })
	mux.Handle("POST /faults/{name}", setFault(all, true))
	mux.Handle("DELETE /faults/{name}", setFault(all, false))
	for pattern, file := range map[string]string{"/{$}": "faults.html", "/faults.css": "faults.css", "/faults.js": "faults.js"} {
		mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'")
			http.ServeFileFS(w, r, page, "page/"+file)
		})
	}
}

func setFault(all *faults.Faults, active bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		state, err := all.Set(r.Context(), r.PathValue("name"), active)
		switch {
		case errors.Is(err, faults.ErrUnknown):
			Refuse(w, http.StatusNotFound, err.Error())
		case err != nil:
			Refuse(w, http.StatusServiceUnavailable, err.Error())
		default:
			Respond(w, http.StatusOK, state)
		}
	}
}
