//go:build linux

package deploy_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-systemd/v22/unit"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/ledger"
)

const (
	unitFile        = "systemd/ledger.service"
	installedLedger = "/usr/local/bin/ledger"
)

func readUnit(t *testing.T) map[string]string {
	options, err := unit.DeserializeOptions(strings.NewReader(read(t, unitFile)))
	require.NoError(t, err)
	settings := map[string]string{}
	for _, option := range options {
		settings[option.Name] = option.Value
	}
	return settings
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	analyze := testkit.Program(t, "systemd-analyze", "apt-get install systemd")
	complaints := func(text string) string {
		file := filepath.Join(t.TempDir(), "ledger.service")
		require.NoError(t, os.WriteFile(file, []byte(text), 0o644))
		// It exits 0 for a setting that it ignores, and may speak of the machine's other units too.
		output, err := exec.Command(analyze, "verify", file).CombinedOutput()
		if err == nil && !strings.Contains(string(output), "ledger.service") {
			return ""
		}
		return "refused: " + string(output)
	}
	text := replaced(t, read(t, unitFile), installedLedger, ledger.Command(t).Path)
	assert.Empty(t, complaints(text))
	assert.Contains(t, complaints(replaced(t, text, "WatchdogSec", "WatchdogSecs")), "WatchdogSecs")
}

func TestTheUnitLeavesAsMuchTimeAsThePod(t *testing.T) {
	settings, p := readUnit(t), readPod(t)
	assert.Equal(t, seconds(p.GraceSeconds), duration(t, settings["TimeoutStopSec"]))
	assert.Equal(t, flagValue(t, p.Containers[0].Args, "--drain-delay"), flagValue(t, strings.Fields(settings["ExecStart"]), "--drain-delay"))
	assert.GreaterOrEqual(t, duration(t, settings["WatchdogSec"])/2, 2*scrapeInterval(t),
		"Prometheus must see that a node is not live before it is restarted")
}

func TestTheUnitsCommandStartsAndFeedsTheWatchdog(t *testing.T) {
	settings, state := readUnit(t), t.TempDir()
	require.Equal(t, "notify", settings["Type"])
	require.NotEmpty(t, settings["StateDirectory"])
	path := filepath.Join(t.TempDir(), "n")
	socket, err := net.ListenPacket("unixgram", path)
	require.NoError(t, err)
	defer socket.Close()

	command := replaced(t, settings["ExecStart"], "${STATE_DIRECTORY}", state)
	command = replaced(t, command, "127.0.0.1:8080", testkit.FreeAddr(t))
	cmd := ledger.Command(t, strings.Fields(replaced(t, command, installedLedger, ""))...)
	cmd.Env = append(cmd.Env, "NOTIFY_SOCKET="+path, "WATCHDOG_USEC="+strconv.FormatInt(duration(t, settings["WatchdogSec"]).Microseconds(), 10))
	testkit.Start(t, cmd)

	require.NoError(t, socket.SetReadDeadline(time.Now().Add(patience)))
	heard, datagram := map[string]bool{}, make([]byte, 4096)
	for !heard["READY=1"] || !heard["WATCHDOG=1"] {
		n, _, err := socket.ReadFrom(datagram)
		require.NoError(t, err, "heard only %v", heard)
		heard[string(datagram[:n])] = true
	}
	require.Eventually(t, func() bool {
		runs, _ := os.ReadDir(filepath.Join(state, "postmortem"))
		return len(runs) > 0
	}, patience, pollGap)
}

func TestTheUnitMakesItsTokenOnce(t *testing.T) {
	const installed = "/etc/ledger.token"
	require.Contains(t, read(t, unitFile), "\nEnvironmentFile=-"+installed+"\n")
	file := filepath.Join(t.TempDir(), "token")
	command := replaced(t, replaced(t, readUnit(t)["ExecStartPre"], installed, file), "$$", "$")
	start := func() string {
		output, err := exec.Command("/bin/sh", "-c", strings.TrimPrefix(command, "+")).CombinedOutput()
		require.NoError(t, err, "%s", output)
		return read(t, file)
	}
	first := start()
	assert.Regexp(t, `^NODEHEALTH_TOKEN=[\w+/]{32}\n$`, first)
	assert.Equal(t, first, start())
	info, err := os.Stat(file)
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode().Perm())
}
