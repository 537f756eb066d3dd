package errlog

import (
	"context"
	"log/slog"
	"net/url"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/internal/errchain"
	"github.com/nodehealth/nodehealth/internal/hostvalue"
	"github.com/nodehealth/nodehealth/internal/text"
)

// These end a LogValuer that contains itself, once or many times over.
const (
	maxGroupDepth = 16
	maxGroups     = 1024
)

// Handler returns a handler that passes each record on to next, unchanged. While keeping reports true, it also keeps a
// scrubbed copy of each record at Info and above, and of the lower levels that next enables.
func (r *Records) Handler(next slog.Handler, keeping func() bool) slog.Handler {
	return handler{records: r, next: next, keeping: keeping, draft: draft{budget: r.budget}}
}

type handler struct {
	records *Records
	next    slog.Handler
	keeping func() bool
	draft   draft // the attributes of WithAttrs
	group   group
}

// group is where in the nesting of groups an attribute stands.
type group struct {
	prefix string
	depth  int
	secret bool
}

func (g group) enter(name string) group {
	if name != "" {
		g.prefix, g.secret = g.prefix+name+".", g.secret || text.SecretKey(name)
	}
	return g
}

func (h handler) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelInfo || h.next.Enabled(ctx, level)
}

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	if h.keeping() { // first, since next may block
		record.Attrs(func(a slog.Attr) bool {
			h.draft = h.group.flatten(h.draft, a)
			return true
		})
		h.records.add(record.Time, record.Level, record.Message, h.draft)
	}
	if !h.next.Enabled(ctx, record.Level) {
		return nil
	}
	return h.next.Handle(ctx, record)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, a := range attrs {
		h.draft = h.group.flatten(h.draft, a)
	}
	h.next = h.next.WithAttrs(attrs)
	return h
}

func (h handler) WithGroup(name string) slog.Handler {
	h.group, h.next = h.group.enter(name), h.next.WithGroup(name)
	return h
}

func (g group) flatten(d draft, a slog.Attr) draft {
	if d.full() || g.depth > maxGroupDepth || d.groups > maxGroups {
		return d
	}
	value := a.Value.Resolve()
	switch {
	case value.Kind() == slog.KindGroup:
		inner := g.enter(a.Key)
		inner.depth++
		d.groups++
		for _, member := range value.Group() {
			d = inner.flatten(d, member)
		}
		return d
	case a.Key == "" && value.Any() == nil:
		return d
	case g.secret || text.SecretKey(a.Key):
		return d.with(g.prefix+a.Key, text.Masked)
	default:
		return d.with(g.prefix+a.Key, format(value))
	}
}

func format(value slog.Value) string {
	switch value.Kind() {
	case slog.KindTime:
		return value.Time().UTC().Format(time.RFC3339Nano)
	case slog.KindAny:
		return formatAny(value.Any())
	default:
		return value.String()
	}
}

// formatAny must not do more to a value than the host's own handler, which may take only its exported fields, or
// drop the record.
func formatAny(value any) (formatted string) {
	defer func() {
		if failure := recover(); failure != nil {
			formatted = hostvalue.Describe(value)
			if formatted != "<nil>" {
				formatted += " panicked: " + hostvalue.Describe(failure)
			}
		}
	}()
	switch known := value.(type) {
	case *url.Userinfo: // outside a URL, the mask would not recognise it
		if _, hasPassword := known.Password(); hasPassword {
			return known.Username()
		}
		return text.Masked
	case url.URL:
		return known.String()
	case error:
		return errchain.Text(known)
	case *actor.PID: // its String is protobuf's, which walks by reflection
		return known.GetAddress() + "/" + known.GetId()
	}
	return hostvalue.DescribeLent(value)
}
