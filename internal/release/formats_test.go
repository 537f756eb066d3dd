//go:build unix

package release

import (
	"archive/zip"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/optionsfile"
	"github.com/nodehealth/nodehealth/internal/postmortem"
	"github.com/nodehealth/nodehealth/internal/testkit/ledger"
	"github.com/nodehealth/nodehealth/messages"
)

func TestTheOptionsFileOpens(t *testing.T) {
	const s = time.Second
	want := actors.DefaultOptions() // for those that came later
	want.SampleInterval, want.StoreDownAfter, want.FailureWindow, want.HandoverGrace = 2*s, 7*s, 30*s, 45*s
	want.StallTimeout, want.ReconcileTimeout, want.TopicsRequired = 90*s, 20*s, false
	want.MaxInFlight, want.ExecutorSaturation = 512, 0.75
	want.LagDegradedAt, want.ParkedDegradedAt, want.SubscriptionStuckAfter = 5000, 50, 40*s
	want.UnhealthyAfter, want.HealthyAfter, want.TaskUnhealthyAfter, want.TaskHealthyAfter = 4, 2, 5, 6
	want.UnhealthyFor, want.RunTimeout, want.ErrorsStored = 10*s, 60*s, 20

	got, err := optionsfile.Load("testdata/v1/options.yaml", actors.DefaultOptions())
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

// The scenarios of testdata are opened by a test of their parser, which only the simulator can import.

func TestThePostMortemsOpen(t *testing.T) {
	for i, want := range []struct {
		ending messages.Ending
		cause  string
	}{
		{messages.EndedCleanly, ""},
		{messages.EndedFatal, "panic: the fault loop-panic is set"},
		{messages.EndedStalled, "at account.go:39, waiting on a mutex"},
	} {
		story, err := postmortem.Read("testdata/v1", i+1)
		require.NoError(t, err)
		assert.Equal(t, want.ending, story.Ending)
		assert.Contains(t, story.Cause, want.cause)
		assert.Zero(t, story.Damaged)
		assert.NotEmpty(t, story.Changes)
		assert.Equal(t, want.cause != "", len(story.Evidence) > 0 && len(story.Evidence[0].Stacks) > 0)
		assert.IsType(t, &messages.StoreDetails{}, story.Report.Find("stores/events").Details)
	}
}

func TestALedgerGoesOnFromTheData(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	archive, err := zip.OpenReader("testdata/v1/ledger-data.zip")
	require.NoError(t, err)
	defer archive.Close()
	require.NoError(t, os.CopyFS(data, archive))
	require.NoError(t, os.CopyFS(filepath.Join(data, "postmortem"), os.DirFS("testdata/v1/postmortem")))

	l := ledger.Start(t, ledger.Config{Data: data, Args: []string{"--id", "v1", "--traffic", "0"}})
	assert.Contains(t, l.Must(http.MethodGet, "/accounts/alice"), `"balance":123`)
	assert.Contains(t, l.Must(http.MethodGet, "/accounts/bob"), `"projected":7`)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		_, answer := l.Do(http.MethodPost, "/accounts/alice/deposit", `{"amount":100,"key":"a-1"}`)
		assert.Contains(t, answer, `"repeated":true`)
	}, time.Minute, 50*time.Millisecond)

	previous := l.AwaitReport("the previous run", func(r *messages.Report) bool { return r.PostMortem.Previous != nil }).PostMortem.Previous
	assert.Equal(t, messages.EndedStalled, previous.Ending)
	assert.Equal(t, 2, previous.Restarts)
	assert.Contains(t, l.Must(http.MethodGet, "/supervisor/ingest/errors"), `"earlierRun":true`)
}
