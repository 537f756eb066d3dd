package telemetry

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/telemetry/internal/logmark"
)

// LogChange writes a line for a change of a component, and one for each change of the node's
// readiness or liveness. A parent, which only follows its children, gets none.
func (r *Recorder) LogChange(change messages.Change) {
	switch {
	case change.Path == "":
		r.logVerdicts(change)
	case change.Derived:
	case change.Status == "":
		r.log(change.At, slog.LevelDebug, logmark.Routine, "component removed", slog.String("component", change.Path))
	case change.From == "":
		r.log(change.At, slog.LevelDebug, logmark.Routine, "component added",
			explained(change, slog.String("component", change.Path), slog.String("status", string(change.Status)))...)
	default:
		r.log(change.At, levelOf(change), urgentIf(mayEndProcess(change)), "status changed",
			explained(change, slog.String("component", change.Path),
				slog.String("from", string(change.From)), slog.String("status", string(change.Status)))...)
	}
}

func (r *Recorder) logVerdicts(change messages.Change) {
	wasReady, wasLive := r.loggedReady, r.loggedLive
	r.loggedReady, r.loggedLive, r.everReady = change.Ready, change.Live, r.everReady || change.Ready
	if change.Ready == wasReady && change.Live == wasLive {
		return
	}
	level, message := slog.LevelInfo, "node is ready"
	switch {
	case !change.Live:
		level, message = slog.LevelError, "node is not live"
	case change.Ready && !wasReady:
	case !wasLive && stopped(change):
		level, message = slog.LevelWarn, "node is stopping, and was still stalled"
	case !wasLive:
		message = "node is live again"
	default:
		level, message = levelOf(change), "node is not ready"
	}
	r.log(change.At, level, urgentIf(wasLive && !change.Live), message,
		explained(change, slog.Bool("ready", change.Ready), slog.Bool("live", change.Live))...)
}

// LogDiagnosis writes a log record for a new diagnosis. cause is the change that led to the diagnosis. Only its time,
// path, reason and the node's verdicts are read.
func (r *Recorder) LogDiagnosis(cause messages.Change, diagnosis messages.Diagnosis) {
	level := slog.LevelWarn
	switch {
	case !cause.Live:
		level = slog.LevelError
	case planned(cause) || !r.everReady: // a node that starts meets each of its parts not ready yet
		level = slog.LevelInfo
	case !cause.Ready:
		level = slog.LevelError
	}
	r.log(cause.At, level, logmark.Routine, "diagnosis",
		slog.String("summary", diagnosis.Summary), slog.String("restartHelps", string(diagnosis.RestartHelps)),
		slog.String("nextStep", diagnosis.NextStep), slog.String("component", cause.Path))
}

// LogError writes a line at Debug for a stored error.
func (r *Recorder) LogError(path string, entry messages.ErrorEntry) {
	r.log(entry.At, slog.LevelDebug, logmark.Routine, "error stored",
		slog.String("component", path),
		slog.String("operation", entry.Operation),
		slog.String("state", entry.State),
		slog.String("error.type", entry.Type),
		slog.String("error", entry.Message),
		slog.Bool("initialConnection", entry.InitialConnection),
		slog.Bool("needsOperator", entry.NeedsOperator))
}

// log goes to the handler itself, so that a record has the time of its event, not of its turn in the queue.
func (r *Recorder) log(at time.Time, level slog.Level, mark logmark.Mark, message string, attributes ...slog.Attr) {
	handler := cmp.Or(r.config.Logger, slog.Default()).Handler()
	ctx := logmark.With(context.Background(), mark)
	if !handler.Enabled(ctx, level) {
		return
	}
	record := slog.NewRecord(at, level, message, 0)
	record.AddAttrs(slog.String("node", r.config.Node))
	record.AddAttrs(attributes...)
	_ = handler.Handle(ctx, record) // as in slog.Logger: there is nowhere left to tell
	if mark == logmark.Urgent {
		flush(handler)
		flush(otel.GetLoggerProvider())
	}
}

func explained(change messages.Change, attributes ...slog.Attr) []slog.Attr {
	if change.Reason != "" {
		attributes = append(attributes, slog.String("reason", string(change.Reason)))
	}
	if change.Message != "" {
		attributes = append(attributes, slog.String("detail", change.Message))
	}
	return attributes
}

func levelOf(change messages.Change) slog.Level {
	switch {
	case change.Status == messages.Up || planned(change):
		return slog.LevelInfo
	case change.Status == messages.Degraded:
		return slog.LevelWarn
	default:
		return slog.LevelError
	}
}

func urgentIf(urgent bool) logmark.Mark {
	if urgent {
		return logmark.Urgent
	}
	return logmark.Routine
}
