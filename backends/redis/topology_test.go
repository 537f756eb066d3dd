//go:build unix

package redishealth_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	redishealth "github.com/nodehealth/nodehealth/backends/redis"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

func startMember(t *testing.T) (s *server, bus string) {
	host, bus, _ := net.SplitHostPort(testkit.FreeAddr(t))
	return startServer(t, "--cluster-enabled", "yes", "--cluster-port", bus, "--cluster-announce-ip", host), bus
}

func openUniversal(t *testing.T, options redis.UniversalOptions) (*drill.Node, *redishealth.UniversalClient) {
	node := drill.NewNode(t)
	client, err := redishealth.OpenUniversal(node.NodeHealth, "cache", &options)
	require.NoError(t, err)
	t.Cleanup(func() { client.Close() })
	return node, client
}

func slotsUnassigned(t *testing.T) {
	s, _ := startMember(t)
	node, client := openUniversal(t, redis.UniversalOptions{Addrs: []string{s.Addr}, IsClusterMode: true})
	drill.Callers(t, 1, func(ctx context.Context) error { return client.Ping(ctx).Err() })
	node.Outlast(300 * time.Millisecond)
	node.Await(path, messages.Down, messages.ReasonNeverConnected)

	require.NoError(t, s.admin.ClusterAddSlotsRange(t.Context(), 0, 16383).Err())
	node.AwaitReady(true)
	require.NoError(t, s.admin.ClusterDelSlotsRange(t.Context(), 0, 99).Err())
	node.Await(path, messages.Down, messages.ReasonLostContact)
	drill.Eventually(t, func(c *assert.CollectT) { require.Contains(c, node.Store(c, path).LastError, "16284 of 16384") })

	require.NoError(t, s.admin.ClusterAddSlotsRange(t.Context(), 0, 99).Err())
	node.AwaitReady(true)
	require.True(t, node.Live())

	require.NoError(t, client.UniversalClient.Close())
	require.ErrorIs(t, incr(client)(t.Context()), redis.ErrClosed)
	node.AwaitStall(messages.StallRestart)
}

func clusterLeak(t *testing.T) {
	const leaking, sound = "b", "a" // in the slots 3300 and 15495
	first, _ := startMember(t)
	second, bus := startMember(t)
	host, port, _ := net.SplitHostPort(second.Addr)
	require.NoError(t, first.admin.ClusterAddSlotsRange(t.Context(), 0, 8191).Err())
	require.NoError(t, second.admin.ClusterAddSlotsRange(t.Context(), 8192, 16383).Err())
	require.NoError(t, first.admin.Do(t.Context(), "cluster", "meet", host, port, bus).Err())
	// The store explains only calls that have waited for a while. With the default timeout, the callers would give up
	// together, and a checkpoint just after that would find no such call.
	node, client := openUniversal(t, redis.UniversalOptions{Addrs: []string{first.Addr, second.Addr}, PoolSize: 1, PoolTimeout: time.Minute})
	node.AwaitReady(true)

	require.ErrorIs(t, client.Get(t.Context(), sound).Err(), redis.Nil)
	require.NoError(t, client.Watch(t.Context(), func(tx *redis.Tx) error { return tx.Incr(t.Context(), sound).Err() }, sound))
	node.AwaitCalls(path, messages.CallCounts{Succeeded: 2}) // each once, whichever hook saw it

	master, err := client.UniversalClient.(*redis.ClusterClient).MasterForKey(t.Context(), leaking)
	require.NoError(t, err)
	take(t, master)
	for _, key := range []string{leaking, sound} {
		drill.Callers(t, 2, func(ctx context.Context) error { return client.Incr(ctx, key).Err() })
	}
	require.Equal(t, messages.FindingInside, node.StallClock(messages.StallDrivers).Finding)
}

func sentinelFailsOver(t *testing.T) {
	program := testkit.Program(t, "redis-sentinel", "sudo apt-get install redis-sentinel")
	master := startServer(t, "--repl-diskless-sync-delay", "0")
	host, port, _ := net.SplitHostPort(master.Addr)
	replica := startServer(t, "--replicaof", host, port)
	drill.Eventually(t, func(c *assert.CollectT) {
		require.Contains(c, master.admin.Info(t.Context(), "replication").Val(), "state=online")
	})

	addr, config := testkit.FreeAddr(t), filepath.Join(t.TempDir(), "sentinel.conf")
	_, sentinelPort, _ := net.SplitHostPort(addr)
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil,
		"bind %[1]s\nport %[3]s\nsentinel monitor main %[1]s %[2]s 1\nsentinel down-after-milliseconds main 2500\n", host, port, sentinelPort), 0o600))
	drill.Serve(t, addr, func() *exec.Cmd { return exec.Command(program, config) })
	sentinel := redis.NewSentinelClient(&redis.Options{Addr: addr})
	defer sentinel.Close()
	drill.Eventually(t, func(c *assert.CollectT) {
		replicas := sentinel.Replicas(t.Context(), "main").Val()
		require.Len(c, replicas, 1)
		require.Equal(c, "ok", replicas[0]["master-link-status"])
	})

	node, client := openUniversal(t, redis.UniversalOptions{Addrs: []string{addr}, MasterName: "main"})
	node.StayLive()
	require.NoError(t, incr(client)(t.Context()))

	master.Kill()
	awaitSuccess := node.Insist(incr(client))
	node.Await(path, messages.Down, messages.ReasonLostContact)
	awaitSuccess()
	node.Await(path, messages.Up, "")
	require.Contains(t, replica.admin.Info(t.Context(), "replication").Val(), "role:master")
}
