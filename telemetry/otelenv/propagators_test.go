package otelenv_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/baggage"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/nodehealth/nodehealth/telemetry/otelenv"
)

func TestThePropagatorsAreThoseThatTheEnvironmentLists(t *testing.T) {
	tenant, err := baggage.Parse("tenant=acme")
	require.NoError(t, err)
	span := trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{1}, SpanID: trace.SpanID{1}, TraceFlags: trace.FlagsSampled})
	ctx := trace.ContextWithSpanContext(baggage.ContextWithBaggage(t.Context(), tenant), span)

	for list, headers := range map[string][]string{
		"":                   {"traceparent", "baggage"},
		"tracecontext":       {"traceparent"},
		" B3 ,, Baggage,b3":  {"b3", "baggage"},
		"b3multi":            {"x-b3-traceid", "x-b3-spanid", "x-b3-sampled"},
		"jaeger,xray":        {"uber-trace-id", "X-Amzn-Trace-Id"},
		"none":               nil,
		"unheard-of,baggage": {"baggage"},
		"unheard-of":         {"traceparent", "baggage"},
	} {
		for _, disabled := range []string{"false", "true"} {
			t.Setenv("OTEL_PROPAGATORS", list)
			t.Setenv("OTEL_SDK_DISABLED", disabled)
			setup(t, otelenv.WithGlobals())
			sent := propagation.MapCarrier{}
			otel.GetTextMapPropagator().Inject(ctx, sent)
			assert.ElementsMatch(t, headers, sent.Keys(), "%q, with OTEL_SDK_DISABLED=%s", list, disabled)
		}
	}
}
