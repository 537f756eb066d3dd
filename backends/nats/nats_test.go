//go:build unix

package natshealth_test

import (
	"context"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/backends"
	natshealth "github.com/nodehealth/nodehealth/backends/nats"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/internal/testkit/natsd"
	"github.com/nodehealth/nodehealth/messages"
)

var eventsConfig = jetstream.StreamConfig{Name: "EVENTS", Subjects: []string{"events.*"}}

func second[T any](_ T, err error) error { return err }

func open(t *testing.T, node *drill.Node, url string, opts ...nats.Option) (*natshealth.Client, *natshealth.JetStream) {
	client, err := natshealth.Open(node.NodeHealth, url, append(opts, nats.ReconnectWait(drill.StallTimeout/20))...)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	events, err := client.AddStream("events", "EVENTS")
	require.NoError(t, err)
	return client, events
}

func TestAnswersAreNotFailures(t *testing.T) {
	t.Parallel()
	ctx, node := t.Context(), drill.NewNode(t, drill.Patient)
	_, events := open(t, node, natsd.Start(t).URL)
	stream, err := events.CreateStream(ctx, eventsConfig)
	require.NoError(t, err)
	bucket, err := events.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: "leases"})
	require.NoError(t, err)

	require.NoError(t, second(events.Publish(ctx, "events.a", nil)))
	require.NoError(t, second(bucket.PutString(ctx, "k", "v")))
	for _, answer := range []error{
		second(events.Publish(ctx, "events.a", nil, jetstream.WithExpectLastSequencePerSubject(7))),
		second(stream.GetMsg(ctx, 7)),
		second(stream.GetLastMsgForSubject(ctx, "events.b")),
		second(bucket.Get(ctx, "absent")),
		second(bucket.GetRevision(ctx, "k", 7)),
		second(bucket.Create(ctx, "k", nil)),
		second(bucket.Update(ctx, "k", nil, 7)),
		bucket.Delete(ctx, "k", jetstream.LastRevision(7)),
	} {
		require.Error(t, answer)
	}
	require.ErrorIs(t, second(bucket.Get(ctx, "no spaces")), jetstream.ErrInvalidKey)
	require.ErrorIs(t, second(events.Publish(ctx, "events.a", make([]byte, 2<<20))), nats.ErrMaxPayload)
	node.AwaitCalls("stores/events", messages.CallCounts{Succeeded: 10, Cancelled: 2})
}

func TestAStreamThatTakesNoMoreNamesTheOperation(t *testing.T) {
	t.Parallel()
	for name, refuse := range map[string]func(*jetstream.StreamConfig){
		"full":   func(c *jetstream.StreamConfig) { c.MaxMsgs, c.Discard = 1, jetstream.DiscardNew },
		"sealed": func(c *jetstream.StreamConfig) { c.Sealed = true },
	} {
		t.Run(name, func(t *testing.T) {
			ctx, node, config := t.Context(), drill.NewNode(t, drill.Patient), eventsConfig
			_, events := open(t, node, natsd.Start(t).URL)
			require.NoError(t, second(events.CreateStream(ctx, config)))
			require.NoError(t, second(events.Publish(ctx, "events.a", nil)))
			refuse(&config)
			stream, err := events.UpdateStream(ctx, config)
			require.NoError(t, err)

			require.Error(t, second(events.Publish(backends.WithOperation(ctx, "append"), "events.a", nil)))
			require.NoError(t, second(stream.GetMsg(ctx, 1)))
			node.AwaitFailing("stores/events", "append")
		})
	}
}

func TestAMissingStreamIsAnOutage(t *testing.T) {
	t.Parallel()
	node := drill.NewNode(t)
	client, events := open(t, node, natsd.Start(t).URL)
	require.NoError(t, second(events.CreateStream(t.Context(), eventsConfig)))
	node.Await("stores/events", messages.Up, "")

	require.NoError(t, events.DeleteStream(t.Context(), "EVENTS"))
	node.Await("stores/events", messages.Down, messages.ReasonLostContact)
	require.Contains(t, node.Store(t, "stores/events").LastError, "stream not found")

	client.Close()
	node.AwaitReady(true)
}

func TestAServerThatIsAwayIsNoErrorAtWiringTime(t *testing.T) {
	t.Parallel()
	node := drill.NewNode(t)
	open(t, node, testkit.FreeAddr(t))
	require.NoError(t, node.Sample(t.Context()))
	node.Await("stores/events", messages.Down, messages.ReasonNeverConnected)
	drill.Eventually(t, func(c *assert.CollectT) { require.Contains(c, node.Store(c, "stores/events").LastError, "refused") })
}

func TestBadWiringIsRefused(t *testing.T) {
	t.Parallel()
	node := drill.NewNode(t)
	for url, cause := range map[string]string{
		"nats://app:hunter2@127.0.0.1:six": "invalid port", "redis://app:hunter2@127.0.0.1": "want nats", " , ": "no server", "nats://": "no host",
	} {
		_, err := natshealth.Open(node.NodeHealth, url)
		require.ErrorContains(t, err, cause)
		require.NotContains(t, err.Error(), "hunter2")
	}
	client, _ := open(t, node, testkit.FreeAddr(t))
	require.ErrorIs(t, second(client.AddStream("other", "a.b")), jetstream.ErrInvalidStreamName)
	require.ErrorIs(t, second(client.AddBucket("other", "")), jetstream.ErrBucketRequired)
	require.ErrorContains(t, second(client.AddStream("events", "EVENTS")), "events")
}

func TestLagCountsWhatMatchesAndIsNotAcknowledged(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	client, events := open(t, drill.NewNode(t), natsd.Start(t).URL)
	stream, err := events.CreateStream(ctx, eventsConfig)
	require.NoError(t, err)
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: "a", FilterSubject: "events.a"})
	require.NoError(t, err)
	for _, subject := range []string{"events.a", "events.a", "events.b", "events.a", "events.b"} {
		require.NoError(t, second(events.Publish(ctx, subject, nil)))
	}
	first, err := consumer.Next()
	require.NoError(t, err)
	require.NoError(t, first.DoubleAck(ctx))
	require.NoError(t, second(consumer.Next()))

	names := map[int]string{3: "a"}
	read := client.Lag("EVENTS", func() map[int]string { return names })
	reading, err := read(ctx)
	require.NoError(t, err)
	require.Equal(t, []messages.PartitionReading{{Partition: 3, Position: 1, Lag: 2}}, reading.Partitions)

	names[4] = "absent"
	require.ErrorIs(t, second(read(ctx)), jetstream.ErrConsumerNotFound)
}

type restartable struct{ *natsd.Server }

func (s restartable) Start() { s.Restart() }

func TestDrillOutages(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		server := natsd.Start(t)
		drill.Outages(t, restartable{server}, func(t *testing.T, node *drill.Node) []drill.Client {
			client, events := open(t, node, server.URL)
			require.NoError(t, second(events.CreateStream(t.Context(), eventsConfig)))
			return []drill.Client{{
				Path: "stores/events", Close: client.Close, Connections: 2,
				Call: func(ctx context.Context) error { return second(events.Publish(ctx, "events.a", nil)) },
			}}
		})
	})
}
