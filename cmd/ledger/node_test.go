package main

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	natshealth "github.com/nodehealth/nodehealth/backends/nats"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/bank"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/store"
	"github.com/nodehealth/nodehealth/messages"
)

// startNode runs a node in this process, watched at the default options or with nothing watched.
func startNode(t testing.TB, watched bool) (*node, *actors.NodeHealth) {
	flags := flags{id: "node-1", data: t.TempDir(), options: actors.DefaultOptions()}
	release, err := provide(&flags)
	require.NoError(t, err)
	t.Cleanup(release)
	logger := slog.New(slog.DiscardHandler)
	health, err := actors.New(flags.id, actors.WithLogger(logger), actors.WithPostMortem(t.TempDir()))
	require.NoError(t, err)
	n := newNode(flags, logger)
	t.Cleanup(n.pool.Close)
	client, err := natshealth.Open(health, flags.nats, n.natsOptions()...)
	require.NoError(t, err)
	t.Cleanup(client.Close)

	if watched {
		require.NoError(t, n.assembleWatched(health, client))
	} else {
		js, err := jetstream.New(client.Conn)
		require.NoError(t, err)
		require.NoError(t, n.assemble(client.Conn, store.Clients{Events: js, Leases: js, Balances: js},
			reporters{commands: nobody{}, group: nobody{}, guard: func(_ string, loop func()) { loop() }}))
	}
	require.NoError(t, n.open(context.Background()))
	if watched {
		health.Start()
		health.SetState(messages.Running)
		t.Cleanup(func() { require.NoError(t, health.Close()) })
	}
	t.Cleanup(n.start())
	require.Eventually(t, func() bool { return len(n.group.Owned()) == bank.Partitions }, patience, pollGap)
	return n, health
}

// nobody listens to what the parts of an unwatched node report.
type nobody struct{}

func (nobody) Begin()                 {}
func (nobody) End()                   {}
func (nobody) AppendQueued()          {}
func (nobody) AppendDone()            {}
func (nobody) SetRunning(bool)        {}
func (nobody) SetMembers([]string)    {}
func (nobody) SetOwned([]int) error   { return nil }
func (nobody) BeginReconcile() func() { return func() {} }

func TestWhatIsServedDependsOnWhoCanReachIt(t *testing.T) {
	t.Parallel()
	n, health := startNode(t, true)
	loopback, open, guarded := exposure{loopback: true}, exposure{}, exposure{token: "secret"}
	for _, request := range []struct {
		to                   exposure
		method, path, header string
		want                 int
	}{
		{loopback, "GET", "/debug/health/report", "", 200},
		{loopback, "GET", "/", "", 200},
		{loopback, "DELETE", "/faults/store-outage", "", 200},
		{loopback, "DELETE", "/faults/store-outage", "Sec-Fetch-Site: cross-site", 403},
		{open, "GET", "/livez", "", 200},
		{open, "GET", "/debug/health/report", "", 404},
		{open, "GET", "/supervisor", "", 404},
		{open, "POST", "/faults/store-outage", "", 404},
		{open, "POST", "/activate", "", 200},
		{guarded, "GET", "/debug/health/report", "", 401},
		{guarded, "GET", "/debug/health/report", "Authorization: Bearer secret", 200},
		{guarded, "POST", "/faults/store-outage", "Authorization: Bearer secret", 404},
		{loopback, "DELETE", "/debug/health/maintenance", "", 200},
		{exposure{loopback: true, token: "secret"}, "DELETE", "/debug/health/maintenance/", "", 401},
		{exposure{loopback: true, token: "secret"}, "GET", "/debug/health/report", "", 200},
		{open, "DELETE", "/debug/health/maintenance", "", 404},
		{guarded, "DELETE", "/debug/health/maintenance", "", 401},
		{guarded, "DELETE", "/debug/health/maintenance", "Authorization: Bearer secret", 200},
		{guarded, "POST", "/ingest/suspend", "Authorization: Bearer guess", 401},
		{guarded, "POST", "/ingest/resume", "Authorization: Bearer secret", 200},
	} {
		handler, err := n.routes(health, http.NotFoundHandler(), request.to)
		require.NoError(t, err)
		r, w := httptest.NewRequest(request.method, request.path, nil), httptest.NewRecorder()
		if name, value, ok := strings.Cut(request.header, ": "); ok {
			r.Header.Set(name, value)
		}
		handler.ServeHTTP(w, r)
		require.Equal(t, request.want, w.Code, "%+v", request)
	}
}

func TestOpenOperatorsRoutesAreWarnedOf(t *testing.T) {
	for to, warned := range map[exposure]bool{{}: true, {token: "secret"}: false, {loopback: true}: false} {
		var log strings.Builder
		to.warn(slog.New(slog.NewTextHandler(&log, nil)))
		require.Equal(t, warned, strings.Contains(log.String(), "set NODEHEALTH_TOKEN"), "%+v", to)
	}
}
