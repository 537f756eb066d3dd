package kafka_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/kafka"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

// refuse has kfake answer one kind of request with err, for these partitions or for all.
func (r rig) refuse(key kmsg.Key, err *kerr.Error, partitions ...int32) *kfake.FaultHandle {
	return r.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: err, Partitions: partitions, Count: -1})
}

func produceTo(client *kafka.Client, partition int32) func(context.Context) error {
	return func(ctx context.Context) error {
		return client.ProduceSync(ctx, &kgo.Record{Topic: "orders", Partition: partition}).FirstErr()
	}
}

func byHand(opts ...kgo.Opt) []kgo.Opt {
	return append(opts, kgo.RecordPartitioner(kgo.ManualPartitioner()))
}

func awaitError(t *testing.T, node *drill.Node, text string) {
	t.Helper()
	drill.Eventually(t, func(c *assert.CollectT) { require.Contains(c, node.Store(c, store).LastError, text) })
}

// With the driver's defaults a retry comes every five seconds, which is longer than any threshold here.
func TestDrillNotEnoughReplicas(t *testing.T) {
	t.Parallel()
	r, node := newRig(t), drill.NewNode(t)
	node.StayLive()
	client := r.open(node, byHand())
	require.NoError(t, produceTo(client, 0)(t.Context()))
	fault := r.refuse(kmsg.Produce, kerr.NotEnoughReplicas, 0)
	awaitSuccess := node.Insist(produceTo(client, 0))
	awaitError(t, node, "topic orders, partition 0: NOT_ENOUGH_REPLICAS")

	require.NoError(t, produceTo(client, 1)(t.Context()), "a success that must not excuse the other partition")
	node.AwaitHeldBy("kafka")
	node.Await(store, messages.Degraded, messages.ReasonCallsWaiting)
	require.Contains(t, node.Store(t, store).ServerWait, "NOT_ENOUGH_REPLICAS")

	fault.Remove()
	client.ForceMetadataRefresh()
	awaitSuccess()
	node.Await(store, messages.Up, "")
}

func TestARefusalThatTheDriverRetriesTakesTheStoreDown(t *testing.T) {
	t.Parallel()
	for cause, begin := range map[string]func(rig){
		"NOT_ENOUGH_REPLICAS_AFTER_APPEND": func(r rig) { r.refuse(kmsg.Produce, kerr.NotEnoughReplicasAfterAppend) },
		"KAFKA_STORAGE_ERROR":              func(r rig) { r.refuse(kmsg.Produce, kerr.KafkaStorageError) },
		"NOT_LEADER_FOR_PARTITION":         func(r rig) { r.refuse(kmsg.Produce, kerr.NotLeaderForPartition) },
		"COORDINATOR_NOT_AVAILABLE":        func(r rig) { r.refuse(kmsg.InitProducerID, kerr.CoordinatorNotAvailable) },
		"topic orders: LEADER_NOT_AVAILABLE": func(r rig) {
			r.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: "orders", Err: kerr.LeaderNotAvailable, Count: -1})
		},
		"broker ": func(r rig) {
			r.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
				r.KeepControl()
				return nil, errors.New("drop the connection"), true
			})
		},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			r, node := newRig(t), drill.NewNode(t)
			client := r.open(node, byHand(impatient...))
			node.AwaitReady(true)
			begin(r)
			client.Produce(backends.WithOperation(t.Context(), "append"), &kgo.Record{Topic: "orders"}, nil)
			awaitError(t, node, cause)
			node.AwaitFailing(store, "append")
			node.AwaitReady(false)
		})
	}
}

func TestALeaderThatMovesIsNoFailure(t *testing.T) {
	t.Parallel()
	r, node := newRig(t), drill.NewNode(t, drill.Patient)
	client := r.open(node, byHand(impatient...))
	for range 3 {
		require.NoError(t, produceTo(client, 0)(t.Context()))
		require.NoError(t, r.MoveTopicPartition("orders", 0, (r.LeaderFor("orders", 0)+1)%3))
	}
	node.AwaitCalls(store, messages.CallCounts{Succeeded: 3})
}

