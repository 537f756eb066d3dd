package notify

import (
	"cmp"
	"log/slog"
	"strings"

	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/telemetry"
)

const (
	changeBacklog = 4096
	spanBacklog   = 1 << 16 // counted in spans, or in the components of a report that one keeps alive
	errorBacklog  = 1024
)

// Telemetry hands log records, spans and metrics to the recorder, which runs the host's handlers and processors.
type Telemetry struct {
	recorder    *telemetry.Recorder
	node        string
	logger      *slog.Logger // nil for the default
	logs, spans *hostcall.Outlet[func()]

	life func() rules.Life

	observing bool // the spans outlet's own
}

// NewTelemetry returns one that observes no metrics yet.
func NewTelemetry(calls *hostcall.Calls, life func() rules.Life, config telemetry.Config) *Telemetry {
	deliver := func(record func(), _ int) { record() }
	return &Telemetry{
		recorder: telemetry.NewRecorder(config), node: config.Node, logger: config.Logger, life: life,
		logs:  hostcall.NewOutlet(calls, hostcall.Name{Role: "the log handler"}, changeBacklog, errorBacklog, deliver),
		spans: hostcall.NewOutlet(calls, hostcall.Name{Role: "a telemetry provider"}, changeBacklog, spanBacklog, deliver),
	}
}

// Follow starts or stops the recorder, to match the runtime as it is when the outlet gets to it.
func (t *Telemetry) Follow(running func() bool) {
	t.spans.PushUrgent(func() {
		if running() == t.observing {
			return
		}
		t.observing = !t.observing
		if t.observing {
			t.recorder.Start()
		} else {
			t.recorder.Stop()
		}
	})
}

// Changed logs a change, and counts it.
func (t *Telemetry) Changed(change messages.Change) {
	t.logs.PushUrgent(func() { t.recorder.LogChange(change) })
	if !t.Tracing() {
		return
	}
	record := t.recorder.Change
	if life := t.life(); life.Has(rules.StartedUp) && !life.Armed() { // as it is now, since the outlet may be late
		record = t.recorder.ChangeWhileStopping
	}
	t.spans.PushUrgent(func() { record(change) })
}

// Diagnosed logs a new diagnosis, and puts it on the incidents' spans.
func (t *Telemetry) Diagnosed(cause messages.Change, diagnosis messages.Diagnosis) {
	t.logs.PushUrgent(func() { t.recorder.LogDiagnosis(cause, diagnosis) })
	if t.Tracing() {
		t.spans.PushUrgent(func() { t.recorder.Diagnosis(cause, diagnosis) })
	}
}

// StoredError logs an error of the host's.
func (t *Telemetry) StoredError(path string, entry messages.ErrorEntry) {
	t.logs.PushRoutine(func() { t.recorder.LogError(path, entry) }, 1)
}

// Panicked logs a panic in the runtime's own code.
func (t *Telemetry) Panicked(path string, value any, stack []byte) {
	t.logs.PushRoutine(func() {
		cmp.Or(t.logger, slog.Default()).Error("the health runtime panicked, which is a bug in it",
			"node", t.node, "component", path, "error", errchain.FromPanic(value).Error(), "stack", string(stack))
	}, 1)
}

// OptionsChanged logs new thresholds.
func (t *Telemetry) OptionsChanged(changes []string) {
	t.logs.PushUrgent(func() {
		cmp.Or(t.logger, slog.Default()).Info("options changed", "node", t.node, "changes", strings.Join(changes, ", "))
	})
}

// Moved logs a move of partitions.
func (t *Telemetry) Moved(move messages.Move) {
	t.logs.PushRoutine(func() {
		cmp.Or(t.logger, slog.Default()).Info("ownership changed", "node", t.node, "component", move.Path, "owned", move.Owned, "detail", move.Message)
	}, 1)
}

// Tracing reports whether anybody takes spans or metrics.
func (t *Telemetry) Tracing() bool { return t.recorder.Active() }

// Span queues a record of about so many spans. Callers first check [Telemetry.Tracing].
func (t *Telemetry) Span(spans int, record func(*telemetry.Recorder)) {
	t.spans.PushRoutine(func() { record(t.recorder) }, spans)
}
