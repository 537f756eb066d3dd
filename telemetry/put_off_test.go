package telemetry_test

import (
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation"
)

func TestMetricsSayWhenTheNodeWouldHaveBeenRestarted(t *testing.T) {
	sim, reader, options := simulation.New(1), sdkmetric.NewManualReader(), actors.DefaultOptions()
	options.ObserveOnly = true
	health := must(actors.New("node-1", actors.WithClock(sim.Clock()), actors.WithOptions(options),
		actors.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))), actors.WithLogger(slog.New(slog.DiscardHandler))))
	t.Cleanup(func() { require.NoError(t, errors.Join(health.Close(), sim.Close())) })
	commands := must(health.AddCommands("accounts"))
	health.Start()
	health.SetState(messages.Running)

	for stalls := 1.0; stalls <= 2; stalls++ {
		commands.Begin()
		sim.Advance(4 * time.Minute)
		all := collect(t.Context(), t, reader)
		assert.Equal(t, series{"node-1": 1}, all["nodehealth.live"])
		assert.Equal(t, series{"observeOnly node-1": 1}, all["nodehealth.restart.put_off"])

		commands.End()
		sim.Advance(time.Minute)
		all = collect(t.Context(), t, reader)
		assert.Empty(t, all["nodehealth.restart.put_off"])
		assert.Equal(t, series{"observeOnly node-1": stalls}, all["nodehealth.restarts.put_off"])
	}
}
