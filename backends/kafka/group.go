package kafka

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/internal/wiring"
	"github.com/nodehealth/nodehealth/messages"
)

// group follows the client's part in its consumer group.
//
// It sets no callback for revoked partitions. Such a callback would turn off the driver's own commit, and no public
// method commits the same offsets. So group sees a rebalance by the request to join, and asks the broker for the
// assignment.
type group struct {
	settings
	cluster       *cluster
	assignment    assignment
	watched       []*actors.Topic
	subscriptions []*actors.Subscription
	unheard       atomic.Bool // its heartbeats do not reach a coordinator

	mu              sync.Mutex
	joined, stopped bool // neither is ever reset
}

func (g *group) add(h *actors.NodeHealth, wired wiring.Config) error {
	for _, name := range g.topics {
		topic, err := h.AddTopic(wired.TopicPrefix+name, wired.Topic...)
		if err != nil {
			return err
		}
		g.watched = append(g.watched, topic)
		subscription, err := h.AddSubscription(g.group, name, (&lag{group: g, topic: name}).read, wired.Subscription...)
		if err != nil {
			return err
		}
		g.subscriptions = append(g.subscriptions, subscription)
	}
	return nil
}

func (g *group) remove() {
	for _, subscription := range g.subscriptions {
		subscription.Remove()
	}
	for _, topic := range g.watched {
		topic.Remove()
	}
}

func (g *group) enter(state messages.TopicState) {
	g.mu.Lock()
	defer g.mu.Unlock()
	// The driver starts a session anew when heartbeats keep failing, and calls that an assignment.
	if g.stopped || state == messages.TopicRebalancing && !g.joined || state == messages.TopicReading && g.unheard.Load() {
		return
	}
	g.joined = g.joined || state == messages.TopicReading
	g.stopped = state == messages.TopicStopped
	for _, topic := range g.watched {
		topic.SetState(state)
	}
}

func (g *group) stop() { g.enter(messages.TopicStopped) }

// reading reports whether the client has joined the group, and has not left it.
func (g *group) reading() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.joined && !g.stopped
}

// assigned is called at the end of every rebalance, even one that adds no partition.
func (g *group) assigned(ctx context.Context, client *kgo.Client, added map[string][]int32) {
	if g.onAssigned != nil {
		g.onAssigned(ctx, client, added)
	}
	g.enter(messages.TopicReading)
}

func (g *group) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	switch kmsg.Key(key) {
	case kmsg.JoinGroup:
		g.assignment.classic.Store(true)
	case kmsg.ConsumerGroupHeartbeat: // under KIP-848, a heartbeat with epoch 0 is the request to join
		if _, epoch := g.cluster.host.GroupMetadata(); epoch != 0 {
			return
		}
	default:
		return
	}
	g.unheard.Store(false)
	g.enter(messages.TopicRebalancing)
}

// heartbeatEnded follows a group that uses KIP-848, where the driver rejoins and retries without calling any hook.
func (g *group) heartbeatEnded(err error) {
	_, replied := errors.AsType[*kerr.Error](err)
	switch {
	case g.assignment.classic.Load():
	case kerr.IsRetriable(err), unreachable(err):
		g.unheard.Store(true)
		g.OnGroupManageError(err)
	case replied:
		g.OnGroupManageError(err)
	default:
		wasUnheard := g.unheard.Swap(false)
		if wasUnheard {
			g.enter(messages.TopicReading)
		}
	}
}

// OnGroupManageError treats a lost session as a rebalance, which has a grace period. When a coordinator moves, every
// member loses its session at once.
func (g *group) OnGroupManageError(err error) {
	g.enter(messages.TopicRebalancing)
	for _, topic := range g.watched {
		topic.JoinFailed(err)
	}
}
