package actors

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/tree"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/telemetry"
)

// Ready reports whether the node can serve, as last published. It takes no lock and allocates nothing.
func (h *NodeHealth) Ready() bool { return h.tree.Ready(h.liveness.NodeFacts(h.runtime.Life())) }

// Live reports whether the node should be left running, as last published. It returns false after a fatal error, and
// while a stall holds whose restart is not put off. It takes no lock and allocates nothing.
func (h *NodeHealth) Live() bool { return h.liveness.Live(h.runtime.Life()) }

// StartedUp reports whether the node has ever been RUNNING.
func (h *NodeHealth) StartedUp() bool { return h.runtime.Life().Has(rules.StartedUp) }

// AppendReadyChecks appends the checks behind [NodeHealth.Ready]: node, ownership, stores and topics. The checks
// supervisors, conditions and routes follow if the node has a [Required] component of that kind.
func (h *NodeHealth) AppendReadyChecks(checks []messages.Check) []messages.Check {
	return h.tree.AppendChecks(checks, h.liveness.NodeFacts(h.runtime.Life()))
}

// AppendLiveChecks appends the checks behind [NodeHealth.Live]: fatal, and each kind of stall.
func (h *NodeHealth) AppendLiveChecks(checks []messages.Check) []messages.Check {
	return h.liveness.AppendChecks(checks, h.runtime.Life())
}

// Health asks every component, and returns the whole health tree. It calls no store and waits on none of the host's
// code. Concurrent callers may get the same report, so treat the report as read-only. Health fails only if ctx ends.
func (h *NodeHealth) Health(ctx context.Context) (*messages.Report, error) {
	return h.request(ctx, "health")
}

// RecentHealth is [NodeHealth.Health] for callers that poll. While no status has changed, it returns the
// same report for up to a tick.
func (h *NodeHealth) RecentHealth(ctx context.Context) (*messages.Report, error) {
	if !h.runtime.Tracing() {
		poll, _, err := h.tree.Recent(ctx)
		return poll.Report, err
	}
	start := h.runtime.Wall()
	poll, reused, err := h.tree.Recent(ctx)
	if !reused || trace.SpanContextFromContext(ctx).IsValid() {
		h.recordRequest(ctx, "health", start, poll)
	}
	return poll.Report, err
}

// Readiness asks every component, and says whether the node can serve, check by check.
func (h *NodeHealth) Readiness(ctx context.Context) (messages.Outcome, error) {
	report, err := h.request(ctx, "readiness")
	if err != nil {
		return messages.Outcome{}, err
	}
	return rules.Outcome(h.AppendReadyChecks(nil), report.Find), nil
}

// Liveness asks every component, and says whether the node should be left running, check by check.
func (h *NodeHealth) Liveness(ctx context.Context) (messages.Outcome, error) {
	report, err := h.request(ctx, "liveness")
	if err != nil {
		return messages.Outcome{}, err
	}
	return rules.Outcome(h.AppendLiveChecks(nil), func(string) *messages.Component { return report.Find(messages.PathLiveness) }), nil
}

func (h *NodeHealth) request(ctx context.Context, asked string) (*messages.Report, error) {
	start := h.runtime.Wall()
	poll, err := h.tree.Fresh(ctx)
	if h.runtime.Tracing() {
		h.recordRequest(ctx, asked, start, poll)
	}
	return poll.Report, err
}

func (h *NodeHealth) recordRequest(ctx context.Context, asked string, start time.Time, poll *tree.Poll) {
	request := telemetry.Request{
		Parent: trace.SpanContextFromContext(ctx), Question: asked, Start: start, End: h.runtime.Wall(), Report: poll.Report, Answered: poll.Answered,
	}
	h.runtime.Span(1+poll.Components, func(recorder *telemetry.Recorder) { recorder.Request(request) })
}
