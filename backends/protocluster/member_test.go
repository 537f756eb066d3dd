package protocluster_test

import (
	"sync/atomic"
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/protocluster"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

// peer, topology and gossiper have the methods of the cluster's types. The
// drill in examples/cluster runs the real ones.
type (
	peer     struct{ id, address string }
	topology struct{ members []peer }
	gossiper struct {
		asked atomic.Int32
		err   atomic.Pointer[error]
	}
)

func (p peer) GetId() string           { return p.id } //nolint:revive // as protoc spells it
func (p peer) Address() string         { return p.address }
func (t *topology) GetMembers() []peer { return t.members }

func (g *gossiper) GetState(string) (map[string]string, error) {
	g.asked.Add(1)
	if err := g.err.Load(); err != nil {
		return nil, *err
	}
	return nil, nil
}

const membership = "conditions/membership"

var other = peer{"other", "elsewhere"}

type rig struct {
	*drill.Node
	*protocluster.Member
	system *actor.ActorSystem
	gossip *gossiper
	self   peer
}

func newRig(t *testing.T, opts ...protocluster.Option) *rig {
	r := &rig{Node: drill.NewNode(t, drill.Patient), system: actor.NewActorSystem(), gossip: &gossiper{}}
	r.self = peer{r.system.ID, r.system.Address()}
	var err error
	r.Member, err = protocluster.Watch[*topology](r.NodeHealth, r.system, r.gossip, opts...)
	require.NoError(t, err)
	return r
}

func (r *rig) publish(members ...peer) { r.system.EventStream.Publish(&topology{members}) }

func TestByDefaultAnEvictionOnlyShows(t *testing.T) {
	r := newRig(t)
	r.publish(other)
	r.Await(membership, messages.Down, protocluster.ReasonNotMember)
	r.publish(other, r.self)
	r.Await(membership, messages.Up, "")
	r.publish(other)
	r.Await(membership, messages.Down, protocluster.ReasonEvicted)
	r.publish(other, r.self)
	require.Equal(t, protocluster.ReasonEvicted, r.Report(t).Find(membership).Reason)
	r.AwaitReady(true)
	require.True(t, r.Live())
}

func TestRequireMembership(t *testing.T) {
	r := newRig(t, protocluster.RequireMembership())
	r.AwaitReady(false)
	r.publish(r.self)
	r.AwaitReady(true)
	r.publish(other)
	r.AwaitReady(false)
	require.True(t, r.Live())
}

func TestOnlyAnEvictionIsFatal(t *testing.T) {
	for name, c := range map[string]struct {
		story func(*rig)
		fatal bool
	}{
		"its id leaves":         {func(r *rig) { r.publish(r.self, other); r.publish(other); r.publish() }, true},
		"its id in etcd leaves": {func(r *rig) { r.publish(peer{"bank@" + r.self.id, r.self.address}); r.publish() }, true},
		"its address stays":     {func(r *rig) { r.publish(r.self); r.publish(peer{"stale", r.self.address}) }, true},
		"another leaves":        {func(r *rig) { r.publish(r.self, other); r.publish(r.self) }, false},
		"it has not joined":     {func(r *rig) { r.publish(other); r.publish() }, false},
		"its forerunner leaves": {func(r *rig) { r.publish(peer{"stale", r.self.address}); r.publish(other) }, false},
		"it drains":             {func(r *rig) { r.publish(r.self); r.SetState(messages.Stopping); r.publish() }, false},
		"it shuts down":         {func(r *rig) { r.publish(r.self); r.system.Shutdown(); r.publish() }, false},
		"it is watched no more": {func(r *rig) { r.publish(r.self); r.Remove(); r.publish() }, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, protocluster.FatalOnEviction())
			c.story(r)
			require.Equal(t, !c.fatal, r.Live())
			if c.fatal {
				liveness := drill.Details[*messages.LivenessDetails](t, r.Node, "liveness")
				require.Equal(t, "cluster", liveness.Fatal.Part)
				require.EqualValues(t, 1, liveness.FatalErrors)
			}
		})
	}
}

func TestAProviderWithIdsOfItsOwn(t *testing.T) {
	r := newRig(t)
	r.publish(peer{"made-up", r.self.address})
	r.Await(membership, messages.Up, "")
	r.publish(other)
	r.Await(membership, messages.Down, protocluster.ReasonNotMember)
}

func TestGossipIsAskedOnceTheMemberHasJoined(t *testing.T) {
	const gossip = "conditions/gossip"
	r := newRig(t)
	r.Await(gossip, messages.Down, protocluster.ReasonNotMember)
	require.Zero(t, r.gossip.asked.Load())
	r.publish(r.self)
	r.Await(gossip, messages.Up, "")
	r.gossip.err.Store(&actor.ErrTimeout)
	r.Await(gossip, messages.Down, protocluster.ReasonGossipSilent)
	require.True(t, r.Ready())
}

// The cluster clones a kind's props, and again for each activation.
func TestAGrainIsWatchedThroughClonedProps(t *testing.T) {
	t.Parallel()
	node := drill.NewNode(t)
	grains, err := node.AddActors("counter", actors.Critical())
	require.NoError(t, err)
	props := actor.PropsFromFunc(func(actor.Context) { <-t.Context().Done() }, grains.Watch())
	go actor.NewActorSystem().Root.Spawn(props.Clone().Clone())
	node.Await("actors/counter", messages.Down, messages.ReasonStuck)
}
