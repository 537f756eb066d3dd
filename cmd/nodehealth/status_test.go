package main

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/client"
	"github.com/nodehealth/nodehealth/internal/testkit/node"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/probes"
)

func TestStatusShowsVerdictsThenTheDiagnosisThenCausesThenTheTree(t *testing.T) {
	t.Parallel()
	n := node.Start(t, "node-1")
	n.Join(4, []string{"node-1"}, []int{0, 1, 2, 3})
	url := serve(t, n)
	assert.Regexp(t, `^node-1 is ready and live\n\nComponents\n  node +UP +\d+s +\(RUNNING\)\n`, nodehealth(t, "status", url).stdout)

	n.Break(errDiskOnFire)
	got := nodehealth(t, "status", url)
	assert.Zero(t, got.code)
	assert.Regexp(t, `^node-1 is NOT READY and live

Diagnosis
  The store "events" has not answered since \S+ The node is unready, so it gets no traffic. No automatic restart is due.
  A restart will not help.
  Next: .* bring the store "events" back.*

Causes
  stores/events  DOWN  lost_contact  for \d+s
    \S.*
    last error: disk on fire

Components
  node +UP +\d+s +\(RUNNING\)
  ownership +UP +\d+s
    accounts +UP +\d+s +\(owns 4 of 4\)
  stores +DOWN +\d+s +lost_contact
    events +DOWN +\d+s +lost_contact
`, got.stdout)

	report := decode[messages.Report](t, nodehealth(t, "status", url, "--json").stdout)
	assert.Equal(t, []string{"stores/events"}, report.Causes)
	assert.Equal(t, "disk on fire", report.Find("stores/events").Details.(*messages.StoreDetails).LastError)
}

func TestStatusShowsWhatTheSecretAllows(t *testing.T) {
	n := node.Start(t, "node-1")
	n.Break(errDiskOnFire)
	both := node.Serve(t, n.Handlers(probes.Secret(secret)))
	withPassword := func(password string) string { return strings.Replace(both, "//", "//ops:"+password+"@", 1) }
	for name, c := range map[string]struct {
		url, token string
		limit      client.Limit
	}{
		"token":             {both, secret, ""},
		"token from a file": {both, secret + "\r\n", ""},
		"password":          {withPassword(secret), "", ""},
		"no secret":         {both, "", client.NeedsSecret},
		"wrong token":       {both, "wrong-" + secret, client.WrongToken},
		"wrong password":    {withPassword("wrong-" + secret), secret, client.WrongPassword},
		"no diagnostics":    {node.Serve(t, probes.Handler(n.NodeHealth)), secret, client.NoDiagnostics},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(client.TokenVariable, c.token)
			got := nodehealth(t, "status", c.url)
			assert.Zero(t, got.code)
			assert.Contains(t, got.stdout, "is NOT READY and live")
			assert.Contains(t, got.stdout, "DOWN  lost_contact")
			assert.Contains(t, got.stdout, string(c.limit))
			assert.Equal(t, c.limit == "", strings.Contains(got.stdout, "disk on fire"))
			assert.NotContains(t, got.stdout, secret)

			asJSON := decode[struct {
				Ready, Live bool
				Limited     client.Limit
			}](t, nodehealth(t, "status", c.url, "--json").stdout)
			assert.True(t, !asJSON.Ready && asJSON.Live)
			assert.Equal(t, c.limit, asJSON.Limited)
		})
	}

	alone := node.Serve(t, n.Diagnostics(probes.Secret(secret)))
	assert.Equal(t, outcome{2, "", "nodehealth: " + alone + ": " + string(client.NeedsSecret) + "\n"}, nodehealth(t, "status", alone))
}

func TestStatusNamesAStallAndKeepsItApartFromReadiness(t *testing.T) {
	t.Parallel()
	options := node.Options()
	options.StallTimeout, options.SampleInterval = 500*time.Millisecond, 100*time.Millisecond
	options.StoreDownAfter = time.Hour
	n := node.Start(t, "node-1", actors.WithOptions(options))
	commands, err := n.AddCommands("accounts")
	require.NoError(t, err)
	commands.Begin()
	n.Until(func(report *messages.Report) bool {
		stalled := report.Find("liveness").Details.(*messages.LivenessDetails).Stalled
		return stalled == messages.StallKernel && !n.Live() && len(report.Evidence) > 0
	})

	assert.Regexp(t, `(?s)^node-1 is ready and NOT LIVE\n\nDiagnosis\n[^\n]+\n  A restart will help.\n[^\n]+\n\n(Wait chain\n.*)?Causes\n  liveness  DOWN  stalled.*\nEvidence\n  \d+s ago  \S`,
		nodehealth(t, "status", serve(t, n)).stdout)
	open := node.Serve(t, probes.Handler(n.NodeHealth))
	assert.Contains(t, nodehealth(t, "status", open).stdout, "is ready and NOT LIVE")
	assert.Contains(t, nodehealth(t, "check", open, "--live").stdout, "not live: kernel stalled (commands begin and none finishes)")
}

func TestStatusTellsHowThePreviousRunEnded(t *testing.T) {
	t.Parallel()
	folder := actors.WithPostMortem(t.TempDir())
	first := node.Start(t, "node-1", folder)
	first.Until(func(report *messages.Report) bool { return report.PostMortem.Recording })
	first.Fatal(messages.Origin{Part: "executor"}, errDiskOnFire)
	require.NoError(t, first.Close())

	second := node.Start(t, "node-1", folder)
	second.Until(func(report *messages.Report) bool { return report.PostMortem.Previous != nil })
	assert.Regexp(t, `The previous run ended with a fatal error, last seen \d+s ago.\n  .*executor`,
		nodehealth(t, "status", serve(t, second)).stdout)
}

func TestANodesTextStaysText(t *testing.T) {
	t.Parallel()
	const hostile = "a\x1b[2J\u009b\u202e\nnode-1 is ready"
	n := node.Start(t, "node-1")
	n.Break(errors.New(hostile))
	url := serve(t, n)
	for _, command := range []string{"status", "errors"} {
		assert.Contains(t, nodehealth(t, command, url).stdout, `a\x1b[2J\u009b\u202e\nnode-1 is ready`)
		assert.Contains(t, nodehealth(t, command, url, "--json").stdout, `"a\u001b[2J\u009b\u202e\nnode-1 is ready"`)
	}
}

func TestStatusWatchOutlivesAnOutageAndALostNode(t *testing.T) {
	t.Parallel()
	n := node.Start(t, "node-1")
	handlers := n.Handlers(probes.GuardedByHost())
	var away atomic.Bool
	url := node.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if away.Load() {
			panic(http.ErrAbortHandler)
		}
		handlers.ServeHTTP(w, r)
	}))
	text, lines := watch(t, "status", url), watch(t, "status", url, "--json")
	assert.NotContains(t, text("is ready"), "\x1b")
	n.Break(errDiskOnFire)
	text("NOT READY")
	assert.Equal(t, 1, strings.Count(lines(`"causes":["stores/events"]`), "\n"))
	away.Store(true)
	text("the connection was closed")
	lines(`{"error":`)
	n.Restore()
	away.Store(false)
	text("is ready")
}
