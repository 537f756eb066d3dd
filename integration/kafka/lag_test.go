package kafka_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/nodehealth/nodehealth/backends/kafka"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

func TestDrillQuietTopicIsIdle(t *testing.T) {
	r, _ := startBroker(t)
	producer := r.producer(kgo.TransactionalID("orders"))
	r.transact(producer, 3, kgo.TryCommit)
	r.transact(producer, 2, kgo.TryAbort)
	node := drill.NewNode(t, drill.Patient)
	client := r.open(node, member(kgo.FetchIsolationLevel(kgo.ReadCommitted())))
	r.awaitLag(node, 3)
	node.Await(subscription, messages.Degraded, messages.ReasonStuck)
	require.Equal(t, []int{0}, drill.Details[*messages.SubscriptionDetails](t, node, subscription).StuckPartitions)
	r.consume(client, 3)
	client.Close()

	// The commit is at 3 and the end at 7, with two markers and two aborted records between.
	node = drill.NewNode(t, drill.Patient)
	node.Never("stuck", func(change messages.Change) bool { return change.Reason == messages.ReasonStuck })
	r.open(node, member(kgo.FetchIsolationLevel(kgo.ReadCommitted())))
	r.awaitLag(node, 0)
	node.Outlast(2 * node.Options().SubscriptionStuckAfter)
	node.Await(subscription, messages.Up, "")
	require.Equal(t, messages.TrendIdle, drill.Details[*messages.SubscriptionDetails](t, node, subscription).Trend)
	require.True(t, node.Ready())
}

func TestLagCountsWhatTheConsumerWillBeGiven(t *testing.T) {
	for name, c := range map[string]struct {
		opt kgo.Opt
		lag int64
	}{
		"committed":   {kgo.FetchIsolationLevel(kgo.ReadCommitted()), 3},
		"uncommitted": {kgo.FetchIsolationLevel(kgo.ReadUncommitted()), 3 + 2 + 4},
		"from now on": {kgo.ConsumeStartOffset(kgo.NewOffset().AtEnd()), 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			producer := r.producer(kgo.TransactionalID("orders"))
			r.transact(producer, 3, kgo.TryCommit)
			r.transact(producer, 2, kgo.TryAbort)
			require.NoError(t, producer.BeginTransaction())
			r.produce(producer, 0, 4)
			node := drill.NewNode(t, drill.Patient)
			r.open(node, member(c.opt))
			r.awaitLag(node, c.lag)
		})
	}
}

func TestLagBeyondOneFetch(t *testing.T) {
	r := newRig(t)
	producer := r.producer(kgo.TransactionalID("orders"), kgo.ProducerBatchMaxBytes(8<<10))
	r.transact(producer, 5000, kgo.TryAbort)
	node := drill.NewNode(t, drill.Patient)
	r.open(node, member(kgo.FetchIsolationLevel(kgo.ReadCommitted())))
	r.awaitLag(node, 0)

	r.transact(producer, 5000, kgo.TryCommit)
	r.awaitLag(node, 5001) // the marker lies beyond what is read
}

func TestASessionsLagFollowsItsTransactions(t *testing.T) {
	r := newRig(t)
	r.produce(r.producer(), 1, 1)
	node := drill.NewNode(t, drill.Patient)
	session, err := kafka.OpenSession(node.NodeHealth, "kafka", r.brokers, member(kgo.TransactionalID("billing")))
	require.NoError(t, err)
	defer session.Close()
	r.awaitLag(node, 1)

	require.Equal(t, 1, session.PollFetches(t.Context()).NumRecords())
	require.NoError(t, session.Begin())
	committed, err := session.End(t.Context(), kgo.TryCommit)
	require.NoError(t, err)
	require.True(t, committed)
	r.awaitLag(node, 0)
}

func TestAMissingTopicIsNotKnown(t *testing.T) {
	r := newRig(t)
	node := drill.NewNode(t, drill.Patient)
	r.open(node, member(kgo.ConsumeTopics("orders", "misspelt")))
	r.awaitLag(node, 0)
	node.Await("subscriptions/billing/misspelt", messages.Degraded, messages.ReasonUnknown)
}