func TestATopicThatDoesNotExistOnlyDegrades(t *testing.T) {
	t.Parallel()
	node := drill.NewNode(t, drill.Patient)
	client := newRig(t).open(node, impatient)
	for range 3 {
		require.ErrorIs(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "misspelt"}).FirstErr(), kerr.UnknownTopicOrPartition)
	}
	node.Await(store, messages.Degraded, messages.ReasonOperationErrors)

	client.Close()
	client = newRig(t).open(node, append(slices.Clip(impatient), kgo.UnknownTopicRetries(-1), kgo.RecordDeliveryTimeout(time.Second)))
	require.ErrorIs(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "misspelt"}).FirstErr(), kgo.ErrRecordTimeout)
	require.Zero(t, node.Store(t, store).Calls.Failed)
}

func TestWaitingForRoomInTheBufferIsNotTheStoresFailure(t *testing.T) {
	t.Parallel()
	for name, full := range map[string]kgo.Opt{"records": kgo.MaxBufferedRecords(1), "bytes": kgo.MaxBufferedBytes(15)} {
		t.Run(name, func(t *testing.T) {
			r, node := newRig(t), drill.NewNode(t, drill.Patient)
			client, record := r.open(node, []kgo.Opt{full}), func() *kgo.Record { return &kgo.Record{Topic: "orders", Value: make([]byte, 10)} }
			busy, relent := context.WithCancel(t.Context())
			defer relent()
			r.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
				r.SleepControl(func() { <-busy.Done() })
				return nil, nil, false
			})
			client.Produce(t.Context(), record(), nil)

			short, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			require.ErrorIs(t, client.ProduceSync(short, record()).FirstErr(), context.DeadlineExceeded)
			client.TryProduce(t.Context(), record(), nil)
			relent()
			node.AwaitCalls(store, messages.CallCounts{Succeeded: 1, Cancelled: 2})
		})
	}
}

func TestOnlyRecordsThatAreOnTheirWayExcuseACommand(t *testing.T) {
	t.Parallel()
	r, silent, unflushed := newRig(t), drill.NewNode(t), drill.NewNode(t)
	r.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		r.KeepControl()
		r.SleepControl(func() { <-t.Context().Done() })
		return nil, nil, false
	})
	silent.Insist(produceTo(r.open(silent, nil), 0))
	unflushed.Insist(produceTo(r.open(unflushed, []kgo.Opt{kgo.ManualFlushing()}), 0))
	unflushed.AwaitStall(messages.StallKernel)
	silent.Await(messages.PathLiveness, messages.Degraded, messages.ReasonUnclear)
}

func TestAFetchThatTheDriverRetries(t *testing.T) {
	t.Parallel()
	r, node := newRig(t), drill.NewNode(t, drill.Patient)
	fault := r.refuse(kmsg.Fetch, kerr.KafkaStorageError, 1)
	r.open(node, append(slices.Clip(impatient), kgo.ConsumeTopics("orders"), kgo.FetchMaxWait(100*time.Millisecond)))
	awaitError(t, node, "topic orders, partition 1: KAFKA_STORAGE_ERROR")
	node.AwaitFailing(store, "fetch")

	fault.Remove()
	r.produce(r.producer(), 1, 1)
	node.AwaitFailing(store)
}

func TestACommitThatTheDriverRetries(t *testing.T) {
	t.Parallel()
	r, node := newRig(t), drill.NewNode(t, drill.Patient)
	r.produce(r.producer(), 0, 1)
	client := r.open(node, member(append(slices.Clip(impatient), kgo.DisableAutoCommit(), kgo.RequestRetries(1000))...))
	r.poll(client, 1)
	fault := r.refuse(kmsg.OffsetCommit, kerr.CoordinatorNotAvailable)
	awaitSuccess := node.Insist(client.CommitUncommittedOffsets)
	awaitError(t, node, "COORDINATOR_NOT_AVAILABLE")
	node.AwaitFailing(store, "commit")

	fault.Remove()
	awaitSuccess()
	node.AwaitFailing(store)
}

