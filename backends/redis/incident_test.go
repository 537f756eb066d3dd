//go:build unix

package redishealth_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	redishealth "github.com/nodehealth/nodehealth/backends/redis"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

func TestDrillIncidents(t *testing.T) {
	t.Parallel()
	drill.Apart(t, 8, map[string]func(*testing.T){
		"connections leak":                             leak(redis.Options{PoolSize: 2, PoolTimeout: 50 * time.Millisecond}),
		"they leak, and calls wait long":               leak(redis.Options{PoolSize: 2, PoolTimeout: time.Minute}),
		"they leak up to MaxActiveConns":               leak(redis.Options{PoolSize: 9, MaxActiveConns: 2}),
		"they leak beside a consumer":                  leakBesideAConsumer,
		"consumers fill the pool":                      consumersFillThePool,
		"workers keep a connection each":               workersKeepAConnectionEach,
		"overload":                                     overload,
		"writes are paused":                            writesArePaused,
		"a refusal is retried in silence":              refusalRetriedInSilence,
		"pings come between refused writes":            pingsBetweenRefusals,
		"a command is unknown":                         unknownCommand,
		"the client is closed for good":                closedForGood,
		"the host has a limiter":                       hostsLimiter,
		"a cluster has slots unassigned":               slotsUnassigned,
		"connections to one of a cluster's nodes leak": clusterLeak,
		"Sentinel fails over":                          sentinelFailsOver,
	})
}

func openWith(t *testing.T, options redis.Options, serverArgs ...string) (*server, *drill.Node, *redishealth.Client) {
	s, node := startServer(t, serverArgs...), drill.NewNode(t, drill.Crowded)
	options.Addr = s.Addr
	client, err := redishealth.OpenConfig(node.NodeHealth, "cache", &options)
	require.NoError(t, err)
	t.Cleanup(func() { client.Close() })
	node.AwaitReady(true)
	return s, node, client
}

func take(t *testing.T, client *redis.Client) *redis.Conn {
	conn := client.Conn()
	require.NoError(t, conn.Ping(t.Context()).Err())
	return conn
}

func incr(client redis.Cmdable) func(context.Context) error {
	return func(ctx context.Context) error { return client.Incr(ctx, "n").Err() }
}

func stayIn(node *drill.Node) {
	node.Never("the node was taken out", func(change messages.Change) bool { return !change.Ready || !change.Live })
}

func leak(options redis.Options) func(*testing.T) {
	return func(t *testing.T) {
		_, node, client := openWith(t, options)
		take(t, client.Client)
		conn := take(t, client.Client)
		drill.Callers(t, 3, incr(client))
		drill.Callers(t, 1, drill.Within(100*time.Millisecond, incr(client)))
		drill.Callers(t, 1, func(ctx context.Context) error { // pipelines have a pool of their own, and go on
			_, err := client.Pipelined(ctx, func(p redis.Pipeliner) error { return p.Get(ctx, "n").Err() })
			return err
		})

		require.Less(t, float64(node.StallClock(messages.StallDrivers).Age), 2*drill.StallTimeout.Seconds())
		require.Zero(t, node.Store(t, path).Calls.Failed)
		require.NoError(t, conn.Close())
		node.Await("liveness", messages.Up, "")
	}
}

// consume blocks until the client is closed.
func consume(client *redishealth.Client) {
	go client.BLPop(context.Background(), 0, "queue")
}

func leakBesideAConsumer(t *testing.T) {
	_, node, client := openWith(t, redis.Options{PoolSize: 3, PoolTimeout: 100 * time.Millisecond})
	take(t, client.Client)
	take(t, client.Client)
	consume(client)
	drill.Callers(t, 1, incr(client))
	node.StallClock(messages.StallDrivers)
}

func consumersFillThePool(t *testing.T) {
	_, node, client := openWith(t, redis.Options{PoolSize: 2, PoolTimeout: 100 * time.Millisecond})
	stayIn(node)
	consume(client)
	consume(client)
	drill.Callers(t, 1, incr(client))
	node.Await("liveness", messages.Degraded, messages.ReasonOverloaded)
	node.Outlast(drill.StallTimeout)
}

func workersKeepAConnectionEach(t *testing.T) {
	_, node, client := openWith(t, redis.Options{PoolSize: 1})
	stayIn(node)
	drill.Callers(t, 1, incr(take(t, client.Client)))
	node.Outlast(drill.StallTimeout * 3 / 2)
	node.Await("liveness", messages.Up, "")
}

