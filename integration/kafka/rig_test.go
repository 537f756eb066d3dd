package kafka_test

import (
	"context"
	"crypto/rand"
	"net"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/nodehealth/nodehealth/backends/kafka"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	store        = "stores/kafka"
	topic        = "topics/orders"
	subscription = "subscriptions/billing/orders"
)

// rig is kfake with the topic "orders", of two partitions.
type rig struct {
	*kfake.Cluster
	t       *testing.T
	brokers string
}

func newRig(t *testing.T, opts ...kfake.Opt) rig {
	cluster, err := kfake.NewCluster(append(opts, kfake.SeedTopics(2, "orders"))...)
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	return rig{cluster, t, strings.Join(cluster.ListenAddrs(), ",")}
}

// startBroker returns a rig whose kfake is a process of its own, and so has no Cluster.
func startBroker(t *testing.T) (rig, *drill.Process) {
	program, err := testkit.Build("./testdata/broker")
	require.NoError(t, err)
	addr, dir := testkit.FreeAddr(t), t.TempDir()
	_, port, _ := net.SplitHostPort(addr)
	return rig{t: t, brokers: addr}, drill.Serve(t, addr, func() *exec.Cmd { return exec.Command(program, "-port", port, "-dir", dir) })
}

// member has the options of a quick member of the group "billing".
func member(opts ...kgo.Opt) []kgo.Opt {
	return append([]kgo.Opt{
		kgo.ConsumerGroup("billing"), kgo.ConsumeTopics("orders"),
		kgo.HeartbeatInterval(100 * time.Millisecond), kgo.FetchMaxWait(100 * time.Millisecond),
	}, opts...)
}

func (r rig) open(node *drill.Node, driverOpts []kgo.Opt) *kafka.Client {
	client, err := kafka.Open(node.NodeHealth, "kafka", r.brokers, driverOpts)
	require.NoError(r.t, err)
	r.t.Cleanup(client.Close)
	return client
}

// producer is an unwatched client that writes to the partition in each record.
func (r rig) producer(opts ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(strings.Split(r.brokers, ",")...), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	require.NoError(r.t, err)
	r.t.Cleanup(client.Close)
	return client
}

func (r rig) produce(client *kgo.Client, partition int32, count int) {
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = &kgo.Record{Topic: "orders", Partition: partition, Value: []byte(rand.Text())}
	}
	require.NoError(r.t, client.ProduceSync(r.t.Context(), records...).FirstErr())
}

func (r rig) transact(client *kgo.Client, count int, end kgo.TransactionEndTry) {
	require.NoError(r.t, client.BeginTransaction())
	r.produce(client, 0, count)
	require.NoError(r.t, client.EndTransaction(r.t.Context(), end))
}

func (r rig) poll(client *kafka.Client, count int) {
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute)
	defer cancel()
	for count > 0 {
		fetches := client.PollRecords(ctx, count)
		require.NoError(r.t, fetches.Err())
		count -= fetches.NumRecords()
	}
}

func (r rig) consume(client *kafka.Client, count int) {
	r.poll(client, count)
	require.NoError(r.t, client.CommitUncommittedOffsets(r.t.Context()))
}

// awaitLag waits for a read that began after the call, and found this lag.
func (r rig) awaitLag(node *drill.Node, lag int64) {
	r.t.Helper()
	node.Await(topic, messages.Up, "")
	require.NoError(r.t, node.Sample(r.t.Context())) // ends any read in flight
	since := time.Now()
	drill.Eventually(r.t, func(c *assert.CollectT) {
		details := drill.Details[*messages.SubscriptionDetails](c, node, subscription)
		require.True(c, details.SampledAt.After(since), details.LastError)
		require.Equal(c, lag, details.Lag)
	})
}

// refuseJoins has the group refuse every member until the result is called.
func (r rig) refuseJoins() (relent func()) {
	var over atomic.Bool
	r.ControlKey(kmsg.JoinGroup.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.KeepControl()
		reply := request.ResponseKind().(*kmsg.JoinGroupResponse)
		reply.ErrorCode = kerr.GroupAuthorizationFailed.Code
		return reply, nil, !over.Load()
	})
	return func() { over.Store(true) }
}

// impatient has a client retry at once.
var impatient = []kgo.Opt{
	kgo.RetryBackoffFn(func(int) time.Duration { return 50 * time.Millisecond }), kgo.MetadataMinAge(50 * time.Millisecond),
}
