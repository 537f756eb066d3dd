package main

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit/node"
	"github.com/nodehealth/nodehealth/messages"
)

func TestStatusDoesNotGiveAnOldLagAsTheCurrentOne(t *testing.T) {
	t.Parallel()
	n := node.Start(t, "node-1")
	var away atomic.Bool
	_, err := n.AddSubscription("views", "balances", func(context.Context) (messages.SubscriptionReading, error) {
		if away.Load() {
			return messages.SubscriptionReading{}, errDiskOnFire
		}
		return messages.SubscriptionReading{Partitions: []messages.PartitionReading{{Lag: 240}}}, nil
	})
	require.NoError(t, err)
	becomes := func(status messages.Status) {
		n.Until(func(report *messages.Report) bool {
			found := report.Find("subscriptions/views/balances")
			return found != nil && found.Status == status
		})
	}
	becomes(messages.Up)
	away.Store(true)
	becomes(messages.Degraded)
	assert.Contains(t, nodehealth(t, "status", serve(t, n)).stdout, "(lag not known; it was 240)")
}
