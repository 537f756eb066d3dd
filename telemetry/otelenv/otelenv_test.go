package otelenv_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	tracenoop "go.opentelemetry.io/otel/trace/noop"

	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/collector"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/telemetry"
	"github.com/nodehealth/nodehealth/telemetry/otelenv"
)

// TestMain keeps a developer's own collector out of the tests.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			_ = os.Unsetenv(name)
		}
	}
	drill.Main(m)
}

func setup(t *testing.T, opts ...otelenv.Option) *otelenv.SDK {
	t.Helper()
	sdk, err := otelenv.Setup(t.Context(), opts...)
	require.NoError(t, err)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
		defer cancel()
		_ = sdk.Shutdown(ctx) // some collectors are hung on purpose
	})
	return sdk
}

func sendTo(t *testing.T, protocol collector.Protocol) *collector.Collector {
	c := collector.Start(t, protocol)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", c.URL)
	if protocol != collector.HTTP { // which is the default
		t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", string(protocol))
	}
	return c
}

func emitOneOfEach(t *testing.T, sdk *otelenv.SDK) {
	_, span := sdk.TracerProvider().Tracer("test").Start(t.Context(), "a span")
	span.End()
	counter, err := sdk.MeterProvider().Meter("test").Int64Counter("test.count")
	require.NoError(t, err)
	counter.Add(t.Context(), 1)
	slog.New(sdk.LogHandler(slog.NewTextHandler(io.Discard, nil))).Info("a record")
}

func counts(c *collector.Collector) []int {
	got := c.Received()
	return []int{len(got.Spans), len(got.Metrics), len(got.Logs)}
}

func scrape(sdk *otelenv.SDK) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodGet, "/metrics", nil), httptest.NewRecorder()
	request.Header.Set("Accept", "text/plain;version=1.0.0;escaping=allow-utf-8") // as Prometheus 3 asks
	sdk.MetricsHandler().ServeHTTP(response, request)
	return response
}

func assertInert(t *testing.T, sdk *otelenv.SDK) {
	assert.Equal(t, tracenoop.NewTracerProvider(), sdk.TracerProvider())
	assert.Equal(t, metricnoop.NewMeterProvider(), sdk.MeterProvider())
	assert.Equal(t, slog.DiscardHandler, sdk.LogHandler(slog.DiscardHandler))
	assert.NoError(t, sdk.Shutdown(t.Context()))
}

func TestWithNoVariableThereIsNoExporter(t *testing.T) {
	sdk := setup(t)
	assertInert(t, sdk)
	assert.Equal(t, http.StatusNotFound, scrape(sdk).Code)
}

func TestDisabled(t *testing.T) {
	sendTo(t, collector.HTTP)
	t.Setenv("OTEL_SDK_DISABLED", "True")
	sdk := setup(t, otelenv.WithPrometheusHandler())
	assertInert(t, sdk)
	assert.Equal(t, http.StatusOK, scrape(sdk).Code)
}

func TestAnEndpointAloneGetsEverySignal(t *testing.T) {
	for _, protocol := range []collector.Protocol{collector.HTTP, collector.GRPC} {
		t.Run(string(protocol), func(t *testing.T) {
			c := sendTo(t, protocol)
			sdk := setup(t, otelenv.WithServiceName("ledger"))
			emitOneOfEach(t, sdk)
			require.NoError(t, sdk.Shutdown(t.Context()))
			require.NoError(t, sdk.Shutdown(t.Context()))
			assert.Equal(t, []int{1, 1, 1}, counts(c))
			assert.Equal(t, "ledger", c.Received().Service)
		})
	}
}

func TestSignalsAreChosenOneByOne(t *testing.T) {
	c := collector.Start(t, collector.HTTP)
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", c.URL+"/v1/traces")
	t.Setenv("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", c.URL+"/v1/logs")
	t.Setenv("OTEL_LOGS_EXPORTER", "none")
	t.Setenv("OTEL_SERVICE_NAME", "renamed")
	sdk := setup(t, otelenv.WithServiceName("ledger"), otelenv.WithPrometheusHandler())
	emitOneOfEach(t, sdk)

	assert.Contains(t, scrape(sdk).Body.String(), "\ntest_count_total{")
	require.NoError(t, sdk.Shutdown(t.Context()))
	assert.Equal(t, []int{1, 0, 0}, counts(c))
	assert.Equal(t, "renamed", c.Received().Service)
}

func TestPrometheusOnAPortOfItsOwn(t *testing.T) {
	addr := testkit.FreeAddr(t)
	host, port, err := net.SplitHostPort(addr)
	require.NoError(t, err)
	c := sendTo(t, collector.HTTP)
	t.Setenv("OTEL_METRICS_EXPORTER", "prometheus,otlp")
	t.Setenv("OTEL_EXPORTER_PROMETHEUS_HOST", host)
	t.Setenv("OTEL_EXPORTER_PROMETHEUS_PORT", port)
	sdk := setup(t, otelenv.WithPrometheusHandler())
	emitOneOfEach(t, sdk)

	response, err := http.Get("http://" + addr + "/metrics")
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Contains(t, string(body), "\ntest_count_total{")
	require.NoError(t, sdk.Shutdown(t.Context()))
	assert.Len(t, c.Received().Metrics, 1, "and the list's other exporter")
}

