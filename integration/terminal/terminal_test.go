//go:build unix

package terminal_test

import (
	"bufio"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/node"
	"github.com/nodehealth/nodehealth/probes"
)

// onTerminal runs the program on a terminal of ten rows, and returns what it showed up to the line that holds last.
func onTerminal(t *testing.T, last string, args ...string) string {
	screen, device, err := pty.Open()
	require.NoError(t, err)
	require.NoError(t, pty.Setsize(screen, &pty.Winsize{Rows: 10, Cols: 200}))
	program, err := testkit.Build("github.com/nodehealth/nodehealth/cmd/nodehealth")
	require.NoError(t, err)
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = device, device
	process := testkit.Start(t, cmd)
	require.NoError(t, device.Close()) // or the screen would outlast the program
	defer time.AfterFunc(node.Patience, process.Kill).Stop()

	var shown string
	for lines := bufio.NewScanner(screen); !strings.Contains(shown, last) && lines.Scan(); {
		shown += lines.Text() + "\n"
	}
	if slices.Contains(args, "--watch") {
		process.Terminate()
	}
	assert.NoError(t, process.Wait())
	require.NoError(t, screen.Close())
	require.Contains(t, shown, last)
	return shown
}

func serve(t *testing.T, n *node.Node) string {
	return node.Serve(t, n.Handlers(probes.GuardedByHost()))
}

func TestATerminalGetsColourUnlessItsUserDeclines(t *testing.T) {
	url := serve(t, node.Start(t, "node-1"))
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	assert.Contains(t, onTerminal(t, "liveness", "status", url), "\x1b[32mready\x1b[0m")
	assert.NotContains(t, onTerminal(t, "ready", "status", url, "--json"), "\x1b")
	t.Setenv("NO_COLOR", "1")
	assert.NotContains(t, onTerminal(t, "liveness", "status", url), "\x1b")
}

func TestWatchRedrawsAScreenAndKeepsTheVerdictsOnIt(t *testing.T) {
	t.Setenv("TERM", "xterm")
	shown := onTerminal(t, "lines more", "status", serve(t, node.Start(t, "node-1")), "--watch", "--interval", "1h")
	assert.True(t, strings.HasPrefix(shown, "\x1b[H\x1b[J"), "%q", shown)
	assert.Contains(t, shown, "node-1")
	assert.Equal(t, 9, strings.Count(shown, "\n"), "the cursor has the tenth row")
}
