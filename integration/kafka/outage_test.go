//go:build unix

package kafka_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/nodehealth/nodehealth/backends/kafka"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
)

func TestDrillOutages(t *testing.T) {
	_, broker := startBroker(t)
	drill.Outages(t, broker, func(t *testing.T, node *drill.Node) []drill.Client {
		client, err := kafka.Open(node.NodeHealth, "kafka", broker.Addr, member(impatient...))
		require.NoError(t, err)
		return []drill.Client{{
			Path: store, Close: client.Close,
			Connections: 10, // the driver has one for each of several kinds of request, to the seed and to the broker
			Call: func(ctx context.Context) error {
				return client.ProduceSync(ctx, &kgo.Record{Topic: "orders"}).FirstErr()
			},
		}}
	})
}
