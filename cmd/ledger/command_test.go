package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/nodehealth/nodehealth/cmd/ledger/internal/store"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/ledger"
	"github.com/nodehealth/nodehealth/internal/testkit/natsd"
	"github.com/nodehealth/nodehealth/messages"
)

func TestAMistakeIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	file := func(text string) string {
		path := filepath.Join(t.TempDir(), "options.yaml")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	running, foreign := ledger.Start(t, ledger.Config{}), natsd.Start(t)
	_, err := connect(t, foreign).CreateStream(t.Context(), jetstream.StreamConfig{Name: store.EventStream, Metadata: map[string]string{store.FormatKey: "2"}})
	require.NoError(t, err)

	for _, mistake := range []struct {
		args []string
		code int
		says string
	}{
		{[]string{"--traffic=-1", "--fault", "gremlins", "--listen", "8080"}, exitUsage, `(?s)--listen is "8080".*--traffic is -1.*unknown fault "gremlins"`},
		{[]string{"--options", file("# short\nstalTimeout: 3s\n")}, exitUsage, `options.yaml:2.*stalTimeout`},
		{[]string{"--options", file("stallTimeout: 1ms\nmaxInFlight: 0\n")}, exitUsage, `(?s)stallTimeout.*maxInFlight`},
		{[]string{"--cluster", "17"}, exitUsage, `--cluster is 17`},
		{[]string{"--join", "127.0.0.1:1"}, exitUsage, `--join needs --gossip`},
		{[]string{"--gossip", "192.0.2.1:7946"}, exitUsage, `NODEHEALTH_GOSSIP_KEY.*off loopback, gossip needs a key`},
		{[]string{"--gossip", strings.TrimPrefix(running.URL, "http://")}, exitFailure, `another address with --gossip`},
		{[]string{"--id", "a/b"}, exitFailure, `a/b`},
		{[]string{"--cluster", "2", "--nats", foreign.URL}, exitFailure, `no ledger of the cluster could start`},
		{[]string{"--launcher", testkit.FreeAddr(t)}, exitFailure, `the cluster has ended`},
		{[]string{"--nats", "http://app:hunter2@127.0.0.1:1"}, exitFailure, `xxxxx.*want nats`},
		{[]string{"--listen", strings.TrimPrefix(running.URL, "http://")}, exitFailure, `another address with --listen`},
		{[]string{"--data", running.Data}, exitFailure, `another ledger is using`},
		{[]string{"--nats", foreign.URL}, exitFailure, `has format "2"`},
	} {
		cmd := ledger.Command(t, append([]string{"--listen", "127.0.0.1:0"}, mistake.args...)...)
		process := testkit.Start(t, cmd)
		require.Eventually(t, func() bool { return ended(process) }, patience, pollGap, "%s", mistake.args)
		require.Equal(t, mistake.code, cmd.ProcessState.ExitCode(), process.Output())
		require.Regexp(t, mistake.says, process.Output())
		require.NotContains(t, process.Output(), "hunter2")
	}
}

func ended(process *testkit.Process) bool {
	select {
	case <-process.Done():
		return true
	default:
		return false
	}
}

func TestADrainIsUnreadyAndStillServes(t *testing.T) {
	t.Parallel()
	addr := testkit.FreeAddr(t)
	l := ledger.Start(t, ledger.Config{Options: steadyOptions, Args: []string{"--drain-delay", "1h", "--grpc", addr}})
	conn, err := grpc.NewClient(addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer conn.Close()
	check := func() healthpb.HealthCheckResponse_ServingStatus {
		response, err := healthpb.NewHealthClient(conn).Check(t.Context(), &healthpb.HealthCheckRequest{})
		require.NoError(t, err)
		return response.GetStatus()
	}
	require.Equal(t, healthpb.HealthCheckResponse_SERVING, check())

	l.Terminate()
	l.AwaitStatus("/readyz", http.StatusServiceUnavailable)
	requireProbes(t, l, 503, 200)
	require.Equal(t, healthpb.HealthCheckResponse_NOT_SERVING, check())
	status, answer := l.Do(http.MethodPost, "/accounts/alice/deposit", `{"amount": 1}`)
	require.Equal(t, http.StatusOK, status, answer)

	l.Terminate()
	require.ErrorContains(t, l.Wait(), "terminated", "a second signal does not wait")
}

func TestAStandbyOwnsNothingUntilItIsActivated(t *testing.T) {
	t.Parallel()
	l := ledger.Start(t, ledger.Config{Args: []string{"--standby"}})
	group := details[*messages.LeaseGroupDetails](l.Report(), "ownership/accounts")
	require.True(t, group.Standby)
	require.Empty(t, group.Owned)
	l.Must(http.MethodGet, "/accounts/alice")
	status, answer := l.Do(http.MethodPost, "/accounts/alice/deposit", `{"amount": 1}`)
	require.Equal(t, http.StatusServiceUnavailable, status)
	require.Contains(t, answer, "standby")

	l.Must(http.MethodPost, "/activate")
	require.True(t, l.Report().Ready, "activation leaves no gap in readiness")
	status, answer = l.Do(http.MethodPost, "/accounts/alice/deposit", `{"amount": 1}`)
	require.Equal(t, http.StatusOK, status, answer)
	awaitWell(l)
}

func TestALedgerStartsWhileNATSIsAway(t *testing.T) {
	t.Parallel()
	l := ledger.Launch(t, ledger.Config{Args: []string{"--fault", "store-outage"}})
	l.AwaitReason("stores/events", messages.ReasonNeverConnected)
	requireProbes(t, l, 503, 200)
	l.ClearFault("store-outage")
	awaitWell(l)
	requireAlwaysLive(t, l)
}
