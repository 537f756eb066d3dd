package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/cmd/ledger/internal/bank"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/ledger"
	"github.com/nodehealth/nodehealth/internal/testkit/natsd"
	"github.com/nodehealth/nodehealth/internal/wire"
	"github.com/nodehealth/nodehealth/messages"
)

func awaitIngest(l *ledger.Ledger, state messages.SupervisorState) *messages.SupervisorDetails {
	ingest := func(report *messages.Report) *messages.SupervisorDetails {
		return details[*messages.SupervisorDetails](report, "supervisors/ingest")
	}
	return ingest(l.AwaitReport("ingest to be "+string(state), func(report *messages.Report) bool { return ingest(report).State == state }))
}

// connectErrors returns those of ingest's errors that came from connecting to the stream.
func connectErrors(t *testing.T, l *ledger.Ledger) (entries []messages.ErrorEntry) {
	t.Helper()
	var body wire.Errors
	require.NoError(t, json.Unmarshal([]byte(l.Must(http.MethodGet, "/debug/health/errors")), &body))
	for _, history := range body.Components {
		for _, entry := range history.Errors {
			if history.Path == "supervisors/ingest" && entry.Operation == string(messages.PhaseConnect) {
				entries = append(entries, entry)
			}
		}
	}
	require.NotEmpty(t, entries)
	return entries
}

func connect(t *testing.T, server *natsd.Server) jetstream.JetStream {
	conn, err := nats.Connect(server.URL)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	require.NoError(t, err)
	return js
}

func pay(t *testing.T, js jetstream.JetStream, payment string) {
	t.Helper()
	_, err := js.Publish(t.Context(), fmt.Sprint("ledger.payments.", bank.PartitionOf("alice")), []byte(payment))
	require.NoError(t, err)
}

func payAlice(t *testing.T, js jetstream.JetStream, amount int) {
	t.Helper()
	pay(t, js, fmt.Sprintf(`{"account": "alice", "amount": %[1]d, "key": "payment-%[1]d"}`, amount))
}

func awaitAlice(t *testing.T, l *ledger.Ledger, want int64) {
	t.Helper()
	for deadline := time.Now().Add(patience); settledBalance(t, l, "alice") < want && time.Now().Before(deadline); {
		time.Sleep(pollGap)
	}
	require.Equal(t, want, settledBalance(t, l, "alice"))
}

func TestIngest(t *testing.T) {
	t.Parallel()
	sideBySide(t, map[string]func(*testing.T){
		"loses contact and recovers":   ingestLosesContact,
		"starts with the stream away":  ingestStartsWithTheStreamAway,
		"needs an operator":            ingestNeedsAnOperator,
		"takes each payment only once": ingestTakesEachPaymentOnce,
	}, func(t *testing.T, _ string, test func(*testing.T)) { test(t) })
}

func ingestLosesContact(t *testing.T) {
	server := natsd.Start(t)
	l, js := ledger.Start(t, ledger.Config{Options: steadyOptions, Args: []string{"--nats", server.URL}}), connect(t, server)
	since := time.Now()
	require.Zero(t, awaitIngest(l, messages.SupervisorRunning).Errors)
	payAlice(t, js, 1)
	awaitAlice(t, l, 1)

	l.SetFault("stream-outage")
	ingest := awaitIngest(l, messages.SupervisorLostContact)
	require.True(t, ingest.EverConnected && ingest.Blocked && !ingest.NeedsOperator, "%+v", ingest)
	l.AwaitStatus("/supervisor/ingest/health", http.StatusServiceUnavailable)
	for _, entry := range connectErrors(t, l) {
		require.True(t, entry.Ongoing && !entry.InitialConnection && !entry.NeedsOperator, "%+v", entry)
		require.Contains(t, entry.Message, "connect to stream LEDGER_PAYMENTS")
	}
	payAlice(t, js, 10)

	l.ClearFault("stream-outage")
	require.False(t, awaitIngest(l, messages.SupervisorRunning).Blocked)
	for _, entry := range connectErrors(t, l) {
		require.True(t, !entry.Ongoing && entry.ClearedAt.After(entry.At), "%+v", entry)
	}
	awaitAlice(t, l, 11)
	requireAlwaysLive(t, l)
	requireReadySince(t, l, since)
}

func ingestStartsWithTheStreamAway(t *testing.T) {
	l := ledger.Start(t, ledger.Config{Options: steadyOptions, Args: []string{"--fault", "stream-outage"}})
	require.False(t, awaitIngest(l, messages.SupervisorUnableToConnect).EverConnected)
	for _, entry := range connectErrors(t, l) {
		require.True(t, entry.Ongoing && entry.InitialConnection && !entry.NeedsOperator, "%+v", entry)
	}
	requireProbes(t, l, 200, 200)

	l.ClearFault("stream-outage")
	require.True(t, awaitIngest(l, messages.SupervisorRunning).EverConnected)
}

func ingestNeedsAnOperator(t *testing.T) {
	l := ledger.Start(t, ledger.Config{Options: steadyOptions})
	since := time.Now()
	awaitIngest(l, messages.SupervisorRunning)

	l.SetFault("stream-deleted")
	l.AwaitReport("ingest to need an operator", func(report *messages.Report) bool {
		return details[*messages.SupervisorDetails](report, "supervisors/ingest").NeedsOperator
	})
	require.True(t, awaitIngest(l, messages.SupervisorLostContact).Blocked)
	entries := connectErrors(t, l)
	last := entries[len(entries)-1]
	require.True(t, last.Ongoing && last.NeedsOperator, "%+v", last)
	require.Contains(t, last.Message, "stream not found")

	l.ClearFault("stream-deleted")
	require.False(t, awaitIngest(l, messages.SupervisorRunning).NeedsOperator)
	requireAlwaysLive(t, l)
	requireReadySince(t, l, since)
}

func ingestTakesEachPaymentOnce(t *testing.T) {
	server := natsd.Start(t)
	l, js := ledger.Start(t, ledger.Config{Options: steadyOptions, Args: []string{"--nats", server.URL, "--traffic", "0"}}), connect(t, server)
	payAlice(t, js, 1)
	payAlice(t, js, 1)
	pay(t, js, "not a payment")
	payAlice(t, js, 10)
	awaitAlice(t, l, 11)
	require.Contains(t, l.Must(http.MethodGet, "/supervisor/ingest/logs?level=error"), "skipped a payment")

	l.Must(http.MethodPost, "/ingest/suspend")
	awaitIngest(l, messages.SupervisorSuspended)
	payAlice(t, js, 100)
	testkit.Stays(t, func() bool { return settledBalance(t, l, "alice") == 11 }, 2*time.Second, 10*pollGap, "the balance is 11")
	l.Must(http.MethodPost, "/ingest/resume")
	awaitAlice(t, l, 111)

	l.Kill()
	payAlice(t, js, 100)
	payAlice(t, js, 1000)
	l.Restart()
	awaitAlice(t, l, 1111)
}
