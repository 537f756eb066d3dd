package actors

import (
	"context"
	"errors"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/kinds/subscription"
	"github.com/nodehealth/nodehealth/messages"
)

// Subscription is a reader of a log, such as a projection. Its lag fails no probe: neither a restart nor
// taking the node out would shorten it.
type Subscription struct {
	handle[*subscription.Subscription]
}

// AddSubscription adds a subscription under a group, such as "projections". The runtime calls read at each sample, with
// the same timeout as a store's probe. With [Critical], a partition that stays stuck while the stores answer leads to a
// trial restart. The other options are [WaitsOn], [Override] and [OnRemove].
func (h *NodeHealth) AddSubscription(group, name string, read func(context.Context) (messages.SubscriptionReading, error), options ...ComponentOption) (*Subscription, error) {
	w := h.wire(subscription.Kind, name, options)
	w.err = errors.Join(checkName("subscription group", group), w.err)
	w.refuseIf(read == nil, component.ErrNilFunction)
	w.Name = group + "/" + name
	return add[Subscription](w, with(subscription.New, read))
}

// Pause reports that the host has paused a partition, which makes the subscription DEGRADED. The reason is cut at 256
// bytes.
func (s *Subscription) Pause(partition int, reason string) { s.inner.Pause(partition, reason) }

// Resume reports that a partition runs again.
func (s *Subscription) Resume(partition int) { s.inner.Resume(partition) }

// Remove takes the subscription out of the node.
func (s *Subscription) Remove() { s.remove() }