func TestAnAbortEndsNoRunOfFailures(t *testing.T) {
	t.Parallel()
	r, node := newRig(t), drill.NewNode(t)
	client := r.open(node, byHand(append(slices.Clip(impatient), kgo.TransactionalID("billing"))...))
	node.AwaitReady(true)
	r.refuse(kmsg.Produce, kerr.UnknownServerError)
	node.Insist(func(ctx context.Context) error {
		return errors.Join(client.BeginTransaction(), produceTo(client, 0)(ctx), client.EndTransaction(ctx, kgo.TryAbort))
	})
	node.Await(store, messages.Down, messages.ReasonCallsFailing)
	require.Zero(t, node.Store(t, store).Calls.Succeeded)
}

func TestAFencedProducerThatGoesOnNeedsARestart(t *testing.T) {
	t.Parallel()
	r, node := newRig(t), drill.NewNode(t, func(o *actors.Options) { o.StallTimeout = time.Hour })
	client := r.open(node, byHand(kgo.TransactionalID("billing")))
	transact := func(ctx context.Context) error {
		return errors.Join(client.BeginTransaction(), produceTo(client, 0)(ctx), client.EndTransaction(ctx, kgo.TryCommit))
	}
	require.NoError(t, transact(t.Context()))
	successor := r.producer(kgo.TransactionalID("billing"))
	r.transact(successor, 1, kgo.TryCommit)
	node.Insist(transact)
	node.AwaitStall(messages.StallRestart)
	r.transact(successor, 1, kgo.TryCommit) // the runtime has not fenced it in turn
}

func TestAProducerThatWasRefusedItsIDNeedsARestartOnceItWouldGetOne(t *testing.T) {
	t.Parallel()
	for refusal, opts := range map[*kerr.Error][]kgo.Opt{
		kerr.ClusterAuthorizationFailed:         nil,
		kerr.TransactionalIDAuthorizationFailed: {kgo.TransactionalID("billing")},
	} {
		t.Run(refusal.Message, func(t *testing.T) {
			t.Parallel()
			r, node := newRig(t), drill.NewNode(t)
			fault, client := r.refuse(kmsg.InitProducerID, refusal), r.open(node, opts)
			call := produceTo(client, 0)
			if opts != nil {
				call = func(context.Context) error { return client.BeginTransaction() }
			}
			require.ErrorIs(t, call(t.Context()), refusal)
			node.Outlast(2 * node.Options().StoreDownAfter)
			require.True(t, node.Live())

			fault.Remove()
			node.AwaitStall(messages.StallRestart)
			require.ErrorIs(t, call(t.Context()), refusal, "the driver never asks again")
		})
	}
}

func TestAClientThatIsUsedAfterItsContextEndedNeedsARestart(t *testing.T) {
	t.Parallel()
	node := drill.NewNode(t)
	life, end := context.WithCancel(t.Context())
	client := newRig(t).open(node, []kgo.Opt{kgo.WithContext(life)})
	node.AwaitReady(true)
	end()
	require.Error(t, produceTo(client, 0)(t.Context()))
	node.AwaitStall(messages.StallRestart)
}

// witness is a host's own logger and hook.
type witness struct {
	mu      sync.Mutex
	levels  []kgo.LogLevel
	clients int
}

func (*witness) Level() kgo.LogLevel       { return kgo.LogLevelInfo }
func (w *witness) OnNewClient(*kgo.Client) { w.clients++ }

func (w *witness) Log(level kgo.LogLevel, _ string, _ ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.levels = append(w.levels, level)
}

func TestTheHostsLoggerAndHooksGetWhatTheyWouldHave(t *testing.T) {
	t.Parallel()
	host := &witness{}
	client := newRig(t).open(drill.NewNode(t, drill.Patient), []kgo.Opt{kgo.WithLogger(host), kgo.WithHooks(host)})
	require.NoError(t, produceTo(client, 0)(t.Context()))
	host.mu.Lock()
	defer host.mu.Unlock()
	require.Contains(t, host.levels, kgo.LogLevelInfo)
	require.NotContains(t, host.levels, kgo.LogLevelDebug)
	require.Equal(t, 1, host.clients)
}
