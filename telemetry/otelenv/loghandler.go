package otelenv

import (
	"context"
	"errors"
	"log/slog"

	"go.opentelemetry.io/contrib/bridges/otelslog"
	"go.opentelemetry.io/otel"
	sdklog "go.opentelemetry.io/otel/sdk/log"

	"github.com/nodehealth/nodehealth/telemetry/internal/logmark"
)

// LogHandler returns a handler that passes records to next, and exports them too. If logs are not exported, it returns
// next itself.
//
// The handler exports the records that next has enabled, and every record of the health runtime. So stored errors reach
// the collector without filling the console. The record of a stall or a fatal error is sent at once.
func (s *SDK) LogHandler(next slog.Handler) slog.Handler {
	if s.loggers == nil {
		return next
	}
	exported := otelslog.NewHandler("github.com/nodehealth/nodehealth", otelslog.WithLoggerProvider(s.loggers))
	return &logHandler{next: next, exported: exported, provider: s.loggers}
}

type logHandler struct {
	next, exported slog.Handler
	provider       *sdklog.LoggerProvider
}

func (h *logHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return logmark.Of(ctx) != logmark.Host || h.next.Enabled(ctx, level)
}

func (h *logHandler) Handle(ctx context.Context, record slog.Record) error {
	err := h.exported.Handle(ctx, record) // first, since it only queues and next may block
	if h.next.Enabled(ctx, record.Level) {
		err = errors.Join(err, h.next.Handle(ctx, record))
	}
	if logmark.Of(ctx) == logmark.Urgent {
		ctx, cancel := context.WithTimeout(ctx, exportTimeout)
		defer cancel()
		if err := h.provider.ForceFlush(ctx); err != nil {
			otel.Handle(err)
		}
	}
	return err
}

func (h *logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &logHandler{next: h.next.WithAttrs(attrs), exported: h.exported.WithAttrs(attrs), provider: h.provider}
}

func (h *logHandler) WithGroup(name string) slog.Handler {
	return &logHandler{next: h.next.WithGroup(name), exported: h.exported.WithGroup(name), provider: h.provider}
}
