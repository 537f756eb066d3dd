package kafka_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/kafka"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

func TestDrillRebalance(t *testing.T) {
	for name, protocol := range map[string]kgo.Opt{
		"cooperative": kgo.Balancers(kgo.CooperativeStickyBalancer()),
		"eager":       kgo.Balancers(kgo.RangeBalancer()),
		"KIP-848":     kgo.ServerSideBalancer(),
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := startBroker(t)
			producer := r.producer()
			r.produce(producer, 0, 5)
			r.produce(producer, 1, 5)
			first := drill.NewNode(t, drill.Patient)
			// Wake-ups coalesce, so a rebalance is sure to be in the history only if it lasts until the node has looked.
			look := kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) {
				_, err := first.Health(context.Background())
				assert.NoError(t, err)
			})
			r.open(first, member(protocol, look))
			r.awaitLag(first, 10)
			first.AwaitReady(true)
			stayReady := first.Never("the node was unready", func(change messages.Change) bool { return !change.Ready })

			second, third := drill.NewNode(t, drill.Patient), drill.NewNode(t, drill.Patient)
			joined := r.open(second, member(protocol))
			r.awaitLag(second, 5)
			r.awaitLag(first, 5)

			spare := r.open(third, member(protocol))
			third.Await(topic, messages.Up, "") // although one of the three gets no partition
			spare.Close()
			joined.Close()
			r.awaitLag(first, 10)
			stayReady()

			rebalanced := slices.ContainsFunc(first.History(), func(change messages.Change) bool {
				return change.Path == topic && change.Reason == messages.ReasonRebalancing
			})
			require.Equal(t, name != "KIP-848", rebalanced, "that protocol moves partitions without stopping the group")
		})
	}
}

func TestAMemberThatCannotJoin(t *testing.T) {
	r := newRig(t)
	relent := r.refuseJoins()
	node := drill.NewNode(t, drill.Patient)
	client := r.open(node, member(impatient...))

	require.ErrorIs(t, kafka.FetchError(client.PollFetches(t.Context())), kerr.GroupAuthorizationFailed)
	drill.Eventually(t, func(c *assert.CollectT) {
		details := drill.Details[*messages.TopicDetails](c, node, topic)
		require.Equal(c, messages.TopicJoining, details.State)
		require.Contains(c, details.LastError, "GROUP_AUTHORIZATION_FAILED")
	})
	require.False(t, node.Ready())

	relent()
	node.AwaitReady(true)
	client.LeaveGroup()
	node.Await(topic, messages.Down, messages.ReasonStopped)
	client.Close()
	node.AwaitReady(true)
	for _, path := range []string{store, topic, subscription} {
		require.Nil(t, node.Report(t).Find(path), path)
	}
}

func TestAClientWhoseContextEndsHasStopped(t *testing.T) {
	node := drill.NewNode(t, drill.Patient)
	ctx, cancel := context.WithCancel(t.Context())
	newRig(t).open(node, member(kgo.WithContext(ctx)))
	node.AwaitReady(true)
	cancel()
	node.Await(topic, messages.Down, messages.ReasonStopped)
}

func TestTheDriverStillCommitsWhenPartitionsAreRevoked(t *testing.T) {
	r := newRig(t)
	r.produce(r.producer(), 0, 5)
	var assigned atomic.Bool
	client := r.open(drill.NewNode(t, drill.Patient), member(kgo.AutoCommitInterval(time.Hour),
		kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) { assigned.Store(true) })))
	r.poll(client, 3)
	r.poll(client, 1) // which says that the first three are done
	client.Close()

	commits, err := kadm.NewClient(r.producer()).FetchOffsets(t.Context(), "billing")
	require.NoError(t, err)
	require.EqualValues(t, 3, commits["orders"][0].At)
	require.True(t, assigned.Load(), "the host's own callback")
}

func TestOneTopicInTwoGroups(t *testing.T) {
	r := newRig(t)
	node := drill.NewNode(t, drill.Patient)
	r.open(node, member())
	audit := member(kgo.ConsumerGroup("audit"))
	_, err := kafka.Open(node.NodeHealth, "audit", r.brokers, audit)
	require.ErrorContains(t, err, "orders")

	client, err := kafka.Open(node.NodeHealth, "audit", r.brokers, audit, kafka.TopicPrefix("audit."),
		kafka.SubscriptionOptions(actors.Override(func(o *actors.Options) { o.LagDegradedAt, o.SubscriptionStuckAfter = 1, time.Hour })))
	require.NoError(t, err, "the refused one left nothing behind")
	defer client.Close()
	r.produce(r.producer(), 0, 1)
	node.Await("topics/audit.orders", messages.Up, "")
	node.Await("subscriptions/audit/orders", messages.Degraded, messages.ReasonLagging)
}

func TestAMemberThatLosesItsPlaceUnderKIP848(t *testing.T) {
	t.Parallel()
	for _, refusal := range []*kerr.Error{kerr.FencedMemberEpoch, kerr.UnknownMemberID, kerr.CoordinatorNotAvailable} {
		t.Run(refusal.Message, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, kfake.BrokerConfigs(map[string]string{"group.consumer.heartbeat.interval.ms": "100"}))
			node := drill.NewNode(t, drill.Patient)
			r.open(node, member(append(slices.Clip(impatient), kgo.ServerSideBalancer(), kgo.RequestRetries(1))...))
			node.Await(topic, messages.Up, "")

			// The first refusal is given, and the coordinator is then away, so that the member cannot rejoin.
			heartbeat := []kmsg.Key{kmsg.ConsumerGroupHeartbeat}
			fault := r.Fault(kfake.Fault{Keys: heartbeat, Err: refusal}, kfake.Fault{Keys: heartbeat, Err: kerr.CoordinatorLoadInProgress, Count: -1})
			node.Await(topic, messages.Degraded, messages.ReasonRebalancing)
			stayOut := node.Never("it was taken for reading", func(change messages.Change) bool { return change.Path == topic })
			drill.Eventually(t, func(c *assert.CollectT) {
				details := drill.Details[*messages.TopicDetails](c, node, topic)
				require.Greater(c, details.JoinFailures, int64(5))
				require.Contains(c, details.LastError, "COORDINATOR_LOAD_IN_PROGRESS")
			})
			stayOut()

			fault.Remove()
			node.Await(topic, messages.Up, "")
		})
	}
}
