package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/client"
	"github.com/nodehealth/nodehealth/internal/optionsfile"
	"github.com/nodehealth/nodehealth/internal/testkit/node"
	"github.com/nodehealth/nodehealth/internal/wire"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/probes"
)

var newDisk = []string{"--unready", "--for", "30m", "--reason", "a new\x1b[2J disk"}

func TestMaintenanceFromTheCommandLine(t *testing.T) {
	n := node.Start(t, "node-1")
	url := node.Serve(t, n.Handlers(probes.Secret(secret)))
	refused := nodehealth(t, "maintenance", append(newDisk, url)...)
	assert.Equal(t, 2, refused.code)
	assert.Contains(t, refused.stderr, string(client.NeedsSecret))
	require.True(t, n.Ready())

	t.Setenv(client.TokenVariable, secret)
	begun := nodehealth(t, "maintenance", append(newDisk, url)...)
	assert.Regexp(t, `^node-1 is in maintenance until \S+Z: a new\\x1b\[2J disk\n  It is out of the balancer.\n$`, begun.stdout)
	assert.False(t, n.Ready())
	assert.Equal(t, begun, nodehealth(t, "maintenance", url))
	assert.Contains(t, nodehealth(t, "status", url).stdout, `for maintenance (a new\x1b[2J disk).`)

	replaced := decode[wire.Maintenance](t, nodehealth(t, "maintenance", url, "--no-restart", "--for", "1h", "--reason", "debugging", "--json").stdout)
	assert.True(t, replaced.Maintenance.NoRestart && n.Ready())
	assert.Equal(t, outcome{0, "node-1 is not in maintenance.\n", ""}, nodehealth(t, "maintenance", url, "--end"))
}

func TestAMaintenanceThatDidNotBeginSaysWhy(t *testing.T) {
	n := node.Start(t, "node-1")
	url := serve(t, n)
	readOnly, err := probes.Diagnostics(n.NodeHealth, probes.GuardedByHost(), probes.ReadOnly())
	require.NoError(t, err)
	for want, args := range map[string][]string{
		"needs a reason":               {url, "--unready", "--for", "1h"},
		"at most 24h":                  {url, "--unready", "--for", "48h", "--reason", "x"},
		"--unready or --no-restart":    {url, "--for", "1h", "--reason", "x"},
		"--end goes with none":         append([]string{url, "--end"}, newDisk...),
		"they are read-only":           append([]string{node.Serve(t, readOnly)}, newDisk...),
		"there are no diagnostics":     append([]string{node.Serve(t, probes.Handler(n.NodeHealth))}, newDisk...),
		"not a nodehealth answer":      append([]string{node.Serve(t, http.NotFoundHandler())}, newDisk...),
		"a change follows no redirect": append([]string{node.Serve(t, http.RedirectHandler(url+"/debug/health/maintenance", http.StatusFound))}, newDisk...),
	} {
		got := nodehealth(t, "maintenance", args...)
		assert.Equal(t, 2, got.code, want)
		assert.Contains(t, got.stderr, want)
		assert.True(t, n.Ready(), want)
	}
}

func TestAdviseGivesOptionsThatCanBePasted(t *testing.T) {
	n := node.Start(t, "node-1")
	url := serve(t, n)
	assert.Contains(t, nodehealth(t, "advise", url).stdout, "Longest outages\n  none\n")
	n.Break(errDiskOnFire)
	n.Restore()

	advice := decode[messages.Advice](t, nodehealth(t, "advise", url, "--json").stdout)
	require.Len(t, advice.Outages, 1)
	shown, proposed, _ := strings.Cut(nodehealth(t, "advise", url).stdout, "Proposed options\n")
	assert.Regexp(t, `(?s)^node-1 has been watched for \S+s\.\n.*Longest outages\n  \S+ +stores/events\n`, shown)

	file := filepath.Join(t.TempDir(), "options.yaml")
	require.NoError(t, os.WriteFile(file, []byte(proposed), 0o600))
	options, err := optionsfile.Load(file, actors.DefaultOptions())
	require.NoError(t, err)
	assert.GreaterOrEqual(t, options.StoreDownAfter.Seconds(), 2*float64(advice.Outages[0].Length))
	assert.Equal(t, n.Options().StallTimeout, options.StallTimeout)
}
