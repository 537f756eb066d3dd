package telemetry

import (
	"context"
	"reflect"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	"go.opentelemetry.io/otel/trace"
	tracenoop "go.opentelemetry.io/otel/trace/noop"
)

const scope = "github.com/nodehealth/nodehealth"

// flushTimeout bounds the flush of one provider. It is not shorter, because an export that is cut
// off loses its batch.
const flushTimeout = 5 * time.Second

// These are the providers that the OpenTelemetry API hands out until a global provider is installed. Each is nil if a
// global provider was installed before this package was initialised.
var (
	tracerPlaceholder = ifPlaceholder(otel.GetTracerProvider())
	meterPlaceholder  = ifPlaceholder(otel.GetMeterProvider())
)

// ifPlaceholder returns provider if it is the API's placeholder, or else nil. It looks at the type's package, because
// the API has no way to ask.
func ifPlaceholder[Provider any](provider Provider) (placeholder Provider) {
	t := reflect.TypeOf(provider)
	if t != nil && t.Kind() == reflect.Pointer && t.Elem().PkgPath() == "go.opentelemetry.io/otel/internal/global" {
		return provider
	}
	return placeholder
}

// Active reports whether there is a provider to record to. While there is none, only Start, Stop,
// LogChange and LogError are worth calling. It runs none of the host's code.
func (r *Recorder) Active() bool {
	tracers, meters := r.tracerProvider(), r.meterProvider()
	_, noTraces := tracers.(tracenoop.TracerProvider)
	_, noMetrics := meters.(metricnoop.MeterProvider)
	return (!noTraces && tracers != tracerPlaceholder) || (!noMetrics && meters != meterPlaceholder)
}

// tracerProvider returns the host's provider, or else the global one as it is now. If the host passed the placeholder
// in, the global one is used too, because the placeholder forwards spans but cannot flush.
func (r *Recorder) tracerProvider() trace.TracerProvider {
	if given := r.config.TracerProvider; given != nil && given != tracerPlaceholder {
		return given
	}
	return otel.GetTracerProvider()
}

func (r *Recorder) meterProvider() metric.MeterProvider {
	if given := r.config.MeterProvider; given != nil && given != meterPlaceholder {
		return given
	}
	return otel.GetMeterProvider()
}

func (r *Recorder) tracer() trace.Tracer { return r.tracerProvider().Tracer(scope) }

// flush flushes a provider or a log handler, if it is one that can.
func flush(target any) {
	flusher, ok := target.(interface{ ForceFlush(context.Context) error })
	if !ok {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	handle(flusher.ForceFlush(ctx))
}

// handle gives an error to OpenTelemetry's error handler, where the host expects to find it.
func handle(err error) {
	if err != nil {
		otel.Handle(err)
	}
}
