package telemetry_test

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/rules/peering"
	"github.com/nodehealth/nodehealth/internal/testkit/peered"
	"github.com/nodehealth/nodehealth/simulation"
)

func TestMetricsCountPeersAndTheDigestsThatAreDropped(t *testing.T) {
	sim, reader := simulation.New(1), sdkmetric.NewManualReader()
	health := must(actors.New("node-1", actors.WithClock(sim.Clock()),
		actors.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))), actors.WithLogger(slog.New(slog.DiscardHandler))))
	t.Cleanup(func() { require.NoError(t, errors.Join(health.Close(), sim.Close())) })
	peers := new(peered.Fleet).Add(t, health)
	health.Start()
	for _, name := range []string{"node-2", "node-3", "node-4"} {
		peers.Receive(name, new(peering.Digest).Encode())
	}
	peers.Lose("node-4")
	peers.Receive("node-5", []byte("of another version"))
	sim.Advance(0)

	all := collect(t.Context(), t, reader)
	assert.Equal(t, series{"node-1 in_reach": 2, "node-1 unreachable": 1, "node-1 restarting": 0, "node-1 stalled": 0}, all["nodehealth.peers"])
	assert.Equal(t, series{"node-1 unknown_version": 1, "node-1 malformed": 0, "node-1 oversized": 0}, all["nodehealth.peers.digests.dropped"])
}
