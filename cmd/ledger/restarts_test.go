package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/ledger"
	"github.com/nodehealth/nodehealth/messages"
)

func awaitOutput(t *testing.T, process *testkit.Process, text string, times int) {
	t.Helper()
	require.Eventually(t, func() bool { return strings.Count(process.Output(), text) == times }, patience, pollGap, text)
}

func TestADeadlockThatComesBackIsNotRestartedAtOnce(t *testing.T) {
	t.Parallel()
	const options = "sampleInterval: 250ms\nstallTimeout: 2s\n"
	terminationLog := filepath.Join(t.TempDir(), "termination-log")
	l := ledger.Start(t, ledger.Config{Options: options + "trialAfter: 1h", Args: []string{"--termination-log", terminationLog}})
	for restarts, end := range []func(*testkit.Process){(*testkit.Process).Kill, (*testkit.Process).Terminate, nil} {
		l.AwaitStatus("/readyz", http.StatusOK)
		l.SetFault("actor-deadlock")
		if restarts > 0 {
			liveness := details[*messages.LivenessDetails](l.AwaitReason("liveness", messages.ReasonPutOff), "liveness")
			require.Equal(t, messages.ByMemory, liveness.PutOff.By)
			assert.Equal(t, restarts, liveness.Remembered[0].Restarts)
			assert.Contains(t, liveness.Remembered[0].Place, "account.go:")
			assert.Contains(t, l.Must(http.MethodGet, "/livez?verbose"), "[+]actor ok")
			assert.NotContains(t, l.Output(), "node is not live")
			cause, _ := os.ReadFile(terminationLog) // which may not exist
			assert.Empty(t, string(cause))
		}
		if end == nil {
			return
		}
		l.Reload(options + "trialAfter: 2s")
		require.Eventually(t, func() bool { // as a kubelet would take a while
			status, _ := os.ReadFile(filepath.Join(l.Data, "postmortem", fmt.Sprintf("run-%06d", restarts+1), "status.jsonl"))
			return strings.Contains(string(status), "stalled")
		}, patience, pollGap)
		awaitStall(t, l, messages.StallActor)
		end(l.Process)
		<-l.Done()
		assert.NotContains(t, l.Output(), "live again")
		require.NoError(t, os.WriteFile(l.OptionsFile, []byte(options+"trialAfter: 1h"), 0o600))
		l.Restart()
	}
}

func TestSIGHUPRereadsTheOptions(t *testing.T) {
	t.Parallel()
	l := ledger.Start(t, ledger.Config{Options: "maxInFlight: 7\nstallTimeout: 1m"})
	inForce := func() (maxInFlight int, stallTimeout messages.Seconds) {
		report := l.Report()
		return details[*messages.ExecutorDetails](report, "executor").MaxInFlight, details[*messages.LivenessDetails](report, "liveness").StallTimeout
	}
	for n, bad := range []string{"maxInFlight: 9\nstallTimeout: 1ms", "maxInFlight: 9\nstalTimeout: 2m", "maxInFlight: [9"} {
		l.Reload(bad)
		awaitOutput(t, l.Process, "the options are refused, and the old ones stay", n+1)
	}
	assert.Contains(t, l.Output(), "options.yaml:2: option stallTimeout is 1ms")
	maxInFlight, _ := inForce()
	assert.Equal(t, 7, maxInFlight)

	l.Reload("maxInFlight: 9\nobserveOnly: true")
	awaitOutput(t, l.Process, "stallTimeout 1m0s -> 3m0s, observeOnly false -> true, maxInFlight 7 -> 9", 1)
	require.Eventually(t, func() bool {
		maxInFlight, stallTimeout := inForce()
		return maxInFlight == 9 && stallTimeout == 180
	}, patience, pollGap)
}
