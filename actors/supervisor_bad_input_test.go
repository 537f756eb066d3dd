package actors_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/messages"
)

type errorByFunction func() string

func (f errorByFunction) Error() string { return f() }

// retryError is a wrapper as hosts write them. Made to wrap itself, its Error overflows the stack, which
// no recover survives.
type retryError struct{ cause error }

func (e *retryError) Error() string { return "retry: " + e.cause.Error() }
func (e *retryError) Unwrap() error { return e.cause }

func errorThatWrapsItself(through func(error) error) error {
	err := &retryError{io.EOF}
	err.cause = through(err)
	return err
}

func TestSupervisorSurvivesBadErrors(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		const markup = "\x1b[2J<script>alert(1)</script>"
		for name, c := range map[string]struct {
			err  error
			text string
		}{
			"Error panics":       {errorByFunction(func() string { panic("boom") }), "panicked"},
			"a typed nil":        {(*fs.PathError)(nil), "panicked"},
			"it wraps itself":    {errorThatWrapsItself(func(err error) error { return err }), "wraps itself"},
			"it joins itself":    {errorThatWrapsItself(func(err error) error { return errors.Join(io.EOF, err, err) }), "wraps itself"},
			"100 MB":             {errors.New(strings.Repeat("x", 100<<20)), strings.Repeat("x", 4096)},
			"invalid UTF-8":      {errors.New("caf\xe9s"), "caf\uFFFDs"},
			"escapes and markup": {errors.New(markup), markup},
		} {
			t.Run(name, func(t *testing.T) {
				r := simulatedIngest(t)
				r.runTo(messages.PhaseConnect, c.err)
				r.TaskEnded(c.err)
				slog.New(r.LogHandler(nil)).Error("failed", "error", c.err)
				r.runTo(messages.PhaseConnect, actors.StreamError(c.err))
				_ = r.Run(t.Context(), func(context.Context, *actors.Run) error { panic(c.err) })

				stored := r.history().Errors
				require.Len(t, stored, 4)
				for _, entry := range stored[:3] {
					assert.Contains(t, entry.Message, c.text)
					assert.LessOrEqual(t, len(entry.Message), 4096)
				}
				require.Len(t, r.logs(), 1)
				assert.LessOrEqual(t, len(r.logs()[0].Attributes["error"]), 4096)
				r.expect(messages.SupervisorUnhealthy, messages.ReasonRunsFailing)

				for range 3 {
					r.runClean()
				}
				r.expect(messages.SupervisorRunning, "")
				assert.True(t, r.health.Ready() && r.health.Live())
			})
		}
	})
}

func TestSupervisorIsNotHeldUpByAnErrorMethodThatBlocks(t *testing.T) {
	r := realIngest(t)
	release := make(chan struct{})
	defer close(release)
	for range 50 {
		r.runTo(messages.PhaseConnect, actors.StreamError(errorByFunction(func() string { <-release; return "late" })))
	}
	assert.Equal(t, 50, r.expect(messages.SupervisorUnableToConnect, messages.ReasonRunsFailing).Errors)

	r.TaskEnded(io.EOF)
	assert.Eventually(t, func() bool { return r.history().Errors[50].Message == "EOF" },
		time.Minute, time.Millisecond, "other errors are still read")
}

func TestSupervisorNeverStoresAPassword(t *testing.T) {
	r := simulatedIngest(t)
	logger := slog.New(r.LogHandler(nil)).With("password", "hunter2")
	for _, text := range []string{
		"dial nats://ledger:hunter2@broker:4222: refused", "host=db password=hunter2 sslmode=off",
		"Authorization: Bearer hunter2", `{"password":"hunter2"}`,
	} {
		err := fmt.Errorf("connect: %w", errors.New(text))
		r.runTo(messages.PhaseConnect, err)
		r.TaskEnded(err)
		_ = r.Run(t.Context(), func(context.Context, *actors.Run) error { panic(text) })
		logger.Error(text, "error", err, slog.Group("db", "dsn", text, "token", "hunter2"))
	}
	logger.Error("dialling", "as", url.UserPassword("ledger", "hunter2"))
	history := r.history()
	report, err := r.health.Health(t.Context())
	require.NoError(t, err)
	everything, err := json.Marshal([]any{history, r.logs(), report, r.health.History()})
	require.NoError(t, err)
	assert.NotContains(t, string(everything), "hunter2")
	assert.Equal(t, "connect: dial nats://ledger:***@broker:4222: refused", history.Errors[0].Message)
	assert.Equal(t, "dial nats://ledger:***@broker:4222: refused", r.logs()[0].Message)
}
