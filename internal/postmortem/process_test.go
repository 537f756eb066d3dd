//go:build unix

package postmortem

import (
	"bufio"
	"cmp"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/messages"
)

// children are what the test binary does when it is started again with a child's name and a folder.
var children = map[string]func(*Recorder){
	"flood": func(r *Recorder) {
		fmt.Println("starting")
		for n := 0; ; { // always in a write or a compaction, which is where a kill would do harm
			for range 500 {
				r.Change(change(n))
				r.Error("supervisors/ingest", messages.ErrorEntry{Message: strconv.Itoa(n)})
				n++
			}
			r.Report(&messages.Report{Node: strconv.Itoa(n)})
			r.flush(false)
		}
	},
	"panic": func(r *Recorder) {
		r.flush(false)
		defer r.flush(true)
		panic("out of luck with password=hunter2")
	},
	"panic after close": func(r *Recorder) {
		r.Start()
		r.Stop()
		panic("no longer the runtime's business")
	},
	"overflow": func(r *Recorder) {
		r.flush(false)
		debug.SetMaxStack(1 << 20)
		fmt.Println(overflow(1))
	},
	"full": func(r *Recorder) {
		var unlimited syscall.Rlimit
		_ = syscall.Getrlimit(syscall.RLIMIT_FSIZE, &unlimited)
		_ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1000, Max: unlimited.Max})
		for n := range 10 {
			r.Change(change(n))
			r.flush(false)
		}
		fmt.Println(r.Status().Problem)
		_ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &unlimited)
		r.flush(true)
	},
}

func overflow(n int) int {
	if n == 0 {
		return 0
	}
	return overflow(n+1) + 1
}

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && children[os.Args[1]] != nil {
		children[os.Args[1]](newRecorder(os.Args[2]))
		return
	}
	m.Run()
}

func TestCrashOutput(t *testing.T) {
	for child, cause := range map[string]string{
		"panic":    `^panic: out of luck with password=\*\*\*, at process_test.go:\d+$`,
		"overflow": `^the Go runtime ended the process, at process_test.go:\d+$`,
	} {
		t.Run(child, func(t *testing.T) {
			dir := t.TempDir()
			require.Error(t, testkit.Start(t, exec.Command(os.Args[0], child, dir)).Wait())
			story := mustRead(t, dir)
			assert.Equal(t, messages.EndedCrashed, story.Ending)
			assert.Regexp(t, cause, story.Cause, story.Crash.Output)
			assert.NotContains(t, story.Crash.Output, "hunter2")
		})
	}
}

func TestCloseLetsGoOfTheCrashOutput(t *testing.T) {
	dir := t.TempDir()
	child := testkit.Start(t, exec.Command(os.Args[0], "panic after close", dir))
	require.Error(t, child.Wait())
	assert.Contains(t, child.Output(), "no longer the runtime's business")
	assert.Equal(t, messages.EndedCleanly, mustRead(t, dir).Ending)
}

func TestAWriteThatOnlyPartlyFitsSpoilsNothing(t *testing.T) {
	dir := t.TempDir()
	child := testkit.Start(t, exec.Command(os.Args[0], "full", dir))
	require.NoError(t, child.Wait())
	assert.Regexp(t, "recording has stopped: .*file too large", child.Output())
	story := mustRead(t, dir)
	assert.Len(t, story.Changes, 10)
	assert.Zero(t, story.Damaged)
}

// NODEHEALTH_KILLS sets how many. Two processes record at once, and a third of the kills fall into their set-up.
func TestKillsAtRandomMoments(t *testing.T) {
	kills, err := strconv.Atoi(cmp.Or(os.Getenv("NODEHEALTH_KILLS"), "6"))
	require.NoError(t, err, "NODEHEALTH_KILLS")
	dir := t.TempDir()
	record(t, dir, true, func(*Recorder) {})
	torn := 0
	for range kills {
		var pair [2]*testkit.Process
		for i := range pair {
			pair[i] = startFlood(t, dir)
		}
		wait := rand.N([]time.Duration{5 * time.Millisecond, 100 * time.Millisecond, 400 * time.Millisecond}[rand.N(3)])
		time.Sleep(wait)
		pair[1].Kill()
		pair[0].Kill()

		story := mustRead(t, dir)
		require.Empty(t, story.Running)
		require.LessOrEqual(t, len(story.Others), keptRuns+1)
		require.LessOrEqual(t, story.Damaged, 1, "killed after %v", wait)
		torn += story.Damaged
		if story.Number > 1 {
			require.Equal(t, messages.EndedKilled, story.Ending)
		}
		for i := 1; i < len(story.Changes); i++ {
			n, _ := strconv.Atoi(story.Changes[i-1].Path)
			require.Equal(t, strconv.Itoa(n+1), story.Changes[i].Path, "a gap or a repeat, when killed after %v", wait)
		}
	}
	t.Logf("%d kills of two processes, %d torn tails, %d bytes left", kills, torn, folderSize(t, dir))
}

func startFlood(t *testing.T, dir string) *testkit.Process {
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	cmd := exec.Command(os.Args[0], "flood", dir)
	cmd.Stdout = writer
	child := testkit.Start(t, cmd)
	require.NoError(t, writer.Close())
	_, err = bufio.NewReader(reader).ReadString('\n')
	require.NoError(t, err)
	return child
}

func TestFilesArePrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	record(t, dir, true, func(r *Recorder) { r.Change(change(0)) })
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		assert.Zero(t, info.Mode().Perm()&0o077, path)
		return err
	}))
}

func TestAFolderThatIsClearedOutGetsANewRun(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	r := newRecorder(dir)
	r.flush(false)
	require.NoError(t, os.RemoveAll(dir))
	r.Change(change(0))
	r.flush(false)
	r.flush(true)
	assert.Len(t, mustRead(t, dir).Changes, 1)
}
