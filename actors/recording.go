package actors

import (
	"context"

	"github.com/nodehealth/nodehealth/internal/hostcall"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/telemetry"
)

const (
	changeBacklog = 4096
	spanBacklog   = 1 << 16 // counted in spans, or in the components of a report that one keeps alive
	errorBacklog  = 1024
)

// recording hands logs and telemetry to the recorder. That runs the host's handlers and processors, so
// each of the two has an outlet: a blocked stdout must not restart the node, nor stop its metrics.
type recording struct {
	health      *NodeHealth
	recorder    *telemetry.Recorder
	logs, spans *hostcall.Outlet[func()]
	observing   bool // the spans outlet's own
}

func (r *recording) init(h *NodeHealth, chosen settings) {
	r.health = h
	r.recorder = telemetry.NewRecorder(telemetry.Config{
		Node: h.id, Logger: chosen.logger, TracerProvider: chosen.tracers, MeterProvider: chosen.meters,
		Verdicts: func() (ready, live bool) { return h.Ready(), h.Live() },
		Report: func(ctx context.Context) (*messages.Report, error) {
			answer, _, err := h.recentRound(ctx)
			return answer.report, err
		},
	})
	deliver := func(record func(), _ int) { record() }
	r.logs = hostcall.NewOutlet(h.callbacks, hostcall.Name{Role: "the log handler"}, changeBacklog, errorBacklog, deliver)
	r.spans = hostcall.NewOutlet(h.callbacks, hostcall.Name{Role: "a telemetry provider"}, changeBacklog, spanBacklog, deliver)
}

// follow starts or stops the recorder, to match the runtime.
func (r *recording) follow() {
	r.spans.PushUrgent(func() {
		running := r.health.Running()
		if running == r.observing {
			return
		}
		if r.observing = running; running {
			r.recorder.Start()
		} else {
			r.recorder.Stop()
		}
	})
}

func (r *recording) change(change messages.Change) {
	r.logs.PushUrgent(func() { r.recorder.LogChange(change) })
	if r.recorder.Active() {
		r.spans.PushUrgent(func() { r.recorder.Change(change) })
	}
}

func (r *recording) storedError(path string, entry messages.ErrorEntry) {
	r.health.inquest.storedError(path, entry)
	r.logs.PushRoutine(func() { r.recorder.LogError(path, entry) }, 1)
}

// span queues a record of about so many spans. Callers first check that the recorder is active.
func (r *recording) span(spans int, record func(*telemetry.Recorder)) {
	r.spans.PushRoutine(func() { record(r.recorder) }, spans)
}
