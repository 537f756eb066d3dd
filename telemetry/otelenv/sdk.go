package otelenv

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"go.opentelemetry.io/otel/metric"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	tracenoop "go.opentelemetry.io/otel/trace/noop"
)

// exportTimeout bounds a shutdown or a flush, well within Kubernetes' default grace period of 30 s.
const exportTimeout = 5 * time.Second

// SDK holds the providers that [Setup] built. It is safe for concurrent use.
type SDK struct {
	// Each is nil when its signal goes nowhere.
	tracers        *sdktrace.TracerProvider
	meters         *sdkmetric.MeterProvider
	loggers        *sdklog.LoggerProvider
	metricsHandler http.Handler

	shutdown    sync.Once
	shutdownErr error
}

// TracerProvider returns the provider of spans. If spans are not exported, the provider does nothing.
func (s *SDK) TracerProvider() trace.TracerProvider {
	if s.tracers == nil {
		return tracenoop.NewTracerProvider()
	}
	return s.tracers
}

// MeterProvider returns the provider of metrics. If metrics are not exported, the provider does nothing.
func (s *SDK) MeterProvider() metric.MeterProvider {
	if s.meters == nil {
		return metricnoop.NewMeterProvider()
	}
	return s.meters
}

// MetricsHandler returns a handler that serves the metrics to Prometheus. Without [WithPrometheusHandler] the handler
// answers 404. With OTEL_SDK_DISABLED it serves an empty page.
func (s *SDK) MetricsHandler() http.Handler {
	if s.metricsHandler == nil {
		return http.NotFoundHandler()
	}
	return s.metricsHandler
}

// Shutdown sends what is still buffered and stops the exporters. It returns within five seconds,
// or when ctx ends, whatever the collector does. Later calls return the first one's result.
func (s *SDK) Shutdown(ctx context.Context) error {
	s.shutdown.Do(func() {
		if err := s.stopProviders(ctx); err != nil {
			s.shutdownErr = fmt.Errorf("shut down OpenTelemetry: %w", err)
		}
	})
	return s.shutdownErr
}

// stopProviders stops the providers side by side, so that a provider that hangs does not use up the others' time.
func (s *SDK) stopProviders(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, exportTimeout)
	defer cancel()

	var stops []func(context.Context) error
	if s.tracers != nil {
		stops = append(stops, s.tracers.Shutdown)
	}
	if s.meters != nil {
		stops = append(stops, s.meters.Shutdown)
	}
	if s.loggers != nil {
		stops = append(stops, s.loggers.Shutdown)
	}
	results := make(chan error, len(stops))
	for _, stop := range stops {
		go func() { results <- stop(ctx) }()
	}
	var err error
	for range stops {
		select {
		case result := <-results:
			err = errors.Join(err, result)
		case <-ctx.Done(): // the console's exporters ignore it while stdout is blocked
			return errors.Join(err, ctx.Err())
		}
	}
	return err
}
