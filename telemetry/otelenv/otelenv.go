// Package otelenv sets the OpenTelemetry SDK up from the standard OTEL_* variables, in one call.
//
// It is for hosts that have no SDK of their own yet, and is apart from the rest of nodehealth
// because it links every exporter, and gRPC with them.
//
// A signal is exported when its OTEL_TRACES_EXPORTER, OTEL_METRICS_EXPORTER or OTEL_LOGS_EXPORTER
// lists exporters, or else over OTLP when OTEL_EXPORTER_OTLP_ENDPOINT or that signal's own endpoint
// is set. With no variable set nothing is sent anywhere, unlike the specification's default of a
// collector on localhost. OTEL_SDK_DISABLED=true turns everything off but the propagators.
package otelenv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/contrib/exporters/autoexport"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	tracenoop "go.opentelemetry.io/otel/trace/noop"
)

// Option changes what [Setup] does.
type Option func(*config)

type config struct {
	attributes []attribute.KeyValue
	registry   *prometheus.Registry // nil without WithPrometheusHandler
	globals    bool
}

// WithServiceName names the service, unless OTEL_SERVICE_NAME or OTEL_RESOURCE_ATTRIBUTES does.
func WithServiceName(name string) Option {
	return func(c *config) { c.attributes = append(c.attributes, attribute.String("service.name", name)) }
}

// WithPrometheusHandler makes [SDK.MetricsHandler] serve the metrics, beside whatever
// OTEL_METRICS_EXPORTER does with them. It opens no port.
func WithPrometheusHandler() Option {
	return func(c *config) { c.registry = prometheus.NewRegistry() }
}

// WithGlobals installs the providers that were set up as OpenTelemetry's global ones. It also installs the
// propagators that OTEL_PROPAGATORS lists, by default the W3C trace context and baggage. Without it, Setup
// sets nothing global.
func WithGlobals() Option {
	return func(c *config) { c.globals = true }
}

// Setup builds the providers that the environment asks for. It does not wait for a collector, and
// fails only on a variable that it cannot use. Call [SDK.Shutdown] before the process ends.
func Setup(ctx context.Context, opts ...Option) (*SDK, error) {
	var c config
	for _, opt := range opts {
		opt(&c)
	}
	sdk := &SDK{}
	if c.registry != nil {
		sdk.metricsHandler = promhttp.HandlerFor(c.registry, promhttp.HandlerOpts{})
	}
	disabled := strings.EqualFold(strings.TrimSpace(os.Getenv("OTEL_SDK_DISABLED")), "true")
	if !disabled {
		err := withTidyEnvironment(func() error { return sdk.build(ctx, c) })
		if err != nil {
			return nil, errors.Join(fmt.Errorf("set up OpenTelemetry: %w", err), sdk.Shutdown(ctx))
		}
	}
	if c.globals {
		sdk.installGlobally()
	}
	return sdk, nil
}

func (s *SDK) build(ctx context.Context, c config) error {
	// Later sources win, and the default is there for its fallback name.
	service, err := resource.New(ctx, resource.WithAttributes(resource.Default().Attributes()...),
		resource.WithAttributes(c.attributes...), resource.WithFromEnv())
	if err != nil {
		return fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}

	spans, err := exportersOf(ctx, traces, autoexport.NewSpanExporter, func(exporter sdktrace.SpanExporter) sdktrace.TracerProviderOption {
		return sdktrace.WithBatcher(exporter)
	})
	if len(spans) > 0 {
		s.tracers = sdktrace.NewTracerProvider(append(spans, sdktrace.WithResource(service))...)
	}
	if err != nil {
		return err
	}

	records, err := exportersOf(ctx, logs, autoexport.NewLogExporter, func(exporter sdklog.Exporter) sdklog.LoggerProviderOption {
		return sdklog.WithProcessor(sdklog.NewBatchProcessor(exporter))
	})
	if len(records) > 0 {
		s.loggers = sdklog.NewLoggerProvider(append(records, sdklog.WithResource(service))...)
	}
	if err != nil {
		return err
	}

	var readers []sdkmetric.Option
	if c.registry != nil {
		scraped, err := otelprometheus.New(otelprometheus.WithRegisterer(c.registry))
		if err != nil {
			return err
		}
		readers = append(readers, sdkmetric.WithReader(scraped))
	}
	exported, err := exportersOf(ctx, metrics, autoexport.NewMetricReader, sdkmetric.WithReader)
	readers = append(readers, exported...)
	if len(readers) > 0 {
		s.meters = sdkmetric.NewMeterProvider(append(readers, sdkmetric.WithResource(service))...)
	}
	return err
}

func (s *SDK) installGlobally() {
	otel.SetTextMapPropagator(propagatorOfEnvironment())
	if s.tracers != nil {
		otel.SetTracerProvider(s.tracers)
	}
	if s.meters != nil {
		otel.SetMeterProvider(s.meters)
	}
	if s.loggers != nil {
		otel.SetLoggerProvider(s.loggers)
	}
}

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
	return cmp.Or(s.metricsHandler, http.NotFoundHandler())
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
