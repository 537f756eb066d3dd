package postmortem

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/messages"
)

func TestTheOtherFilesTellTheEndingThatTheStatusLost(t *testing.T) {
	start := time.Now()
	changed := func(second time.Duration, path string, status messages.Status, reason messages.Reason) func(*Recorder) {
		return func(r *Recorder) {
			r.Change(messages.Change{At: start.Add(second * time.Second), Path: path, Verdict: messages.Verdict{Status: status, Reason: reason, Message: "a change"}})
		}
	}
	captured := func(trigger messages.Reason) func(*Recorder) {
		return func(r *Recorder) { r.Evidence(messages.Evidence{Trigger: trigger, Summary: "at a.go:1"}) }
	}
	fatalError := func(r *Recorder) { r.Error("liveness", messages.ErrorEntry{Operation: "fatal", Message: "boom"}) }
	stall, heal := changed(1, "liveness", messages.Down, messages.ReasonStalled), changed(5, "liveness", messages.Up, "")
	stopped := func(r *Recorder) {
		r.Report(&messages.Report{Components: messages.Components{{Name: "node", Kind: messages.KindNode, Details: &messages.NodeDetails{State: messages.Stopped}}}})
	}
	type steps []func(*Recorder)
	for name, c := range map[string]struct {
		steps  steps
		ending messages.Ending
		cause  string
	}{
		"fatal":                {steps{stall, captured(messages.ReasonFatal), fatalError}, messages.EndedFatal, "at a.go:1: boom"},
		"fatal, in the errors": {steps{fatalError}, messages.EndedFatal, "came: boom"},
		"fatal, in a change":   {steps{changed(1, "liveness", messages.Down, messages.ReasonFatal)}, messages.EndedFatal, "a change"},
		"stalled":              {steps{stall, captured(messages.ReasonStalled)}, messages.EndedStalled, "at a.go:1"},
		"stalled and drained":  {steps{stall, heal, changed(5, "node", messages.Down, messages.ReasonNotRunning)}, messages.EndedStalled, "a change"},
		"healed":               {steps{stall, captured(messages.ReasonStalled), heal}, messages.EndedKilled, "no warning"},
		"healed and stopped":   {steps{stall, heal, changed(9, "node", messages.Down, messages.ReasonNotRunning), stopped}, messages.EndedCleanly, ""},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			record(t, dir, true, func(r *Recorder) {
				for _, step := range c.steps {
					step(r)
				}
			})
			require.NoError(t, os.Truncate(filepath.Join(dir, runName(1), statusJournal.file), 0))
			story := mustRead(t, dir)
			assert.Equal(t, c.ending, story.Ending)
			assert.Contains(t, story.Cause, c.cause)
			assert.Equal(t, &story.PreviousRun, record(t, dir, true, func(*Recorder) {}).Status().Previous)
		})
	}
}

func TestOnlyTheRecordOfTroubleIsSynced(t *testing.T) {
	record(t, t.TempDir(), true, func(r *Recorder) {
		var synced []string
		r.disk.sync = func(path string) { synced = append(synced, filepath.Base(path)) }
		after := func(s Standing) []string {
			synced = nil
			r.Stand(s)
			r.Change(change(1))
			r.flush(false)
			return synced
		}
		assert.Empty(t, after(Standing{State: messages.Running}))
		assert.Subset(t, after(stalled), []string{statusJournal.file, evidenceJournal.file, headerFile, runName(1)})
		assert.Empty(t, after(stalled))
		assert.NotEmpty(t, after(Standing{State: messages.Running}), "or a healed stall would be the last word")
	})
}

func TestTheLastRunsCrashGoesThroughTheHostsRedactor(t *testing.T) {
	dir := t.TempDir()
	record(t, dir, false, func(*Recorder) {})
	require.NoError(t, os.WriteFile(filepath.Join(dir, runName(1), crashFile), []byte("panic: card 4111\n"), fileMode))
	next := record(t, dir, true, func(r *Recorder) { r.config.Scrub = strings.NewReplacer("4111", "CARD").Replace })
	assert.Equal(t, "panic: card CARD", next.Status().Previous.Cause)
}
