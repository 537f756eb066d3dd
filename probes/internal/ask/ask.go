// Package ask gets a report for HTTP, gRPC and systemd. All three give up in the same way if the runtime is stuck.
package ask

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
)

// Timeout is longer than the aggregator waits for a component. So a request times out only if the aggregator itself is stuck.
const Timeout = 3 * time.Second

// ErrNoAnswer says that no report came in time. Its text is safe to show to anyone.
var ErrNoAnswer = errors.New("the health runtime's aggregator did not answer within " + Timeout.String())

// Report returns a recent report, or [ErrNoAnswer].
func Report(ctx context.Context, health *actors.NodeHealth) (*messages.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	report, err := health.RecentHealth(ctx)
	if err != nil {
		return nil, ErrNoAnswer
	}
	return report, nil
}

// InCallersTrace returns a context in the caller's trace. A span that the host's middleware has put in ctx comes first.
// Without one, the trace is read from the W3C headers.
func InCallersTrace(ctx context.Context, headers propagation.TextMapCarrier) context.Context {
	if trace.SpanContextFromContext(ctx).IsValid() {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, headers)
}
