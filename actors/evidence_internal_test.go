package actors

import (
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/kinds/topic"
	"github.com/nodehealth/nodehealth/internal/postmortem"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/messages"
)

// No host can wedge one of the runtime's actors, so this test holds its mutex.
func TestTheRuntimesOwnStallIsRecorded(t *testing.T) {
	dir, options := t.TempDir(), DefaultOptions()
	options.StallTimeout = 300 * time.Millisecond
	h, err := New("node-1", WithOptions(options), WithPostMortem(dir), WithLogger(slog.New(slog.DiscardHandler)))
	require.NoError(t, err)
	h.Start()
	h.SetState(messages.Running)

	cell := h.runtime.Cell(messages.PathLiveness)
	cell.Lock()
	assert.Eventually(t, func() bool {
		var report messages.Report
		h.evidence.Complete(&report)
		found := report.Evidence
		return len(found) > 0 && found[len(found)-1].Trigger == messages.ReasonStalled
	}, time.Minute, time.Millisecond)
	h.SetState(messages.Stopping)
	cell.Unlock()
	require.NoError(t, h.Close())

	story, err := postmortem.Read(dir, postmortem.Latest)
	require.NoError(t, err)
	assert.Equal(t, messages.EndedStalled, story.Ending)
	assert.Regexp(t, `^the health runtime.s own actor .* at cell.go:\d+, waiting on a mutex`, story.Cause)
}

// buggy is a kind of component with a bug in it.
type buggy struct {
	component.Component
	panics atomic.Int64
}

func (b *buggy) Advance(rules.Stamp) {
	if b.panics.Add(1) == 1 {
		panic("an index out of range")
	}
}

type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func TestAPanicOfTheRuntimesOwnIsLoggedWithItsStack(t *testing.T) {
	lines := make(logLines, 16)
	h, err := New("node-1", WithLogger(slog.New(slog.NewTextHandler(lines, &slog.HandlerOptions{Level: slog.LevelError}))))
	require.NoError(t, err)
	w := h.wire(topic.Kind, "payments", nil)
	added, err := enrol(w, func(base stall.Base, settings component.Settings) *buggy {
		return &buggy{Component: topic.New(base, settings)}
	})
	require.NoError(t, err)

	added.cell.Wake()
	assert.Regexp(t, `component=topics/payments error="panic: an index out of range" stack=.*\(\*buggy\)\.Advance`, <-lines)
	added.cell.Wake()
	assert.Eventually(t, func() bool { return added.inner.panics.Load() > 1 }, time.Minute, time.Millisecond, "its actor is restarted")
	require.NoError(t, h.Close())
}
