//go:build unix

package natshealth_test

import (
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

func startCluster(t *testing.T) (members []*server.Server) {
	routes := make([]*url.URL, 3)
	for i := range routes {
		routes[i] = &url.URL{Scheme: "nats", Host: testkit.FreeAddr(t)}
	}
	for i, route := range routes {
		member, err := server.NewServer(&server.Options{
			ServerName: fmt.Sprint("n", i), Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true,
			Cluster: server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: int(netip.MustParseAddrPort(route.Host).Port())}, Routes: routes,
		})
		require.NoError(t, err)
		member.Start()
		t.Cleanup(func() { member.Shutdown(); member.WaitForShutdown() })
		require.True(t, member.ReadyForConnections(time.Minute))
		members = append(members, member)
	}
	return members
}

func TestDrillOneServerOfThreeIsNoOutageAndALostQuorumIs(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		members, node, config := startCluster(t), drill.NewNode(t), eventsConfig
		client, events := open(t, node, members[0].ClientURL())
		config.Replicas = 3
		drill.Eventually(t, func(c *assert.CollectT) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			require.NoError(c, second(events.CreateStream(ctx, config)))
			require.Len(c, client.DiscoveredServers(), 2)
		})
		node.Await("stores/events", messages.Up, "")

		// No call is made from here on, so the verdicts are the probe's, over servers that it was never given.
		members[0].Shutdown()
		gone := time.Now()
		drill.Eventually(t, func(c *assert.CollectT) { require.True(c, node.Store(c, "stores/events").LastSuccess.After(gone)) })
		node.Await("stores/events", messages.Up, "")

		if members[1].JetStreamIsStreamLeader(server.DEFAULT_GLOBAL_ACCOUNT, "EVENTS") {
			members[1].Shutdown()
		} else {
			members[2].Shutdown()
		}
		node.Await("stores/events", messages.Down, messages.ReasonLostContact)
	})
}
