//go:build unix

package postgres_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

const insert = "insert into events default values"

func TestDrillOutages(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		s := startServer(t)
		drill.Outages(t, s, func(t *testing.T, node *drill.Node) (clients []drill.Client) {
			for name, open := range pools {
				p := open(t, node, name, s.URL, 2)
				clients = append(clients, drill.Client{
					Path: "stores/" + name, Close: p.close, Connections: 3,
					Call: func(ctx context.Context) error { return p.exec(ctx, insert) },
				})
			}
			return clients
		})
	})
}

// eachPool runs the subtests side by side, and returns when they have ended.
func eachPool(t *testing.T, test func(t *testing.T, open func(*drill.Node, string) pool)) {
	var tests sync.WaitGroup
	for name, open := range pools {
		tests.Go(func() {
			t.Run(name, func(t *testing.T) {
				test(t, func(node *drill.Node, url string) pool { return open(t, node, "events", url, 2) })
			})
		})
	}
	tests.Wait()
}

func TestDrillPoolFullDuringAnOutageIsLive(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		s := startServer(t)
		node := drill.NewNode(t)
		node.StayLive()
		// Until the outage begins, a full pool is a real leak. On a busy machine the steps in between can take seconds.
		brisk, patient := node.Options(), node.Options()
		patient.StallTimeout = time.Minute
		require.NoError(t, node.SetOptions(patient))
		var releases []func()
		for name, open := range pools {
			p := open(t, node, name, s.URL, 2)
			releases = append(releases, p.take(), p.take())
		}

		s.Pause()
		require.NoError(t, node.SetOptions(brisk))
		node.AwaitReady(false)
		node.Await("liveness", messages.Degraded, messages.ReasonHeld)
		node.Outlast(drill.StallTimeout)

		for _, release := range releases {
			release()
		}
		s.Resume()
		node.Await("liveness", messages.Up, "")
		node.AwaitReady(true)
	})
}

func TestDrillReadOnly(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		s := startServer(t)
		node := drill.NewNode(t)
		node.StayLive()
		commands, err := node.AddCommands("bank")
		require.NoError(t, err)
		opened := map[string]pool{}
		for name, open := range pools {
			opened[name] = open(t, node, name, s.URL, 2)
		}
		appending := backends.WithOperation(t.Context(), "append")
		await := func(failing ...string) {
			drill.Eventually(t, func(c *assert.CollectT) {
				for name, p := range opened {
					assert.Equal(c, len(failing) > 0, p.exec(appending, insert) != nil)
					assert.NoError(c, p.exec(t.Context(), "select 1"))
					assert.ElementsMatch(c, failing, node.Store(c, "stores/"+name).FailingOperations)
				}
			})
		}
		setReadOnly := func(value string) {
			s.exec("alter system set default_transaction_read_only = " + value)
			s.exec("select pg_reload_conf()")
		}
		await()

		setReadOnly("on")
		await("append")
		commands.Begin() // one command, which retries its refused write past the stall timeout
		for end := time.Now().Add(drill.StallTimeout * 3 / 2); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
			await("append")
		}
		require.True(t, node.Live())
		require.Contains(t, node.Store(t, "stores/pgx").LastError, "read-only")

		commands.End()
		setReadOnly("off")
		await()
		node.Await("stores", messages.Up, "")
	})
}
