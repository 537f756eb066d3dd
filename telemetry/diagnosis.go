package telemetry

import (
	"log/slog"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/telemetry/internal/logmark"
)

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

// Diagnosis puts a new diagnosis on the spans of the open incidents, and of the incidents that a stall or a fatal error
// is about to open. cause is the change that led to the diagnosis.
func (r *Recorder) Diagnosis(cause messages.Change, diagnosis messages.Diagnosis) {
	told := diagnosed{diagnosis, gravityOf(cause)}
	r.incidents.ending = diagnosed{}
	if !cause.Live {
		r.incidents.ending = told
	}
	for path, in := range r.incidents.open {
		// An incident keeps the diagnosis of its worst moment, and not that of its recovery.
		if told.gravity > in.diagnosed.gravity || told.gravity == in.diagnosed.gravity && path == cause.Path {
			in.diagnosed = told
		}
	}
}

// diagnosed is a diagnosis, and how bad the node's state was then. The zero value is none.
type diagnosed struct {
	messages.Diagnosis
	gravity int
}

func gravityOf(cause messages.Change) int {
	switch {
	case !cause.Live:
		return 4
	case !cause.Ready:
		return 3
	case cause.Status == messages.Down:
		return 2
	default:
		return 1
	}
}
