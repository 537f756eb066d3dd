package telemetry_test

import (
	"log/slog"
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/require"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/nodehealth/nodehealth/actors"
)

func TestAMeterProviderKeepsNoRuntimeThatIsClosedOrWasNeverStarted(t *testing.T) {
	reader := sdkmetric.NewManualReader()
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))
	drop := func(started bool) weak.Pointer[actors.NodeHealth] {
		health := must(actors.New("node-1", actors.WithMeterProvider(provider), actors.WithLogger(slog.New(slog.DiscardHandler))))
		if started {
			health.Start()
			require.Eventually(t, func() bool {
				var collected metricdata.ResourceMetrics
				return reader.Collect(t.Context(), &collected) == nil && len(collected.ScopeMetrics) > 0
			}, time.Minute, time.Millisecond)
			require.NoError(t, health.Close())
		}
		return weak.Make(health)
	}
	closed, unstarted := drop(true), drop(false)
	require.Eventually(t, func() bool {
		runtime.GC()
		return closed.Value() == nil && unstarted.Value() == nil
	}, time.Minute, 10*time.Millisecond)
	runtime.KeepAlive(provider)
}
