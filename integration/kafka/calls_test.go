package kafka_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/kafka"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

func TestProduceAnswersAndFailures(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	node := drill.NewNode(t, drill.Patient)
	client := r.open(node, nil)

	require.NoError(t, client.ProduceSync(ctx, &kgo.Record{Topic: "orders"}).FirstErr())
	require.ErrorIs(t, client.ProduceSync(ctx, &kgo.Record{Topic: "orders", Value: make([]byte, 2<<20)}).FirstErr(), kerr.MessageTooLarge)
	require.Error(t, client.ProduceSync(ctx, &kgo.Record{}).FirstErr())
	node.AwaitCalls(store, messages.CallCounts{Succeeded: 1, Cancelled: 2})

	r.Close()
	short, cancel := context.WithTimeout(backends.WithOperation(ctx, "publish"), 100*time.Millisecond)
	defer cancel()
	require.Error(t, client.ProduceSync(short, &kgo.Record{Topic: "invoices"}).FirstErr())
	node.AwaitFailing(store, "publish")
}

func TestTheProbeLogsInAsTheHostDoes(t *testing.T) {
	r := newRig(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "app", "hunter2"))
	node := drill.NewNode(t, drill.Patient)
	r.open(node, member(kgo.SASL(plain.Auth{User: "app", Pass: "hunter2"}.AsMechanism())))
	node.AwaitReady(true)
	r.awaitLag(node, 0)

	stranger := drill.NewNode(t, drill.Patient)
	r.open(stranger, []kgo.Opt{kgo.SASL(plain.Auth{User: "app", Pass: "wrong"}.AsMechanism())})
	drill.Eventually(t, func(c *assert.CollectT) { require.NotEmpty(c, stranger.Store(c, store).LastError) })
	stranger.Await(store, messages.Down, messages.ReasonNeverConnected)
}

func TestALostSeedIsNoOutage(t *testing.T) {
	r := newRig(t)
	r.brokers = r.ListenAddrs()[0]
	node := drill.NewNode(t, drill.Patient)
	r.open(node, nil)
	node.AwaitReady(true)

	r.ControlKey(kmsg.Metadata.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		r.KeepControl()
		return nil, errors.New("drop the connection"), r.CurrentNode() == 0
	})
	node.Outlast(2 * node.Options().SampleInterval)
	require.Zero(t, node.Store(t, store).Failures)
}

func TestFetchErrorsReachASupervisor(t *testing.T) {
	for name, c := range map[string]struct {
		topic         string
		err           error
		failed        bool
		needsOperator bool
	}{
		"the poll's deadline": {err: context.DeadlineExceeded},
		"a closed client":     {err: kgo.ErrClientClosed},
		"a truncated log":     {topic: "orders", err: &kgo.ErrDataLoss{}},
		"a missed rebalance":  {err: &kgo.ErrGroupSession{Err: kerr.UnknownMemberID}},
		"a lost coordinator":  {err: &kgo.ErrGroupSession{Err: context.DeadlineExceeded}, failed: true},
		"a failing disk":      {topic: "orders", err: kerr.KafkaStorageError, failed: true},
		"no permission":       {topic: "orders", err: kerr.TopicAuthorizationFailed, failed: true, needsOperator: true},
	} {
		t.Run(name, func(t *testing.T) {
			fetches := kgo.NewErrFetch(c.err)
			fetches[0].Topics[0].Topic = c.topic
			node := drill.NewNode(t, drill.Patient)
			supervisor, err := node.AddSupervisor("ingest")
			require.NoError(t, err)
			for range node.Options().UnhealthyAfter {
				err := supervisor.Run(t.Context(), func(context.Context, *actors.Run) error { return kafka.FetchError(fetches) })
				require.Equal(t, c.failed, errors.Is(err, c.err))
			}
			want := messages.SupervisorRunning
			if c.failed {
				want = messages.SupervisorUnableToConnect
			}
			drill.Eventually(t, func(collect *assert.CollectT) {
				details := drill.Details[*messages.SupervisorDetails](collect, node, "supervisors/ingest")
				require.Equal(collect, want, details.State)
				require.Equal(collect, c.needsOperator, details.NeedsOperator)
			})
		})
	}
}

func TestBadWiringIsRefusedAndLeavesNothing(t *testing.T) {
	node := drill.NewNode(t)
	for bad, cause := range map[string]string{
		"":                                   "missing port",
		"127.0.0.1:port":                     "invalid port",
		"SASL_SSL://app:hunter2@127.0.0.1:1": "no scheme or credentials",
	} {
		_, err := kafka.Open(node.NodeHealth, "kafka", bad, nil)
		require.ErrorContains(t, err, cause)
		require.NotContains(t, err.Error(), "hunter2")
	}
	addr := testkit.FreeAddr(t)
	_, err := kafka.Open(node.NodeHealth, "kafka", addr, member(kgo.ConsumeRegex()))
	require.ErrorContains(t, err, "name the group's topics")
	_, err = kafka.Open(node.NodeHealth, "kafka", addr, member(kgo.RequiredAcks(kgo.NoAck())))
	require.ErrorContains(t, err, "acks")
	node.AwaitReady(true)
	require.Nil(t, node.Report(t).Find(store))
}