func TestABadVariableIsNamed(t *testing.T) {
	for _, tc := range []struct{ name, value, want string }{
		{"OTEL_TRACES_EXPORTER", "jaeger", `OTEL_TRACES_EXPORTER="jaeger": unknown exporter`},
		{"OTEL_METRICS_EXPORTER", "statsd", `OTEL_METRICS_EXPORTER="statsd": unknown exporter`},
		{"OTEL_EXPORTER_OTLP_PROTOCOL", "http/json", `OTEL_EXPORTER_OTLP_PROTOCOL="http/json": invalid OTLP protocol`},
		{"OTEL_EXPORTER_OTLP_ENDPOINT", "127.0.0.1:4317", "want a URL that starts with http://"},
		{"OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", "tcp://me:hunter2@127.0.0.1", "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT="},
		{"OTEL_RESOURCE_ATTRIBUTES", "region", "OTEL_RESOURCE_ATTRIBUTES: "},
	} {
		t.Run(tc.name, func(t *testing.T) {
			sendTo(t, collector.HTTP)
			t.Setenv(tc.name, tc.value)
			_, err := otelenv.Setup(t.Context())
			require.ErrorContains(t, err, tc.want)
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}

func TestNothingIsGlobalUnlessAsked(t *testing.T) {
	sendTo(t, collector.HTTP)
	before := otel.GetTracerProvider()
	setup(t)
	assert.Same(t, before, otel.GetTracerProvider())

	sdk := setup(t, otelenv.WithGlobals())
	assert.Same(t, sdk.TracerProvider(), otel.GetTracerProvider())
	assert.Same(t, sdk.MeterProvider(), otel.GetMeterProvider())
	assert.Contains(t, otel.GetTextMapPropagator().Fields(), "traceparent")
}

func TestShutdownReturnsThoughTheCollectorHangs(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		c := sendTo(t, collector.HTTP)
		c.Delay(time.Hour)
		t.Setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000")
		sdk := setup(t)
		emitOneOfEach(t, sdk)

		assert.ErrorIs(t, sdk.Shutdown(context.Background()), context.DeadlineExceeded)
		assert.Equal(t, 3, c.Requests(), "each signal gets its try")
	})
}

func TestAStallIsSentAtOnceThroughAWrappedHandler(t *testing.T) {
	c := sendTo(t, collector.GRPC)
	for _, delay := range []string{"OTEL_BSP_SCHEDULE_DELAY", "OTEL_BLRP_SCHEDULE_DELAY", "OTEL_METRIC_EXPORT_INTERVAL"} {
		t.Setenv(delay, "3600000")
	}
	sdk := setup(t)
	var console bytes.Buffer
	logger := slog.New(slog.NewMultiHandler(sdk.LogHandler(slog.NewTextHandler(&console, nil)))).With("zone", "a")
	recorder := telemetry.NewRecorder(telemetry.Config{
		Logger: logger, TracerProvider: sdk.TracerProvider(), MeterProvider: sdk.MeterProvider(),
	})
	stall := messages.Change{At: time.Now(), Path: "liveness", From: messages.Up,
		Verdict: messages.Verdict{Status: messages.Down, Reason: messages.ReasonStalled}}

	logger.Debug("the host's own chatter")
	recorder.LogError("stores/events", messages.ErrorEntry{Message: "refused"})
	recorder.Change(stall)
	recorder.LogChange(stall)

	require.Equal(t, []int{1, 1, 2}, counts(c))
	assert.Subset(t, collector.Attributes(c.Received().Logs[0].GetAttributes()), map[string]string{"error": "refused", "zone": "a"})
	assert.Contains(t, console.String(), "reason=stalled")
	assert.NotContains(t, console.String(), "refused")
}

func TestNamesTakeAnyCaseAndListsAnyCommas(t *testing.T) {
	c := sendTo(t, collector.GRPC)
	typed := map[string]string{
		"OTEL_TRACES_EXPORTER": " OTLP, otlp,", "OTEL_METRICS_EXPORTER": "NONE", "OTEL_LOGS_EXPORTER": ",",
		"OTEL_EXPORTER_OTLP_PROTOCOL": "gRPC", "OTEL_RESOURCE_ATTRIBUTES": "service.name=Billing,,zone=a,",
	}
	for name, value := range typed {
		t.Setenv(name, value)
	}
	sdk := setup(t)
	emitOneOfEach(t, sdk)
	require.NoError(t, sdk.Shutdown(t.Context()))
	assert.Equal(t, []int{1, 0, 1}, counts(c))
	assert.Equal(t, "Billing", c.Received().Service)
	for name, value := range typed {
		assert.Equal(t, value, os.Getenv(name))
	}
}
