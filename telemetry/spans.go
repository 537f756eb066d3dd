package telemetry

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/nodehealth/nodehealth/messages"
)

// Request is one call of Health, Readiness or Liveness.
type Request struct {
	Parent     trace.SpanContext // the caller's span, if it had one
	Question   string            // "health", "readiness" or "liveness"
	Start, End time.Time
	Report     *messages.Report     // nil if the request failed
	Answered   map[string]time.Time // by child of the root: when its last answer came
}

// Probe is one finished or abandoned probe of a store.
type Probe struct {
	Store      string // its path
	Start, End time.Time
	Outcome    ProbeOutcome
	ErrorType  string
}

// ProbeOutcome is how a probe ended.
type ProbeOutcome string

// The outcomes of a probe.
const (
	ProbeSucceeded ProbeOutcome = "succeeded"
	ProbeFailed    ProbeOutcome = "failed"
	ProbeAbandoned ProbeOutcome = "abandoned"
)

// Run is one finished run of a supervisor.
type Run struct {
	Parent     trace.SpanContext // the caller's span, if it had one
	Supervisor string            // its name
	Start, End time.Time
	Phases     []PhaseStart
	ErrorType  string // empty for a run that did not fail
}

// PhaseStart is when a run entered a phase.
type PhaseStart struct {
	Phase messages.Phase
	At    time.Time
}

// Request records a request as a span in its caller's trace, with a further span for each child of the root. A report
// that says DOWN does not make the span an error.
func (r *Recorder) Request(request Request) {
	ctx, span := r.start(under(request.Parent), "nodehealth.request", request.Start, keyQuestion.String(request.Question))
	defer end(span, request.Start, request.End)
	report := request.Report
	if report == nil {
		span.SetStatus(codes.Error, "no answer")
		return
	}
	if !span.IsRecording() {
		return
	}
	span.SetAttributes(append(verdictAttributes(report.Verdict), keyReady.Bool(report.Ready), keyLive.Bool(report.Live))...)
	for _, child := range report.Components {
		answered, ok := request.Answered[child.Name]
		if !ok {
			answered = request.End
		}
		_, span := r.start(ctx, "nodehealth.component", request.Start,
			append(verdictAttributes(child.Verdict), keyComponent.String(child.Name))...)
		end(span, request.Start, answered)
	}
}

// Sample records one pass over the stores and subscriptions as a trace of its own, with a span for each probe.
func (r *Recorder) Sample(sample messages.Sample, probes []Probe) {
	ctx, span := r.start(context.Background(), "nodehealth.sample", sample.Start)
	defer end(span, sample.Start, sample.End)
	for _, probe := range probes {
		r.probe(ctx, probe)
	}
}

// Probe records a probe that belongs to no sample.
func (r *Recorder) Probe(probe Probe) { r.probe(context.Background(), probe) }

func (r *Recorder) probe(ctx context.Context, probe Probe) {
	ctx, span := r.start(ctx, "nodehealth.store.probe", probe.Start,
		keyComponent.String(probe.Store), keyOutcome.String(string(probe.Outcome)))
	defer end(span, probe.Start, probe.End)
	if probe.Outcome != ProbeSucceeded {
		span.SetStatus(codes.Error, string(probe.Outcome))
	}
	if probe.ErrorType != "" {
		span.SetAttributes(keyErrorType.String(probe.ErrorType))
	}
	r.timeProbe(ctx, probe)
}

// Run records a supervisor's run, with an event at the start of each phase.
func (r *Recorder) Run(run Run) {
	_, span := r.start(under(run.Parent), "nodehealth.supervisor.run", run.Start,
		keyComponent.String(messages.PathSupervisors+"/"+run.Supervisor))
	defer end(span, run.Start, run.End)
	for _, phase := range run.Phases {
		span.AddEvent(string(phase.Phase), trace.WithTimestamp(phase.At))
		span.SetAttributes(keyPhase.String(string(phase.Phase))) // the last one stays
	}
	if run.ErrorType != "" {
		span.SetAttributes(keyErrorType.String(run.ErrorType))
		span.SetStatus(codes.Error, "failed")
	}
}

func (r *Recorder) start(ctx context.Context, name string, at time.Time, attributes ...attribute.KeyValue) (context.Context, trace.Span) {
	return r.tracer().Start(ctx, name, trace.WithTimestamp(at),
		trace.WithAttributes(append(attributes, keyNode.String(r.config.Node))...))
}

func end(span trace.Span, start, at time.Time) { span.End(trace.WithTimestamp(notBefore(at, start))) }

func under(parent trace.SpanContext) context.Context {
	return trace.ContextWithSpanContext(context.Background(), parent)
}

func verdictAttributes(verdict messages.Verdict) []attribute.KeyValue {
	attributes := []attribute.KeyValue{keyState.String(string(verdict.Status))}
	if verdict.Reason != "" {
		attributes = append(attributes, keyReason.String(string(verdict.Reason)))
	}
	return attributes
}
