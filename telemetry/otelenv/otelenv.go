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
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/contrib/exporters/autoexport"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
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
		if err := sdk.build(ctx, c); err != nil {
			return nil, errors.Join(fmt.Errorf("set up OpenTelemetry: %w", err), sdk.Shutdown(ctx))
		}
	}
	if c.globals {
		sdk.installGlobally()
	}
	return sdk, nil
}

func (s *SDK) build(ctx context.Context, c config) error {
	defer tidyEnvironment()()
	// Later sources win, and the default is there for its fallback name.
	service, err := resource.New(ctx, resource.WithAttributes(resource.Default().Attributes()...),
		resource.WithAttributes(c.attributes...), resource.WithFromEnv())
	if err != nil {
		return fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}

	spans, err := exportersOf(ctx, traces, autoexport.NewSpanExporter)
	if len(spans) > 0 {
		options := []sdktrace.TracerProviderOption{sdktrace.WithResource(service)}
		for _, exporter := range spans {
			options = append(options, sdktrace.WithBatcher(exporter))
		}
		s.tracers = sdktrace.NewTracerProvider(options...)
	}
	if err != nil {
		return err
	}

	records, err := exportersOf(ctx, logs, autoexport.NewLogExporter)
	if len(records) > 0 {
		options := []sdklog.LoggerProviderOption{sdklog.WithResource(service)}
		for _, exporter := range records {
			options = append(options, sdklog.WithProcessor(sdklog.NewBatchProcessor(exporter)))
		}
		s.loggers = sdklog.NewLoggerProvider(options...)
	}
	if err != nil {
		return err
	}

	readers, err := metricReaders(ctx, c.registry)
	if len(readers) > 0 {
		s.meters = sdkmetric.NewMeterProvider(append(readers, sdkmetric.WithResource(service))...)
	}
	return err
}

// metricReaders returns the readers that it made even with an error, so that they get shut down.
func metricReaders(ctx context.Context, registry *prometheus.Registry) ([]sdkmetric.Option, error) {
	var readers []sdkmetric.Option
	if registry != nil {
		scraped, err := otelprometheus.New(otelprometheus.WithRegisterer(registry))
		if err != nil {
			return nil, err
		}
		readers = append(readers, sdkmetric.WithReader(scraped))
	}
	exported, err := exportersOf(ctx, metrics, autoexport.NewMetricReader)
	for _, reader := range exported {
		readers = append(readers, sdkmetric.WithReader(reader))
	}
	return readers, err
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