func overload(t *testing.T) {
	_, node, client := openWith(t, redis.Options{PoolSize: 3, PoolTimeout: 700 * time.Millisecond, ContextTimeoutEnabled: true})
	stayIn(node)
	stop := drill.Arrivals(t, 20*time.Millisecond, drill.Within(time.Second, func(ctx context.Context) error {
		return client.Watch(ctx, func(tx *redis.Tx) error {
			time.Sleep(200 * time.Millisecond)
			return tx.Incr(ctx, "n").Err()
		}, "k")
	}))
	node.Await("liveness", messages.Degraded, messages.ReasonOverloaded)
	node.Outlast(drill.StallTimeout)
	stop()
	node.Await("liveness", messages.Up, "")
}

func writesArePaused(t *testing.T) {
	s, node, client := openWith(t, redis.Options{PoolSize: 2, ReadTimeout: time.Minute})
	stayIn(node)
	require.NoError(t, s.admin.Do(t.Context(), "client", "pause", 60_000, "write").Err())
	drill.Callers(t, 4, incr(client))
	node.Await("liveness", messages.Degraded, messages.ReasonUnclear)
	node.Outlast(drill.StallTimeout)
	require.NoError(t, s.admin.ClientUnpause(t.Context()).Err())
	node.Await("liveness", messages.Up, "")
}

func refusalRetriedInSilence(t *testing.T) {
	s, node, client := openWith(t, redis.Options{MaxRetries: 10_000}, "--min-replicas-to-write", "1")
	node.StayLive()
	drill.Eventually(t, func(c *assert.CollectT) {
		require.ErrorIs(c, drill.Within(100*time.Millisecond, incr(client))(t.Context()), context.DeadlineExceeded)
		require.Contains(c, node.Store(c, path).LastError, "NOREPLICAS")
	})

	awaitSuccess := node.Insist(incr(client))
	node.AwaitHeldBy("cache")
	node.Await(path, messages.Degraded, messages.ReasonCallsWaiting)
	require.Contains(t, node.Store(t, path).ServerWait, "NOREPLICAS")
	require.NoError(t, s.admin.ConfigSet(t.Context(), "min-replicas-to-write", "0").Err())
	awaitSuccess()
	node.Await(path, messages.Up, "")
}

func pingsBetweenRefusals(t *testing.T) {
	_, node, client := openWith(t, redis.Options{}, "--maxmemory", "1")
	drill.Callers(t, 1, func(ctx context.Context) error {
		return errors.Join(client.Ping(ctx).Err(), client.Watch(ctx, func(tx *redis.Tx) error {
			_, err := tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Incr(ctx, "n").Err() })
			return err
		}, "n"))
	})
	node.Await(path, messages.Down, messages.ReasonCallsFailing)
}

func unknownCommand(t *testing.T) {
	_, node, client := openWith(t, redis.Options{})
	stayIn(node)
	node.Insist(func(ctx context.Context) error { return client.Do(ctx, "absent.get", "k").Err() })
	node.Await(path, messages.Degraded, messages.ReasonOperationErrors)
	node.Await("liveness", messages.Degraded, messages.ReasonUnclear)
}

func closedForGood(t *testing.T) {
	_, node, client := openWith(t, redis.Options{})
	conn := take(t, client.Client)
	require.NoError(t, conn.Close())
	require.ErrorIs(t, incr(conn)(t.Context()), redis.ErrClosed)
	node.AwaitCalls(path, messages.CallCounts{Succeeded: 1, Cancelled: 1})

	require.NoError(t, client.Client.Close())
	require.ErrorIs(t, incr(client)(t.Context()), redis.ErrClosed)
	node.AwaitStall(messages.StallRestart)
}

type limiter struct {
	open    atomic.Bool
	results atomic.Int32
}

var errOpen = errors.New("the breaker is open")

func (l *limiter) Allow() error {
	if l.open.Load() {
		return errOpen
	}
	return nil
}

func (l *limiter) ReportResult(error) { l.results.Add(1) }

func hostsLimiter(t *testing.T) {
	hosts := &limiter{}
	_, _, client := openWith(t, redis.Options{Limiter: hosts})
	require.NoError(t, incr(client)(t.Context()))
	hosts.open.Store(true)
	require.ErrorIs(t, incr(client)(t.Context()), errOpen)
	require.EqualValues(t, 1, hosts.results.Load())
}
