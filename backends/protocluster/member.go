// Package protocluster has the health runtime watch a member of a Proto.Actor cluster.
//
// It adds two conditions. "membership" says whether the member is in its own
// topology, and "gossip" whether its gossip actor answers. Grains are actors:
// [actors.NodeHealth.WatchSystem] watches them.
//
// The cluster's types are type parameters here, so this package links neither
// Proto.Actor's cluster nor gRPC.
package protocluster

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
)

// The reasons that the conditions give.
const (
	// ReasonNotMember says that the topology does not list the member. It may still do so later.
	ReasonNotMember messages.Reason = "not_member"
	// ReasonEvicted says that the member's id has left its own topology. Only a restart rejoins.
	ReasonEvicted messages.Reason = "evicted"
	// ReasonGossipSilent says that the gossip actor did not answer.
	ReasonGossipSilent messages.Reason = "gossip_silent"
)

// ErrEvicted is the fatal error of [FatalOnEviction].
var ErrEvicted error = evictedError{}

// evictedError has a type of its own, since a report shows a fatal error's type alone.
type evictedError struct{}

func (evictedError) Error() string { return "the member was evicted from its Proto.Actor cluster" }

// Topology is satisfied by *cluster.ClusterTopology.
type Topology[M Peer] interface{ GetMembers() []M }

// Peer is satisfied by *cluster.Member.
type Peer interface {
	GetId() string
	Address() string
}

// Gossiper is satisfied by *cluster.Gossiper.
type Gossiper[State any] interface {
	GetState(key string) (State, error)
}

// An Option changes how a member is watched.
type Option func(*config)

type config struct {
	fatal      bool
	provider   *actors.Store // nil if it is not named
	membership []actors.ComponentOption
}

// FatalOnEviction makes an eviction fail liveness, so that the member is restarted and rejoins. Usually the eviction is
// a fatal error at once. The exception is when the provider's store has failed within FailureWindow, because an outage
// of that store evicts every member. Then the critical condition "rejoin" waits until the store answers, and fails
// liveness at a time that differs from member to member.
//
// The exception applies only if the runtime watches the provider's store. See [ProviderStore].
func FatalOnEviction() Option { return func(c *config) { c.fatal = true } }

// ProviderStore names the store in which the cluster's provider keeps its members. Without this option, every primary
// store and lease store of the node is taken for the provider's. The store's probe must fail sooner than the provider
// drops a member, or the outage is not seen.
func ProviderStore(store *actors.Store) Option { return func(c *config) { c.provider = store } }

// RequireMembership makes the node unready while it is not a member. Do not use it with a provider that lists only
// ready nodes, as the Kubernetes provider does behind the full /readyz. The node would never join.
func RequireMembership() Option {
	return func(c *config) { c.membership = append(c.membership, actors.Required()) }
}

// Member is a watched member of a cluster.
type Member struct {
	config             config
	health             *actors.NodeHealth
	system             *actor.ActorSystem
	membership, gossip *actors.Condition
	unsubscribe        func()

	mu       sync.Mutex
	standing standing
	removed  bool
	rejoin   *actors.Condition // nil until an eviction has to wait
}

// Watch watches a member of a cluster. Call it before the cluster's StartMember, which publishes the first topology:
//
//	member, err := protocluster.Watch[*cluster.ClusterTopology](health, c.ActorSystem, c.Gossip)
func Watch[T Topology[M], M Peer, State any](h *actors.NodeHealth, system *actor.ActorSystem, gossip Gossiper[State], opts ...Option) (*Member, error) {
	if system == nil || gossip == nil {
		return nil, errors.New("protocluster: Watch needs the cluster's ActorSystem and Gossip")
	}
	m := &Member{health: h, system: system}
	for _, opt := range opts {
		opt(&m.config)
	}
	var err error
	m.membership, err = h.AddCondition("membership", m.config.membership...)
	if err != nil {
		return nil, fmt.Errorf("protocluster: %w", err)
	}
	check := func(context.Context) (messages.Verdict, error) { return ping(m, gossip), nil }
	m.gossip, err = h.AddCondition("gossip", actors.CheckedBy(check))
	if err != nil {
		m.membership.Remove()
		return nil, fmt.Errorf("protocluster: %w", err)
	}
	m.publish()

	subscription := system.EventStream.Subscribe(func(event any) {
		if topology, ok := event.(T); ok {
			m.update(find(system, topology.GetMembers()))
		}
	})
	m.unsubscribe = func() { system.EventStream.Unsubscribe(subscription) }
	return m, nil
}

// Remove stops watching, and takes the conditions out of the health report.
func (m *Member) Remove() {
	m.mu.Lock()
	m.removed = true
	rejoin := m.rejoin
	m.mu.Unlock()
	if rejoin != nil {
		rejoin.Remove()
	}
	m.unsubscribe()
	m.gossip.Remove()
	m.membership.Remove()
}

func (m *Member) update(listed listing) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.removed {
		return
	}
	state := m.health.State()
	leaving := state == messages.Stopping || state == messages.Stopped || m.system.IsStopped()
	evictedNow := m.standing.update(listed, leaving)
	m.publish()
	if evictedNow && m.config.fatal {
		m.askForRestart()
	}
}

func (m *Member) publish() {
	_ = m.membership.Set(m.standing.verdict()) // it refuses only a malformed verdict
}

func ping[State any](m *Member, gossip Gossiper[State]) messages.Verdict {
	m.mu.Lock()
	started := m.standing.everListed
	m.mu.Unlock()
	if !started { // the gossiper panics until StartMember has spawned its actor
		return down(ReasonNotMember, "The member has not joined, so its gossip actor is not asked.")
	}
	if _, err := gossip.GetState("nodehealth"); err != nil { // no one sets this key, so the reply is empty
		return down(ReasonGossipSilent, "The gossip actor did not answer: "+err.Error()+".")
	}
	return messages.Verdict{Status: messages.Up}
}
