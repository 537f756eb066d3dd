package postmortem

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

var stalled = Standing{State: messages.Running, Trouble: messages.EndedStalled, Cause: "it stuck"}

func newRecorder(dir string) *Recorder {
	return NewRecorder(Config{
		Dir: dir, Node: "node-1", Now: time.Now, Scrub: mask,
		Outcome: func(error) {}, Recalled: func(rules.Memory) {}, WantReport: func() {},
	})
}

// record writes one whole run, on the caller's goroutine. One that is not closed looks as it would after a kill.
func record(t testing.TB, dir string, closed bool, fill func(*Recorder)) *Recorder {
	t.Helper()
	r := newRecorder(dir)
	fill(r)
	r.flush(closed)
	require.Empty(t, r.Status().Problem)
	if !closed {
		require.NoError(t, r.disk.lock.Close())
	}
	return r
}

func standing(s Standing) func(*Recorder) { return func(r *Recorder) { r.Stand(s) } }

func change(n int) messages.Change {
	return messages.Change{Path: strconv.Itoa(n), Verdict: messages.Verdict{Status: messages.Down, Message: strings.Repeat("x", 200)}}
}

func mustRead(t testing.TB, dir string) *Story {
	t.Helper()
	story, err := Read(dir, Latest)
	require.NoError(t, err)
	return story
}

func folderSize(t testing.TB, dir string) (size int64) {
	t.Helper()
	require.NoError(t, filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return err
	}))
	return size
}

func TestEndings(t *testing.T) {
	const crash = "panic: postgres://u:hunter2@db is gone\n\ngoroutine 7 [running]:\nmain.(*T).run(0x1, {0x2, 0x3})\n\t/src/a b/t.go:12 +0x1d\n"
	for name, c := range map[string]struct {
		standing Standing
		closed   bool
		crash    string
		ending   messages.Ending
		cause    string
	}{
		"closed":                {Standing{State: messages.Running}, true, "", messages.EndedCleanly, "^$"},
		"stopped, never closed": {Standing{State: messages.Stopped}, false, "", messages.EndedCleanly, "^$"},
		"killed":                {Standing{State: messages.Running}, false, "", messages.EndedKilled, "no warning"},
		"killed in a drain":     {Standing{State: messages.Stopping}, false, "", messages.EndedKilled, "stopping"},
		"stalled and killed":    {stalled, false, "", messages.EndedStalled, "it stuck"},
		"stalled and closed":    {stalled, true, "", messages.EndedStalled, "it stuck"},
		"stalled and aborted":   {stalled, false, "SIGABRT: abort\n", messages.EndedStalled, "it stuck"},
		"closed by a panic":     {Standing{State: messages.Running}, true, crash, messages.EndedCrashed, `^panic: postgres://u:[^h]+@db is gone, at t.go:12$`},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			record(t, dir, c.closed, standing(c.standing))
			require.NoError(t, os.WriteFile(filepath.Join(dir, runName(1), crashFile), []byte(c.crash), fileMode))
			story := mustRead(t, dir)
			assert.Equal(t, c.ending, story.Ending)
			assert.Regexp(t, c.cause, story.Cause)
			assert.Equal(t, &story.PreviousRun, record(t, dir, true, func(*Recorder) {}).Status().Previous)
		})
	}
}

func TestRestartsAreCountedPastTheRunsThatAreKept(t *testing.T) {
	dir := t.TempDir()
	foreign := filepath.Join(dir, runName(1), "notes.txt")
	require.NoError(t, os.Mkdir(filepath.Dir(foreign), folderMode))
	require.NoError(t, os.WriteFile(foreign, []byte("mine"), fileMode))
	for range 12 {
		record(t, dir, false, standing(stalled))
	}
	story := mustRead(t, dir)
	assert.Equal(t, 12, story.Restarts)
	assert.Len(t, story.Others, keptRuns)
	assert.FileExists(t, foreign)

	record(t, dir, true, func(*Recorder) {})
	assert.Zero(t, mustRead(t, dir).Restarts)
	record(t, dir, false, func(*Recorder) {})
	assert.Equal(t, 1, mustRead(t, dir).Restarts)
}

func TestWhatIsASecondOldIsOnDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		r := newRecorder(dir)
		r.Start()
		defer r.Stop()
		for n := range 20 {
			r.Change(change(n))
			before := time.Now()
			time.Sleep(999 * time.Millisecond)
			synctest.Wait()
			folder := runFolder{1, filepath.Join(dir, runName(1))}
			run, err := readEnding(folder, header{}, mask)
			require.NoError(t, err)
			require.NoError(t, run.readRecords(folder))
			assert.Len(t, run.Changes, n+1)
			assert.False(t, run.LastSeen.Before(before))
		}
	})
}

func TestATornTailCostsOnlyItself(t *testing.T) {
	dir := t.TempDir()
	record(t, dir, false, func(r *Recorder) {
		r.Stand(stalled)
		r.Change(change(0))
		r.Change(change(1))
	})
	path := filepath.Join(dir, runName(1), changesJournal.file)
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	for size := len(whole) - 2; size > len(whole)/2; size-- {
		require.NoError(t, os.Truncate(path, int64(size)))
		story := mustRead(t, dir)
		require.Equal(t, []messages.Change{change(0)}, story.Changes)
		require.Equal(t, 1, story.Damaged)
		require.Equal(t, messages.EndedStalled, story.Ending)
	}
}

func TestAFloodStaysWithinTheCapAndPushesNoOtherKindOut(t *testing.T) {
	dir := t.TempDir()
	long := strings.Repeat("e", 4096)
	huge := &messages.Report{Causes: []string{"stores/bad"}, Components: messages.Components{{Name: "stores"}}}
	for n := range 3000 {
		huge.Components[0].Components = append(huge.Components[0].Components, messages.Component{Name: fmt.Sprint(n, long[:200]), Verdict: messages.Verdict{Status: messages.Up}})
	}
	huge.Components[0].Components[7] = messages.Component{Name: "bad", Verdict: messages.Verdict{Status: messages.Down}}

	const rounds, each = 6, 1500
	record(t, dir, true, func(r *Recorder) {
		r.Error("supervisors/quiet", messages.ErrorEntry{Message: "once"})
		r.Evidence(messages.Evidence{Trigger: messages.ReasonFatal, Summary: "grave"})
		for round := range rounds {
			for n := range each {
				r.Change(change(round*each + n))
				r.Error("supervisors/noisy", messages.ErrorEntry{Message: long[:1000]})
			}
			r.Evidence(messages.Evidence{Trigger: messages.ReasonSuspected, Summary: strings.Repeat(long, 50)})
			r.Report(huge)
			r.flush(false)
			for _, kind := range []journalKind{changesJournal, errorsJournal, evidenceJournal, reportJournal} {
				require.LessOrEqual(t, folderSize(t, filepath.Join(dir, runName(1), kind.file)), int64(kind.limit))
			}
		}
	})
	story := mustRead(t, dir)
	assert.Equal(t, change(rounds*each-1), story.Changes[len(story.Changes)-1])
	assert.Greater(t, len(story.Changes), 1000)
	assert.Equal(t, "once", story.Errors[0].Message)
	assert.Equal(t, "grave", story.Evidence[0].Summary)
	assert.NotNil(t, story.Report.Find("stores/bad"))
	assert.Positive(t, story.Lost)
}

func TestCrashOutputIsCutByTheNextRun(t *testing.T) {
	dir := t.TempDir()
	record(t, dir, false, func(*Recorder) {})
	crash := filepath.Join(dir, runName(1), crashFile)
	require.NoError(t, os.Truncate(crash, 4*maxCrash))
	record(t, dir, true, func(*Recorder) {})
	assert.EqualValues(t, maxCrash, folderSize(t, crash))
}

