package main

import (
	"crypto/subtle"
	"log/slog"
	"net/http"
	"strings"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/api"
	"github.com/nodehealth/nodehealth/probes"
)

// exposure says who can reach the listener, and which token they must send.
type exposure struct {
	loopback bool
	token    string
}

// warn tells the operator of the routes that anyone may use. Those routes stay open for compatibility, and a new route must be guarded.
func (e exposure) warn(logger *slog.Logger) {
	if !e.loopback && e.token == "" {
		logger.Warn("anyone who can reach this address can POST to /activate, /ingest/suspend and /ingest/resume; set NODEHEALTH_TOKEN to guard them")
	}
}

func (n *node) routes(health *actors.NodeHealth, metrics http.Handler, to exposure) (http.Handler, error) {
	mux := http.NewServeMux()
	accounts := api.Accounts{Teller: n.teller, Store: n.store, Standby: health.Standby}
	mux.HandleFunc("POST /accounts/{id}/deposit", accounts.Deposit)
	mux.HandleFunc("GET /accounts/{id}", accounts.Balance)
	mux.Handle("GET /metrics", metrics)

	mux.Handle("POST /activate", to.operators("standby", false, func() {
		n.group.Activate()
		health.SetStandby(false)
	}))
	mux.Handle("POST /ingest/suspend", to.operators("suspended", true, n.ingest.Suspend))
	mux.Handle("POST /ingest/resume", to.operators("suspended", false, n.ingest.Resume))

	// The probes are safe on any port. The diagnostics show errors and stacks, so they need a guard.
	mount(mux, probes.Handler(health, probes.WithComponentNames()), "/livez", "/readyz", "/startupz", "/health", "/actuator")
	if to.loopback || to.token != "" {
		access := probes.Secret(to.token)
		if to.loopback {
			access = probes.GuardedByHost()
		}
		diagnostics, err := probes.Diagnostics(health, access)
		if err != nil {
			return nil, err
		}
		mount(mux, diagnostics, "/debug/health", "/supervisor")
	}
	if to.loopback && to.token != "" { // with a token set, a maintenance needs the token even on loopback
		guarded, err := probes.Diagnostics(health, probes.Secret(to.token))
		if err != nil {
			return nil, err
		}
		mount(mux, guarded, "/debug/health/maintenance")
	}
	if to.loopback {
		api.HandleFaults(mux, n.faults)
	}
	// A page from elsewhere can make a browser post to loopback.
	return http.NewCrossOriginProtection().Handler(mux), nil
}

func mount(mux *http.ServeMux, handler http.Handler, paths ...string) {
	for _, path := range paths {
		mux.Handle(path, handler)
		mux.Handle(path+"/", handler)
	}
}

// operators serves an action that sets a flag of the node. Off loopback, a request needs the token if one is set.
func (e exposure) operators(flag string, value bool, action func()) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		shown := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		if !e.loopback && e.token != "" && subtle.ConstantTimeCompare([]byte(shown), []byte(e.token)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			api.Refuse(w, http.StatusUnauthorized, "send NODEHEALTH_TOKEN as a bearer token")
			return
		}
		action()
		api.Respond(w, http.StatusOK, map[string]bool{flag: value})
	}
}
