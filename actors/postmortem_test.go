package actors_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/postmortem"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/messages"
)

// recorded is where a series of runs leave their traces.
type recorded struct {
	t                *testing.T
	dir, termination string
}

func newRecorded(t *testing.T) recorded {
	return recorded{t, t.TempDir(), filepath.Join(t.TempDir(), "termination-log")}
}

func (r recorded) run(options ...actors.Option) *actors.NodeHealth {
	return runningNode(r.t, append(options, actors.WithPostMortem(r.dir), actors.WithTerminationMessage(r.termination))...)
}

// end shuts a node down as SIGTERM would, and reads what it has left.
func (r recorded) end(h *actors.NodeHealth) *postmortem.Story {
	require.NoError(r.t, h.Drain(r.t.Context(), 0))
	h.SetState(messages.Stopped)
	require.NoError(r.t, h.Close())
	return must(postmortem.Read(r.dir, postmortem.Latest))
}

func (r recorded) message() string {
	content, _ := os.ReadFile(r.termination) // there is none until something is wrong
	return string(content)
}

func awaitPostMortem(t *testing.T, h *actors.NodeHealth, holds func(*messages.PostMortem) bool) (status *messages.PostMortem) {
	t.Helper()
	eventually(t, func() bool {
		status = must(h.Health(t.Context())).PostMortem
		return holds(status)
	}, "the post-mortem's status")
	return status
}

func TestARunThatIsDrainedWhileStalledEndedStalled(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		r := newRecorded(t)
		for restarts := 1; restarts <= 2; restarts++ {
			h, s := r.run(stallsQuickly), newSnag(t)
			must(h.AddCommands("accounts")).Begin() // stalls too, but only follows from the actor
			spawnAccounts(must(h.AddActors("accounts", actors.Critical())), actors.Labelled(), map[string]func(){"42": s.onLock})
			eventually(t, func() bool {
				report := must(h.Health(t.Context()))
				stalls := report.Find("liveness").Details.(*messages.LivenessDetails).Stalls
				return !report.Live && slices.Contains(stalls, messages.StallKernel) && slices.Contains(stalls, messages.StallActor)
			}, "both stalls")

			story := r.end(h)
			s.release()
			// On a busy machine the evidence is taken later than the timeout of 300ms, and never sooner.
			cause := `^accounts/42 has been in actors_test.deposit for ([3-9]\d\dms|[\d.]+s), at ` + lockLine + ", waiting on a mutex$"
			assert.Equal(t, messages.EndedStalled, story.Ending)
			assert.Regexp(t, cause, story.Cause)
			assert.Equal(t, restarts, story.Restarts)
			assert.Regexp(t, `^The actor "accounts/42" has been handling actors_test.deposit since 20\S+Z, at `+lockLine, story.Diagnosis.Summary)
			assert.Equal(t, "stalled: "+story.Diagnosis.String(), r.message())
			assert.Equal(t, h.History(), story.Changes)
			assert.False(t, story.Report.Live, "the report kept is the one that shows the stall")
		}

		h := r.run()
		status := awaitPostMortem(t, h, func(p *messages.PostMortem) bool { return p.Previous != nil })
		assert.True(t, status.Recording)
		assert.Equal(t, messages.EndedStalled, status.Previous.Ending)
		assert.Equal(t, 2, status.Previous.Restarts)
		story := r.end(h)
		assert.Equal(t, messages.EndedCleanly, story.Ending)
		assert.Equal(t, messages.ReasonNotRunning, story.Report.Reason)
		assert.Empty(t, r.message())
	})
}

func TestAStallThatHealedIsNotTheEnding(t *testing.T) {
	r := newRecorded(t)
	h := r.run(stallsQuickly)
	commands := must(h.AddCommands("accounts"))
	commands.Begin()
	eventually(t, func() bool { return strings.HasPrefix(r.message(), "stalled: No command") }, "the stall")
	commands.End()
	eventually(t, func() bool { return r.message() == "" }, "its end")
	story := r.end(h)
	assert.Equal(t, messages.EndedCleanly, story.Ending)
	assert.NotEmpty(t, story.Evidence)
}

func TestAFatalIsRecordedWithItsMaskedText(t *testing.T) {
	r := newRecorded(t)
	h := r.run()
	line := lineBelow(1)
	h.Fatal(messages.Origin{Part: "journal"}, errors.New("postgres://app:hunter2@db is corrupt\nfor good"))
	story := r.end(h)
	assert.Equal(t, messages.EndedFatal, story.Ending)
	assert.Regexp(t, `^a fatal error \(.+\) came in journal, at `+line+`: postgres://app:\*\*\*@db is corrupt\\nfor good$`, story.Cause)
	assert.Regexp(t, `^A fatal error \(.+\) came in journal, at `+line+`\. That was at `, story.Diagnosis.Summary)
	assert.Equal(t, "fatal: "+story.Diagnosis.String()+` The error: postgres://app:***@db is corrupt\nfor good`, r.message())
	assert.Len(t, story.Errors, 1)
}

func TestASupervisorsEarlierErrorsGiveWayToNewOnes(t *testing.T) {
	r := newRecorded(t)
	keepsThree := actors.Override(func(o *actors.Options) { o.ErrorsStored = 3 })
	texts := func(h *actors.NodeHealth) (list []string) {
		for _, history := range h.Errors() {
			for _, e := range history.Errors {
				list = append(list, fmt.Sprint(e.Message, " ", e.EarlierRun))
			}
		}
		return list
	}
	expect := func(h *actors.NodeHealth, want ...string) {
		eventually(t, func() bool { return assert.ObjectsAreEqual(want, texts(h)) }, fmt.Sprint(want))
	}
	fail := func(s *actors.Supervisor, text string) {
		require.Error(t, s.Run(t.Context(), func(context.Context, *actors.Run) error { return errors.New(text) }))
	}

	h := r.run()
	ingest := must(h.AddSupervisor("ingest", keepsThree))
	fail(ingest, "a")
	fail(ingest, "b")
	r.end(h)

	h = r.run()
	ingest = must(h.AddSupervisor("ingest", keepsThree))
	expect(h, "a true", "b true")
	assert.Equal(t, messages.Up, must(h.Health(t.Context())).Find("supervisors/ingest").Status)
	fail(ingest, "c")
	fail(ingest, "d")
	expect(h, "b true", "c false", "d false")
}

func TestAFolderThatCannotBeWrittenChangesNoVerdict(t *testing.T) {
	r := newRecorded(t)
	obstacle := filepath.Join(r.dir, "file")
	require.NoError(t, os.WriteFile(obstacle, nil, 0o600))
	r.dir = filepath.Join(obstacle, "postmortem")
	h := r.run()
	status := awaitPostMortem(t, h, func(p *messages.PostMortem) bool { return !p.Recording })
	assert.Contains(t, status.Problem, "recording has stopped")
	assert.Equal(t, messages.Up, must(h.Health(t.Context())).Status)

	require.NoError(t, os.Remove(obstacle))
	eventually(t, func() bool {
		history, _ := h.ErrorsOf("node")
		return len(history.Errors) == 1 && !history.Errors[0].Ongoing
	}, "the failure is cleared")
	assert.Equal(t, messages.EndedCleanly, r.end(h).Ending)
}
