//go:build unix

package drill

import (
	"context"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/nodehealth/nodehealth/messages"
)

// Client is a backend as a host uses it.
type Client struct {
	Path        string                      // of its store
	Call        func(context.Context) error // a write
	Close       func()
	Connections int // the most that it needs, with the runtime's own
}

// Outages kills and restarts the server, then stops and resumes it. Meanwhile
// the host retries a command on each client, so the node has a stall to hold
// back. It must be unready and live, then ready, and leak nothing.
func Outages(t *testing.T, server Server, open func(*testing.T, *Node) []Client) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a finalizer would close a leaked socket
	for _, outage := range []struct {
		name       string
		begin, end func()
	}{{"killed", server.Kill, server.Start}, {"stopped", server.Pause, server.Resume}} {
		t.Run(outage.name, func(t *testing.T) {
			baseline, goroutines := sockets(), goleak.IgnoreCurrent()
			node := NewNode(t)
			node.StayLive()
			clients := open(t, node)
			finished, stopWork := work(t, node, clients)
			defer stopWork()
			awaitService := func() {
				before := finished.Load()
				Eventually(t, func(c *assert.CollectT) { require.Greater(c, finished.Load(), before+1) })
				for _, client := range clients {
					node.Await(client.Path, messages.Up, "")
				}
				node.AwaitReady(true)
			}
			awaitService()

			outage.begin()
			began := time.Now()
			for _, client := range clients {
				node.Await(client.Path, messages.Down, messages.ReasonLostContact)
			}
			node.AwaitReady(false)
			node.Await(messages.PathLiveness, messages.Degraded, messages.ReasonHeld)
			node.Outlast(StallTimeout*3/2 - time.Since(began)) // a stall is due five ticks past its timeout
			// The wait of a probe or a call must be seen to leave the process, or a trial would follow.
			liveness := Details[*messages.LivenessDetails](t, node, messages.PathLiveness)
			require.NotContains(t, liveness.Suspected, messages.StallStore, "%+v", liveness.Clocks)
			require.False(t, node.Ready())
			require.True(t, node.Live())

			outage.end()
			awaitService()
			stopWork()
			allowed := baseline
			for _, client := range clients {
				allowed += client.Connections
			}
			Eventually(t, func(c *assert.CollectT) { require.LessOrEqual(c, sockets(), allowed, "connections in use") })

			for _, client := range clients {
				client.Close()
			}
			require.NoError(t, node.Close())
			Eventually(t, func(c *assert.CollectT) { require.LessOrEqual(c, sockets(), baseline, "connections left") })
			awaitGoroutines(t, goroutines)
		})
	}
}

// work runs commands one after another. Each retries its call on every client until it succeeds.
func work(t *testing.T, node *Node, clients []Client) (finished *atomic.Int64, stop func()) {
	commands, err := node.AddCommands("drill")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	attempt := func(client Client) error {
		time.Sleep(poll)
		ctx, cancel := context.WithTimeout(ctx, StallTimeout/4)
		defer cancel()
		return client.Call(ctx)
	}
	finished = new(atomic.Int64)
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			commands.Begin()
			var calls sync.WaitGroup
			for _, client := range clients {
				calls.Go(func() {
					for done := false; !done; {
						done = attempt(client) == nil || ctx.Err() != nil
					}
				})
			}
			calls.Wait()
			commands.End()
			finished.Add(1)
		}
	})
	return finished, func() {
		cancel()
		running.Wait()
	}
}

func awaitGoroutines(t *testing.T, before goleak.Option) {
	t.Helper()
	err := goleak.Find(before, restarted, restartedOutput)
	for end := time.Now().Add(patience); err != nil && time.Now().Before(end); {
		err = goleak.Find(before, restarted, restartedOutput)
	}
	require.NoError(t, err)
}

// The goroutines that wait for a restarted server, and copy its output.
var (
	restarted       = goleak.IgnoreAnyFunction("os/exec.(*Cmd).Wait")
	restartedOutput = goleak.IgnoreAnyFunction("os.(*File).WriteTo")
)

// sockets counts the process's open stream sockets. Descriptors are handed out lowest first.
func sockets() (count int) {
	for fd := range 4096 {
		if kind, err := syscall.GetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_TYPE); err == nil && kind == syscall.SOCK_STREAM {
			count++
		}
	}
	return count
}