func TestTwoRecordersShareAFolder(t *testing.T) {
	dir := t.TempDir()
	long := newRecorder(dir)
	long.Change(change(0))
	long.flush(false)
	_, err := Read(dir, Latest)
	require.ErrorContains(t, err, "node-1 is still running")

	assert.Nil(t, record(t, dir, true, func(*Recorder) {}).Status().Previous, "a run that goes on is not the previous one")
	for range 2 * keptRuns {
		record(t, dir, false, standing(stalled))
	}
	assert.Equal(t, []Process{{1, "node-1", os.Getpid()}}, mustRead(t, dir).Running)

	long.Change(change(1))
	long.flush(true)
	story, err := Read(dir, 1)
	require.NoError(t, err)
	assert.Equal(t, []messages.Change{change(0), change(1)}, story.Changes)
}

func TestStartAfterStopGoesOnWithTheSameRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		r := newRecorder(dir)
		for n := range 2 {
			r.Start()
			r.Change(change(n))
			synctest.Wait()
			assert.True(t, r.Status().Recording)
			_, err := Read(dir, Latest)
			require.ErrorContains(t, err, "still running")
			require.True(t, r.Stop())
			assert.False(t, r.Status().Recording)
		}
		story := mustRead(t, dir)
		assert.Equal(t, messages.EndedCleanly, story.Ending)
		assert.Len(t, story.Changes, 2)
		assert.Empty(t, story.Others)
	})
}

func TestRecordingResumesWithNothingLost(t *testing.T) {
	obstacle := filepath.Join(t.TempDir(), "data")
	require.NoError(t, os.WriteFile(obstacle, nil, fileMode))
	dir := filepath.Join(obstacle, Subfolder)
	var failed []bool
	r := newRecorder(dir)
	r.config.Outcome = func(err error) { failed = append(failed, err != nil) }
	for n := range 3 {
		r.Change(change(n))
		r.flush(false)
	}
	assert.Contains(t, r.Status().Problem, "recording has stopped")
	assert.Equal(t, []bool{true}, failed)

	require.NoError(t, os.Remove(obstacle))
	r.flush(true)
	assert.Empty(t, r.Status().Problem)
	assert.Equal(t, []bool{true, false}, failed)
	assert.Equal(t, []messages.Change{change(0), change(1), change(2)}, mustRead(t, obstacle).Changes)
}

func TestSupervisorsErrorsOutliveSeveralRuns(t *testing.T) {
	dir := t.TempDir()
	record(t, dir, false, func(r *Recorder) {
		r.Error("supervisors/ingest", messages.ErrorEntry{Message: "refused", Ongoing: true})
		r.Error("stores/events", messages.ErrorEntry{Message: "gone"})
	})
	record(t, dir, false, func(*Recorder) {})
	r := record(t, dir, true, func(*Recorder) {})
	assert.Equal(t, []messages.ErrorEntry{{Message: "refused", EarlierRun: true}}, r.EarlierErrors("supervisors/ingest"))
	assert.Empty(t, r.EarlierErrors("stores/events"))
}

func TestANewerRunDoesNotStopRecording(t *testing.T) {
	dir := t.TempDir()
	record(t, dir, false, standing(stalled))
	require.NoError(t, os.Mkdir(filepath.Join(dir, runName(2)), folderMode))
	require.NoError(t, os.WriteFile(filepath.Join(dir, runName(2), headerFile), []byte(`{"format":"nodehealth-postmortem","version":2,"pid":"x"}`), fileMode))
	assert.Nil(t, record(t, dir, true, func(*Recorder) {}).Status().Previous)
	assert.Equal(t, 3, mustRead(t, dir).Number)
}

func TestTerminationMessageFollowsTheStanding(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "termination-log")
		require.NoError(t, os.WriteFile(path, []byte("from an earlier run"), fileMode))
		message := NewTerminationMessage(path, func(err error) { t.Error(err) })
		message.Start()
		defer message.Stop()
		after := func(s Standing) string {
			message.Stand(s)
			synctest.Wait()
			content, err := os.ReadFile(path)
			require.NoError(t, err)
			return string(content)
		}
		assert.Empty(t, after(Standing{State: messages.Running}))
		assert.Len(t, after(Standing{Trouble: messages.EndedFatal, Cause: strings.Repeat("x", 5000)}), maxTerminationMessage)
		assert.Equal(t, "stalled: it stuck", after(stalled))
		assert.Empty(t, after(Standing{State: messages.Running}))
	})
}
