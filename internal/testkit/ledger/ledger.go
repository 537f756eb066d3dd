// Package ledger runs real ledgers as children of a test.
package ledger

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit"
)

// ShortOptions are thresholds under which each fault shows, and clears, within a few seconds.
const ShortOptions = `
sampleInterval: 250ms
storeDownAfter: 1s
failureWindow: 1s
handoverGrace: 8s
stallTimeout: 3s
subscriptionStuckAfter: 1s
`

// Config says how to start a ledger. The zero value gives one with its own NATS server,
// [ShortOptions] and the default traffic.
type Config struct {
	Options string   // the text of the options file, in place of ShortOptions
	Data    string   // the folder of --data, in place of a new one
	Args    []string // more flags
	Env     []string // more variables, each NAME=VALUE
	Host    Host     // the zero value is the test's own
	Program string   // the path of a ledger to run in place of today's
}

// Host is a place other than the test's own network in which a ledger runs.
type Host struct {
	// Enter is a command that runs its arguments there.
	Enter []string
	// Dial reaches the loopback addresses there.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Ledger is a running ledger. It is killed when the test ends.
type Ledger struct {
	*testkit.Process
	// URL is "http://127.0.0.1:PORT".
	URL string
	// Data is the folder of --data.
	Data string
	// OptionsFile is the path of --options.
	OptionsFile string

	t         testing.TB
	args, env []string
	host      Host
	program   string
	runningAt time.Time // when its latest start ended
}

// Start starts a ledger, and waits until it is ready.
func Start(t testing.TB, config Config) *Ledger {
	t.Helper()
	l := Launch(t, config)
	l.AwaitStatus("/readyz", 200)
	return l
}

// Launch starts a ledger, and waits only until it is RUNNING, which it is even with NATS away.
func Launch(t testing.TB, config Config) *Ledger {
	t.Helper()
	if config.Options == "" {
		config.Options = ShortOptions
	}
	if config.Data == "" {
		config.Data = t.TempDir()
	}
	options := filepath.Join(t.TempDir(), "options.yaml")
	require.NoError(t, os.WriteFile(options, []byte(config.Options), 0o600))
	addr := testkit.FreeAddr(t)
	l := &Ledger{URL: "http://" + addr, Data: config.Data, OptionsFile: options, t: t, env: config.Env, host: config.Host, program: config.Program}
	l.args = append([]string{"--listen", addr, "--data", config.Data, "--options", options, "--drain-delay", "0"}, config.Args...)
	l.Restart()
	return l
}

// At returns the ledger that serves on url, as a part of a process that the test started itself.
func At(t testing.TB, process *testkit.Process, url string) *Ledger {
	return &Ledger{Process: process, URL: url, t: t}
}

// Restart starts a ledger that has ended again, on the same address and data, and waits until it is RUNNING.
func (l *Ledger) Restart() {
	l.t.Helper()
	cmd := Command(l.t, l.args...)
	env := append(cmd.Env, l.env...)
	if l.program != "" {
		cmd = exec.Command(l.program, l.args...)
	}
	if enter := l.host.Enter; len(enter) > 0 {
		cmd = exec.Command(enter[0], slices.Concat(enter[1:], cmd.Args)...)
	}
	cmd.Env = env
	l.Process = testkit.Start(l.t, cmd)
	l.AwaitStatus("/startupz", 200)
	l.runningAt = time.Now()
}

// Reload rewrites the options file, and sends SIGHUP.
func (l *Ledger) Reload(options string) {
	l.t.Helper()
	require.NoError(l.t, os.WriteFile(l.OptionsFile, []byte(options), 0o600))
	l.HangUp()
}

// Command returns the ledger's command. The test's own environment cannot point it at a collector
// or at systemd.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	program, err := testkit.Build("github.com/nodehealth/nodehealth/cmd/ledger")
	require.NoError(t, err)
	cmd := exec.Command(program, args...)
	for _, variable := range os.Environ() {
		if prefix, _, _ := strings.Cut(variable, "_"); prefix != "OTEL" && prefix != "NOTIFY" && prefix != "WATCHDOG" && prefix != "NODEHEALTH" {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	return cmd
}

// await polls until check passes, and fails the test with what it last saw.
func (l *Ledger) await(what string, check func() (seen string, ok bool)) {
	l.t.Helper()
	deadline := time.After(time.Minute)
	for gap := 10 * time.Millisecond; ; gap = min(2*gap, 200*time.Millisecond) {
		seen, ok := check()
		if ok {
			return
		}
		select {
		case <-time.After(gap):
		case <-l.Done():
			l.t.Fatalf("the ledger ended while the test waited for %s: %v", what, l.Wait())
		case <-deadline:
			l.t.Fatalf("waited a minute for %s; last seen: %s", what, seen)
		}
	}
}
