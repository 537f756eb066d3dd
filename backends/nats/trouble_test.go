//go:build unix

package natshealth_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	natshealth "github.com/nodehealth/nodehealth/backends/nats"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/internal/testkit/natsd"
	"github.com/nodehealth/nodehealth/messages"
)

const path = "stores/events"

// openEvents is open, with the stream created and answering.
func openEvents(t *testing.T, node *drill.Node, url string, config jetstream.StreamConfig, opts ...nats.Option) (*natshealth.Client, *natshealth.JetStream) {
	client, events := open(t, node, url, opts...)
	require.NoError(t, second(events.CreateStream(t.Context(), config)))
	drill.Eventually(t, func(c *assert.CollectT) { require.NotZero(c, node.Store(c, path).LastSuccess) })
	return client, events
}

func publish(events *natshealth.JetStream, subject string) func(context.Context) error {
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, drill.StallTimeout/4)
		defer cancel()
		return second(events.Publish(ctx, subject, []byte("opened"), jetstream.WithRetryAttempts(0)))
	}
}

func publishAsync(events *natshealth.JetStream) func(context.Context) error {
	return func(ctx context.Context) error {
		future, err := events.PublishAsync("events.a", []byte("opened"))
		if err != nil {
			return err
		}
		select {
		case <-future.Ok():
			return nil
		case err := <-future.Err():
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func TestDrillAConnectionThatTheServerClosesForGood(t *testing.T) {
	t.Parallel()
	node := drill.NewNode(t)
	_, events := openEvents(t, node, natsd.Start(t).URL, eventsConfig)
	require.Error(t, publish(events, "events."+strings.Repeat("x", 5000))(t.Context()))
	node.AwaitStall(messages.StallRestart)
	require.Contains(t, strings.ToLower(node.Store(t, path).LastError), "maximum control line exceeded")
}

func TestDrillReconnectsThatAreUsedUpRestartNothingUntilTheServerIsBack(t *testing.T) {
	t.Parallel()
	broker, node := natsd.Start(t), drill.NewNode(t)
	client, events := openEvents(t, node, broker.URL, eventsConfig, nats.MaxReconnects(1))
	broker.Kill()
	drill.Eventually(t, func(c *assert.CollectT) { require.True(c, client.IsClosed()) })
	require.ErrorIs(t, publish(events, "events.a")(t.Context()), nats.ErrConnectionClosed)
	node.Outlast(2 * node.Options().StoreDownAfter)
	require.True(t, node.Live())

	broker.Restart()
	node.AwaitStall(messages.StallRestart)
}

func TestADrainedConnectionNeedsARestartOnlyIfItIsStillUsed(t *testing.T) {
	t.Parallel()
	node := drill.NewNode(t)
	client, events := openEvents(t, node, natsd.Start(t).URL, eventsConfig)
	require.NoError(t, client.Drain())
	drill.Eventually(t, func(c *assert.CollectT) { require.True(c, client.IsClosed()) })
	node.Outlast(2 * node.Options().StoreDownAfter)
	require.True(t, node.Live())

	require.Error(t, publish(events, "events.a")(t.Context()))
	node.AwaitStall(messages.StallRestart)
}

func TestDrillAConnectionThatDiedUnnoticedIsReplaced(t *testing.T) {
	t.Parallel()
	box, node := drill.NewMiddlebox(t, strings.TrimPrefix(natsd.Start(t).URL, "nats://")), drill.NewNode(t)
	node.StayLive()
	client, events := openEvents(t, node, box.Addr, eventsConfig, nats.Timeout(time.Second))
	box.Forget()
	node.Insist(publish(events, "events.a"))()
	require.NotZero(t, client.Stats().Reconnects)
}

func TestDrillAStreamThatIsOverrun(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		overrun, err := server.NewServer(&server.Options{
			Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true,
			StreamMaxBufferedSize: 1, // so that no message has room in its queue
		})
		require.NoError(t, err)
		overrun.Start()
		t.Cleanup(func() { overrun.Shutdown(); overrun.WaitForShutdown() })
		require.True(t, overrun.ReadyForConnections(time.Minute))
		node := drill.NewNode(t)
		node.StayLive()
		_, events := openEvents(t, node, overrun.ClientURL(), eventsConfig)

		reply, replied := errors.AsType[*jetstream.APIError](publish(events, "events.a")(t.Context()))
		require.True(t, replied)
		require.Equal(t, jetstream.APIError{Code: 429, ErrorCode: 10167, Description: "too many requests"}, *reply)
		node.AwaitCalls(path, messages.CallCounts{Failed: 1})

		node.Insist(publishAsync(events))
		node.Await(path, messages.Down, messages.ReasonCallsFailing)
		node.AwaitHeldBy("events")
	})
}

func TestWhatMayBeTheCallersFaultTakesNoStoreDown(t *testing.T) {
	t.Parallel()
	ctx, node, config := t.Context(), drill.NewNode(t, drill.Patient), eventsConfig
	config.MaxMsgSize, config.AllowDirect = 100, true
	config.MaxMsgsPerSubject, config.Discard, config.DiscardNewPerSubject = 1, jetstream.DiscardNew, true
	_, events := openEvents(t, node, natsd.Start(t).URL, config)
	stream, err := events.Stream(ctx, "EVENTS")
	require.NoError(t, err)
	require.NoError(t, publish(events, "events.a")(ctx))

	require.ErrorContains(t, second(events.Publish(ctx, "events.b", make([]byte, 101))), "10054")
	require.ErrorContains(t, second(stream.GetMsg(ctx, 0)), "Request")
	require.ErrorIs(t, publish(events, "misspelt")(ctx), jetstream.ErrNoStreamResponse)
	require.ErrorContains(t, publish(events, "events.a")(ctx), "per subject")
	require.ErrorContains(t, second(events.Publish(ctx, "events.b", nil, jetstream.WithMsgTTL(time.Hour))), "10166")
	node.AwaitCalls(path, messages.CallCounts{Succeeded: 1, Cancelled: 2, Doubtful: 3})
	require.Equal(t, []string{"publish"}, node.Store(t, path).DoubtfulOperations)
}

func TestAsynchronousPublishes(t *testing.T) {
	t.Parallel()
	ctx, broker, node := t.Context(), natsd.Start(t), drill.NewNode(t, drill.Patient)
	_, events := openEvents(t, node, broker.URL, eventsConfig)
	msg := &nats.Msg{Subject: "events.a"}
	for range 3 {
		require.NoError(t, second(events.PublishMsgAsync(msg)))
	}
	require.NoError(t, second(events.PublishAsync("events.a", nil, jetstream.WithExpectLastSequence(77))))
	require.ErrorIs(t, second(events.PublishAsync("events.a", make([]byte, 2<<20))), nats.ErrMaxPayload)
	node.AwaitCalls(path, messages.CallCounts{Succeeded: 4, Cancelled: 1})

	config, acked := nats.GetDefaultOptions(), make(chan struct{})
	config.Url = broker.URL
	client, err := natshealth.OpenConfig(node.NodeHealth, config,
		jetstream.WithPublishAsyncAckHandler(func(jetstream.JetStream, *nats.Msg, *jetstream.PubAck) { close(acked) }))
	require.NoError(t, err)
	defer client.Close()
	handled, err := client.AddStream("handled", "EVENTS")
	require.NoError(t, err)
	require.NoError(t, publishAsync(handled)(ctx))
	select {
	case <-acked:
	case <-time.After(time.Minute):
		require.Fail(t, "the host's own handler was not called")
	}
}

func TestAPublishThatGetsNoReplyIsSeenAsUnderWay(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		box, node := drill.NewMiddlebox(t, strings.TrimPrefix(natsd.Start(t).URL, "nats://")), drill.NewNode(t)
		_, events := openEvents(t, node, box.Addr, eventsConfig)
		box.Forget()
		node.Insist(publishAsync(events))
		node.Await(messages.PathLiveness, messages.Degraded, messages.ReasonUnclear)
	})
}
