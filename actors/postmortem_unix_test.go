//go:build unix

package actors_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/messages"
)

func TestAHungDiskBlocksNothing(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		r := newRecorded(t)
		// Opening a named pipe that has no writer hangs, as a file on a dead mount does.
		pipe := filepath.Join(r.dir, "run-000001", "run.json")
		require.NoError(t, os.Mkdir(filepath.Dir(pipe), 0o700))
		require.NoError(t, syscall.Mkfifo(pipe, 0o600))

		h := r.run()
		status := awaitPostMortem(t, h, func(p *messages.PostMortem) bool { return !p.Recording })
		assert.Contains(t, status.Problem, "does not answer")
		assert.Equal(t, messages.Up, must(h.Health(t.Context())).Status)
		h.Fatal(messages.Origin{}, errRefused)
		eventually(t, func() bool { return strings.HasPrefix(r.message(), "fatal: ") }, "the termination message is on another disk")
		require.ErrorContains(t, h.Close(), "the disk of the post-mortem folder does not answer")

		writer := must(os.OpenFile(pipe, os.O_WRONLY, 0))
		require.NoError(t, os.Remove(pipe))
		require.NoError(t, writer.Close())
		eventually(t, func() bool { return h.Close() == nil }, "the disk answers")
		assert.Equal(t, messages.EndedFatal, r.end(h).Ending, "nothing was lost meanwhile")
	})
}
