//go:build unix

package release

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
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

	want.TrialAfter, want.NoTrials, want.ObserveOnly, want.UnreadyWhenStuck, want.NoStacks = 600*s, true, true, true, true
	got, err = optionsfile.Load("testdata/v2/options.yaml", actors.DefaultOptions())
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

// The scenarios and the peers' digests are opened by tests beside their parsers, which need private names.

func TestThePostMortemsOpen(t *testing.T) {
	for _, want := range []struct {
		release string
		run     int
		ending  messages.Ending
		cause   string
	}{
		{"v1", 1, messages.EndedCleanly, ""},
		{"v1", 2, messages.EndedFatal, "panic: the fault loop-panic is set"},
		{"v1", 3, messages.EndedStalled, "at account.go:39, waiting on a mutex"},
		{"v2", 1, messages.EndedCleanly, ""},
		{"v2", 2, messages.EndedFatal, "panic: the fault loop-panic is set"},
		{"v2", 3, messages.EndedStalled, "at account.go:42, waiting on a mutex"},
		{"v2", 4, messages.EndedStalled, "at account.go:42, waiting on a mutex"},
	} {
		story, err := postmortem.Read("testdata/"+want.release, want.run)
		require.NoError(t, err)
		assert.Equal(t, want.ending, story.Ending)
		assert.Contains(t, story.Cause, want.cause)
		assert.Zero(t, story.Damaged)
		assert.NotEmpty(t, story.Changes)
		if want.cause != "" {
			require.NotEmpty(t, story.Evidence)
			assert.NotEmpty(t, story.Evidence[0].Stacks)
		} else if want.release == "v1" { // the clean run of v2 has evidence of a lapse
			assert.Empty(t, story.Evidence)
		}
		assert.IsType(t, &messages.StoreDetails{}, story.Report.Find("stores/events").Details)
	}
}

// A command of today's may ask a node of an earlier release.
func TestTheReportsLoseNothingWhenTheyAreRead(t *testing.T) {
	for name, reason := range map[string]messages.Reason{
		"well": "", "outage": "", "fatal": messages.ReasonFatal, "stalled": messages.ReasonStalled,
		"put-off-by-memory": messages.ReasonPutOff, "put-off-by-peers": messages.ReasonPutOff,
	} {
		served, err := os.ReadFile("testdata/v2/reports/" + name + ".json")
		require.NoError(t, err)
		var report messages.Report
		require.NoError(t, json.Unmarshal(served, &report))
		if reason != "" {
			assert.Equal(t, reason, report.Find(messages.PathLiveness).Reason, name)
		}
		written, err := json.Marshal(report)
		require.NoError(t, err)
		assert.Subset(t, valuesOf(t, written), valuesOf(t, served), name)
	}
}

// valuesOf lists each value in a JSON text, after its path.
func valuesOf(t *testing.T, text []byte) (values []string) {
	var visit func(path string, value any)
	visit = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, member := range value {
				visit(path+"."+key, member)
			}
		case []any:
			for i, element := range value {
				visit(fmt.Sprint(path, ".", i), element)
			}
		default:
			values = append(values, fmt.Sprint(path, " = ", value))
		}
	}
	var whole any
	require.NoError(t, json.Unmarshal(text, &whole))
	visit("", whole)
	return values
}

func TestALedgerGoesOnFromTheData(t *testing.T) {
	t.Parallel()
	for release, want := range map[string]struct {
		restarts   int
		remembered []messages.RememberedStall
	}{
		"v1": {restarts: 2},
		"v2": {3, []messages.RememberedStall{{Kind: messages.StallActor, Source: "accounts", Place: "account.go:42", Restarts: 2}}},
	} {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			data := t.TempDir()
			archive, err := zip.OpenReader("testdata/" + release + "/ledger-data.zip")
			require.NoError(t, err)
			defer archive.Close()
			require.NoError(t, os.CopyFS(data, archive))
			require.NoError(t, os.CopyFS(filepath.Join(data, "postmortem"), os.DirFS("testdata/"+release+"/postmortem")))

			// At the default stall timeout, the memory does not wear off during the test.
			l := ledger.Start(t, ledger.Config{Data: data, Options: "sampleInterval: 250ms", Args: []string{"--id", release, "--traffic", "0"}})
			assert.Contains(t, l.Must(http.MethodGet, "/accounts/alice"), `"balance":123`)
			assert.Contains(t, l.Must(http.MethodGet, "/accounts/bob"), `"projected":7`)
			require.EventuallyWithT(t, func(t *assert.CollectT) {
				_, answer := l.Do(http.MethodPost, "/accounts/alice/deposit", `{"amount":100,"key":"a-1"}`)
				assert.Contains(t, answer, `"repeated":true`)
			}, time.Minute, 50*time.Millisecond)

			previous := l.AwaitReport("the previous run, and the memory of its stalls", func(r *messages.Report) bool {
				return r.PostMortem.Previous != nil && slices.Equal(want.remembered, livenessOf(r).Remembered)
			}).PostMortem.Previous
			assert.Equal(t, messages.EndedStalled, previous.Ending)
			assert.Equal(t, want.restarts, previous.Restarts)
			assert.Contains(t, l.Must(http.MethodGet, "/supervisor/ingest/errors"), `"earlierRun":true`)
		})
	}
}

func livenessOf(report *messages.Report) *messages.LivenessDetails {
	return report.Find(messages.PathLiveness).Details.(*messages.LivenessDetails)
}
