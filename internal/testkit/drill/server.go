package drill

import (
	"net"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit"
)

// Server is a real server that can be taken away and brought back at the same address.
type Server interface {
	Kill()
	Start()
	Pause()
	Resume()
}

// Process is a [Server] of one process.
type Process struct {
	*testkit.Process
	Addr string

	t       testing.TB
	command func() *exec.Cmd
}

// Serve starts the command, which must listen at addr.
func Serve(t testing.TB, addr string, command func() *exec.Cmd) *Process {
	t.Helper()
	p := &Process{Addr: addr, t: t, command: command}
	p.Start()
	return p
}

// ServeRedis starts a Redis server that keeps nothing. At each start it is given the arguments that more returns.
func ServeRedis(t testing.TB, more func() []string) *Process {
	program := testkit.Program(t, "redis-server", "sudo apt-get install redis-server")
	addr, dir := testkit.FreeAddr(t), t.TempDir()
	host, port, _ := net.SplitHostPort(addr)
	return Serve(t, addr, func() *exec.Cmd {
		return exec.Command(program, append([]string{"--bind", host, "--port", port, "--dir", dir, "--save", ""}, more()...)...)
	})
}

// Start starts the server, and waits until it listens.
func (p *Process) Start() {
	p.t.Helper()
	p.Process = testkit.Start(p.t, p.command())
	Eventually(p.t, func(c *assert.CollectT) {
		conn, err := net.Dial("tcp", p.Addr)
		require.NoError(c, err)
		conn.Close()
	})
}
