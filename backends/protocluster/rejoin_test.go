package protocluster_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/protocluster"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

type role func(string, func(context.Context) error, ...actors.ComponentOption) (*actors.Store, error)

// addStore adds one that has answered, and is then away until the result is called.
func addStore(t *testing.T, node *drill.Node, add role, name string) (store *actors.Store, comeBack func()) {
	var back atomic.Bool
	back.Store(true)
	store, err := add(name, func(context.Context) error {
		if back.Load() {
			return nil
		}
		return errors.New("away")
	})
	require.NoError(t, err)
	require.NoError(t, node.Sample(t.Context()))
	back.Store(false)
	drill.Eventually(t, func(c *assert.CollectT) {
		require.NoError(c, node.Sample(t.Context()))
		require.NotEmpty(c, node.Errors())
	})
	return store, func() { back.Store(true) }
}

func evict(t *testing.T, node *drill.Node, opts ...protocluster.Option) *protocluster.Member {
	system := actor.NewActorSystem()
	member, err := protocluster.Watch[*topology](node.NodeHealth, system, &gossiper{}, append(opts, protocluster.FatalOnEviction())...)
	require.NoError(t, err)
	system.EventStream.Publish(&topology{[]peer{{id: system.ID}}})
	system.EventStream.Publish(&topology{})
	return member
}

func TestNothingRestartsWhileTheProvidersStoreIsAway(t *testing.T) {
	t.Parallel()
	for name, named := range map[string]bool{"any lease store": false, "the store that is named": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node := drill.NewNode(t, func(o *actors.Options) { o.StallTimeout = time.Second })
			var comeBack func()
			if named {
				var store *actors.Store
				store, comeBack = addStore(t, node, node.AddSecondaryStore, "etcd")
				evict(t, node, protocluster.ProviderStore(store))
			} else {
				_, comeBack = addStore(t, node, node.AddLeaseStore, "etcd")
				evict(t, node)
			}
			node.AwaitHeldBy("etcd")
			comeBack()
			node.AwaitStall(messages.StallCondition)
		})
	}
}

func TestAnEvictionThatFollowsAnOutageWaitsToo(t *testing.T) {
	t.Parallel()
	node := drill.NewNode(t, drill.Patient)
	_, comeBack := addStore(t, node, node.AddStore, "etcd")
	comeBack()
	drill.Eventually(t, func(c *assert.CollectT) { require.Zero(c, node.Store(c, "stores/etcd").FailingSince) })
	member := evict(t, node)
	node.Await("conditions/rejoin", messages.Down, protocluster.ReasonEvicted)
	require.True(t, node.Live())

	member.Remove()
	require.Nil(t, node.Report(t).Find("conditions/rejoin"))
}

func TestAnotherStoresTroubleDelaysNothing(t *testing.T) {
	t.Parallel()
	node := drill.NewNode(t)
	addStore(t, node, node.AddStore, "events")
	provider, err := node.AddLeaseStore("etcd", func(context.Context) error { return nil })
	require.NoError(t, err)
	evict(t, node, protocluster.ProviderStore(provider))
	require.False(t, node.Live())
}

func TestAnOutageThatIsLongOverDelaysNothing(t *testing.T) {
	t.Parallel()
	node := drill.NewNode(t)
	_, comeBack := addStore(t, node, node.AddStore, "etcd")
	comeBack()
	node.Await("stores/etcd", messages.Up, "")
	node.Outlast(node.Options().SampleInterval)
	evict(t, node)
	require.False(t, node.Live())
}

func TestAStoreThatWasOnlySlowToStartDelaysNothing(t *testing.T) {
	t.Parallel()
	node := drill.NewNode(t, drill.Patient)
	var probes atomic.Int32
	_, err := node.AddStore("etcd", func(context.Context) error {
		if probes.Add(1) == 1 {
			return errors.New("not yet")
		}
		return nil
	})
	require.NoError(t, err)
	node.Await("stores/etcd", messages.Degraded, messages.ReasonRecentFailures)
	evict(t, node)
	require.False(t, node.Live())
}
