package telemetry

import (
	"context"
	"log/slog"
	"reflect"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	"go.opentelemetry.io/otel/trace"
	tracenoop "go.opentelemetry.io/otel/trace/noop"

	"github.com/nodehealth/nodehealth/messages"
)

// Config is what a [Recorder] needs of its runtime.
type Config struct {
	// Node is put on every metric, span and record, so that runtimes can share a provider.
	Node string
	// Logger gets the log records. Nil means whatever [slog.Default] is at the time.
	Logger *slog.Logger
	// TracerProvider gets the spans. Nil means the global one, even if it is installed later.
	TracerProvider trace.TracerProvider
	// MeterProvider gets the metrics. Nil means the global one, even if it is installed later.
	MeterProvider metric.MeterProvider
	// Verdicts returns the published verdicts, and never blocks.
	Verdicts func() (ready, live bool)
	// Report is called at each collection of the metrics, with a deadline. When it fails, that
	// collection has only the verdicts and what was counted before.
	Report func(context.Context) (*messages.Report, error)
}

// Recorder writes one runtime's telemetry.
//
// A Recorder's methods run the host's code, so they may block or panic. They fall into two groups: the methods whose
// names begin with Log, and the rest. The two groups may run at the same time, but within a group, call one method at a
// time. Active may be called from any goroutine.
type Recorder struct {
	config Config

	meters      *meters // nil until first needed
	transitions firstComers[transition]
	probed      firstComers[string]
	incidents   incidents

	loggedReady, loggedLive bool // the verdicts, as the log last told them
	everReady               bool
}

// NewRecorder returns a recorder. It calls no provider and no handler.
func NewRecorder(config Config) *Recorder {
	return &Recorder{config: config, loggedLive: true, transitions: firstComers[transition]{}, probed: firstComers[string]{}}
}

// Start begins to export the observed metrics. Call it even while the recorder is not active, so that a global provider
// that is installed later gets the metrics.
func (r *Recorder) Start() {
	r.instruments().observe(r.config)
}

// Stop ends the observed metrics and the open incidents. Start may follow.
func (r *Recorder) Stop() {
	meters := r.meters
	r.meters = nil
	if meters != nil && meters.registration != nil {
		handle(meters.registration.Unregister())
	}
	r.incidents.endAll()
}

// Change counts a status change and adds it to its incident. At a stall or a fatal it emits the
// open incidents, and waits a few seconds at most for the providers to flush.
func (r *Recorder) Change(change messages.Change) { r.change(change, endedRecovered) }

// ChangeWhileStopping is [Recorder.Change] for a node that has begun to drain, or whose runtime is closed. Work is no
// longer timed then, so a component that turns UP may be as stuck as before. Its incident ends as "closed", and not as
// "recovered".
func (r *Recorder) ChangeWhileStopping(change messages.Change) { r.change(change, endedClosed) }

func (r *Recorder) change(change messages.Change, outcomeIfUp string) {
	if change.Path == "" {
		return
	}
	if change.From != "" && change.Status != "" {
		r.countTransition(change)
	}
	if change.Derived {
		return
	}
	r.incidents.record(r.tracer(), r.config.Node, change, outcomeIfUp)
	if mayEndProcess(change) {
		r.incidents.interrupt(change.At)
		flush(r.tracerProvider())
		flush(r.meterProvider())
	}
}

func (r *Recorder) instruments() *meters {
	if r.meters == nil {
		r.meters = newMeters(r.meterProvider().Meter(scope))
	}
	return r.meters
}

// mayEndProcess reports whether a change is to a stall or a fatal. It looks at the path too, since
// a host's condition may give any reason.
func mayEndProcess(change messages.Change) bool {
	return (change.Path == messages.PathLiveness || change.Path == messages.PathNode) &&
		(change.Reason == messages.ReasonStalled || change.Reason == messages.ReasonFatal)
}

// planned reports whether a change is only the node starting, stopping or in maintenance, which alarms nobody.
func planned(change messages.Change) bool {
	return (change.Path == messages.PathNode || change.Path == "") && (stopped(change) || change.Reason == messages.ReasonMaintenance)
}

// stopped reports whether a change of the node is to a state in which no stall clock runs.
func stopped(change messages.Change) bool {
	return change.Reason == messages.ReasonNotRunning || change.Reason == messages.ReasonNotWatched
}

// notBefore keeps a span from ending before it starts, as a step of the wall clock would have it.
func notBefore(at, earliest time.Time) time.Time {
	if at.Before(earliest) {
		return earliest
	}
	return at
}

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
