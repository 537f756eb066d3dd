//go:build unix

package redishealth_test

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/backends"
	redishealth "github.com/nodehealth/nodehealth/backends/redis"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

const path = "stores/cache"

type server struct {
	*drill.Process
	admin *redis.Client
	args  []string // for the next start
}

func startServer(t testing.TB, args ...string) *server {
	s := &server{args: args}
	s.Process = drill.ServeRedis(t, func() []string { return s.args })
	s.admin = redis.NewClient(&redis.Options{Addr: s.Addr, ReadTimeout: time.Minute})
	t.Cleanup(func() { s.admin.Close() })
	return s
}

func (s *server) open(t *testing.T, node *drill.Node) *redishealth.Client {
	client, err := redishealth.Open(node.NodeHealth, "cache", "redis://"+s.Addr+"?pool_size=2")
	require.NoError(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

func TestDrillOutages(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		s := startServer(t)
		drill.Outages(t, s, func(t *testing.T, node *drill.Node) []drill.Client {
			client := s.open(t, node)
			return []drill.Client{{
				Path: path, Close: func() { client.Close() }, Connections: 3,
				Call: func(ctx context.Context) error { return client.Incr(ctx, "n").Err() },
			}}
		})
	})
}

func TestDrillWritingToAReplica(t *testing.T) {
	t.Parallel()
	host, port, _ := net.SplitHostPort(startServer(t).Addr)
	replica := startServer(t, "--replicaof", host, port)
	node := drill.NewNode(t)
	node.StayLive()
	client := replica.open(t, node)
	commands, err := node.AddCommands("bank")
	require.NoError(t, err)
	node.AwaitReady(true)

	commands.Begin() // one command, which retries its refused write past the stall timeout
	for end := time.Now().Add(drill.StallTimeout * 3 / 2); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		require.Error(t, client.Set(t.Context(), "k", 1, 0).Err())
	}
	drill.Eventually(t, func(c *assert.CollectT) {
		require.ErrorContains(c, client.Set(t.Context(), "k", 1, 0).Err(), "READONLY")
		require.Equal(c, []string{"set"}, node.Store(c, path).FailingOperations)
		require.Equal(c, messages.ReasonCallsFailing, node.Report(c).Find(path).Reason)
	})
	require.True(t, node.Live())

	commands.End()
	require.NoError(t, replica.admin.Do(t.Context(), "replicaof", "no", "one").Err())
	require.NoError(t, client.Set(t.Context(), "k", 1, 0).Err())
	node.Await(path, messages.Up, "")
}

func TestAnswersAndFailures(t *testing.T) {
	s, ctx := startServer(t), t.Context()
	node := drill.NewNode(t, drill.Patient)
	client := s.open(t, node)

	require.ErrorIs(t, client.Get(ctx, "absent").Err(), redis.Nil)
	require.NoError(t, client.Set(ctx, "k", "text", 0).Err())
	require.ErrorContains(t, client.LPush(ctx, "k", 1).Err(), "WRONGTYPE")
	node.AwaitCalls(path, messages.CallCounts{Succeeded: 3})

	require.ErrorContains(t, client.Set(ctx, "k", struct{}{}, 0).Err(), "can't marshal")
	node.AwaitCalls(path, messages.CallCounts{Succeeded: 3, Cancelled: 1})

	require.NoError(t, s.admin.ConfigSet(ctx, "maxmemory", "1").Err())
	require.ErrorContains(t, client.Set(backends.WithOperation(ctx, "snapshot"), "k", 1, 0).Err(), "OOM")
	_, err := client.Pipelined(ctx, func(p redis.Pipeliner) error {
		p.Ping(ctx)
		p.Get(ctx, "k")
		p.Incr(ctx, "n")
		return nil
	})
	require.ErrorContains(t, err, "OOM")
	node.AwaitFailing(path, "incr", "snapshot")
	node.AwaitCalls(path, messages.CallCounts{Succeeded: 4, Cancelled: 1, Failed: 2})
}

func TestAWaitThatTheCallerEndsIsNoFailure(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	node := drill.NewNode(t, drill.Patient)
	client, err := redishealth.OpenConfig(node.NodeHealth, "cache", &redis.Options{Addr: s.Addr, ContextTimeoutEnabled: true})
	require.NoError(t, err)
	defer client.Close()
	require.NoError(t, client.Ping(t.Context()).Err())

	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	require.Error(t, client.BLPop(ctx, time.Minute, "queue").Err())
	node.AwaitCalls(path, messages.CallCounts{Succeeded: 1, Cancelled: 1})
}

func TestAServerThatIsLoadingIsAway(t *testing.T) {
	t.Parallel()
	s, ctx := startServer(t, "--rdbcompression", "no"), t.Context()
	require.NoError(t, s.admin.Eval(ctx, "for i = 1, 5000 do redis.call('set', i, string.rep('x', 1024)) end return 1", nil).Err())
	require.NoError(t, s.admin.Save(ctx).Err())
	s.Kill()
	s.args = []string{"--key-load-delay", "20000", "--loading-process-events-interval-bytes", "1024"}
	s.Start()

	node := drill.NewNode(t, drill.Patient)
	require.ErrorContains(t, s.open(t, node).Get(ctx, "1").Err(), "LOADING")
	node.AwaitFailing(path, "get")
	require.NoError(t, node.Sample(ctx))
	node.Await(path, messages.Down, messages.ReasonNeverConnected)

	require.NoError(t, s.admin.ConfigSet(ctx, "key-load-delay", "0").Err())
	node.AwaitReady(true)
}

func TestACluster(t *testing.T) {
	t.Parallel()
	s, _ := startMember(t)
	require.NoError(t, s.admin.ClusterAddSlotsRange(t.Context(), 0, 16383).Err())
	node := drill.NewNode(t)
	client, err := redishealth.OpenUniversal(node.NodeHealth, "cache", &redis.UniversalOptions{Addrs: []string{s.Addr}, IsClusterMode: true})
	require.NoError(t, err)
	defer client.Close()

	drill.Eventually(t, func(c *assert.CollectT) {
		require.NoError(c, client.Incr(t.Context(), "n").Err())
		require.Positive(c, node.Store(c, path).Calls.Succeeded)
	})
	node.Await(path, messages.Up, "")
	s.Kill()
	node.Await(path, messages.Down, messages.ReasonLostContact)
}

func TestABadURLIsRefusedWithoutItsPassword(t *testing.T) {
	node := drill.NewNode(t)
	for bad, cause := range map[string]string{
		"redis://:hunter2@127.0.0.1:port": "invalid port",
		"http://:hunter2@127.0.0.1":       "invalid URL scheme",
		"redis://:hunter2@127.0.0.1/one":  "invalid database number",
	} {
		_, err := redishealth.Open(node.NodeHealth, "cache", bad)
		require.ErrorContains(t, err, cause)
		require.NotContains(t, err.Error(), "hunter2")
	}
	require.Nil(t, node.Report(t).Find(path))
}
