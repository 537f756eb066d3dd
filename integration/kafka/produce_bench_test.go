package kafka_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/nodehealth/nodehealth/backends/kafka"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
)

// BenchmarkProduce has a broker that stores nothing, so the share of watching is at its largest.
func BenchmarkProduce(b *testing.B) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"), kfake.BlackholeProduce())
	require.NoError(b, err)
	defer cluster.Close()
	bare, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...))
	require.NoError(b, err)
	defer bare.Close()
	watched, err := kafka.Open(drill.NewNode(b, drill.Patient).NodeHealth, "kafka", strings.Join(cluster.ListenAddrs(), ","), nil)
	require.NoError(b, err)
	defer watched.Close()

	value := make([]byte, 100)
	for name, client := range map[string]*kgo.Client{"bare": bare, "watched": watched.Client} {
		b.Run("one at a time/"+name, func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, client.ProduceSync(b.Context(), &kgo.Record{Topic: "orders", Value: value}).FirstErr())
			}
		})
		b.Run("in batches/"+name, func(b *testing.B) {
			for b.Loop() {
				client.Produce(b.Context(), &kgo.Record{Topic: "orders", Value: value}, nil)
			}
			require.NoError(b, client.Flush(b.Context()))
		})
	}
}
