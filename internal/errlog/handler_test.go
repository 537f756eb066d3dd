package errlog

import (
	"bytes"
	"errors"
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/slogtest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func always() bool { return true }

func TestKeptRecordsPassSlogtest(t *testing.T) {
	var r *Records
	slogtest.Run(t, func(*testing.T) slog.Handler {
		r = newWorld().NewRecords()
		return r.Handler(slog.DiscardHandler, always)
	}, func(t *testing.T) map[string]any {
		require.Len(t, r.List(), 1)
		record := r.List()[0]
		nested := map[string]any{slog.LevelKey: record.Level, slog.MessageKey: record.Message}
		if !record.At.IsZero() {
			nested[slog.TimeKey] = record.At
		}
		for key, value := range record.Attributes {
			level, names := nested, strings.Split(key, ".")
			for _, name := range names[:len(names)-1] {
				if level[name] == nil {
					level[name] = map[string]any{}
				}
				level = level[name].(map[string]any)
			}
			level[names[len(names)-1]] = value
		}
		return nested
	})
}

func TestRecordsAreMaskedAndPassedOnUnchanged(t *testing.T) {
	r := newWorld().NewRecords()
	var out bytes.Buffer
	log := slog.New(r.Handler(slog.NewTextHandler(&out, nil), always))
	log.With("apiToken", "hunter2").WithGroup("db").Warn("dial pg://app:hunter2@db",
		"Password", 1234, slog.Group("credentials", "pin", "hunter2"), "err", errors.New("pwd=hunter2 refused"),
		"config", struct{ Password, User string }{"hunter2", "app"}, "body", []byte(`{"password":"hunter2"}`), "at", epoch)

	assert.Equal(t, "dial pg://app:***@db", r.List()[0].Message)
	assert.Equal(t, map[string]string{
		"apiToken": "***", "db.Password": "***", "db.credentials.pin": "***", "db.err": "pwd=*** refused",
		"db.config": "{Password:*** User:app}", "db.body": `{"password":"***"}`, "db.at": "2030-01-01T00:00:00Z",
	}, r.List()[0].Attributes)
	assert.Contains(t, out.String(), "apiToken=hunter2 db.Password=1234")
}

func TestLevels(t *testing.T) {
	for level, want := range map[slog.Level]struct{ kept, passed int }{slog.LevelDebug: {3, 3}, slog.LevelError: {2, 1}} {
		r := newWorld().NewRecords()
		var out bytes.Buffer
		log := slog.New(r.Handler(slog.NewTextHandler(&out, &slog.HandlerOptions{Level: level}), always))
		log.Debug("a")
		log.Info("b")
		log.Error("c")
		assert.Len(t, r.List(), want.kept)
		assert.Equal(t, want.passed, strings.Count(out.String(), "\n"))
	}
}

type endless struct{}

func (e endless) LogValue() slog.Value { return slog.GroupValue(slog.Any("again", e)) }

func TestBadAttributes(t *testing.T) {
	r := newWorld().NewRecords()
	slog.New(r.Handler(slog.DiscardHandler, always)).Info("\xff",
		"endless", endless{}, "nil", (*fs.PathError)(nil), "panics", errorFunc(func() string { panic("boom") }))
	got := r.List()[0]
	assert.Equal(t, "\uFFFD", got.Message)
	assert.Equal(t, "<nil>", got.Attributes["nil"])
	assert.Contains(t, got.Attributes["panics"], "boom")
}

type hydra struct{}

func (h hydra) LogValue() slog.Value {
	return slog.GroupValue(slices.Repeat([]slog.Attr{slog.Any("head", h)}, 10)...)
}

func TestAnAttributeThatMultipliesEnds(t *testing.T) {
	r := newWorld().NewRecords()
	slog.New(r.Handler(slog.DiscardHandler, always)).Info("x", "first", 1, "hydra", hydra{})
	assert.Equal(t, map[string]string{"first": "1"}, r.List()[0].Attributes)
}
