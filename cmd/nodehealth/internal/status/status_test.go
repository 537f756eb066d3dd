package status

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/client"
	"github.com/nodehealth/nodehealth/internal/terminal"
	"github.com/nodehealth/nodehealth/messages"
)

var now = time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)

func drawn(t *testing.T, report messages.Report) string {
	address, err := client.ParseAddress("localhost:8080")
	require.NoError(t, err)
	report.At = now
	var page terminal.Page
	view{address, &client.Health{Report: report}}.Draw(&page)
	var out strings.Builder
	require.NoError(t, page.Print(&out))
	return out.String()
}

func withClock(verdict messages.Verdict, clock messages.StallClock) messages.Components {
	return messages.Components{{Name: "liveness", Verdict: verdict, Since: now.Add(-37 * time.Second), Details: &messages.LivenessDetails{Clocks: []messages.StallClock{clock}}}}
}

func TestAStallHasItsChainAndOneCurrentDuration(t *testing.T) {
	stopped := now.Add(-3*time.Minute - 37*time.Second)
	out := drawn(t, messages.Report{
		Causes: []string{"liveness"}, Diagnosis: &messages.Diagnosis{Component: "liveness", Stall: messages.StallActor, Since: stopped},
		Evidence: []messages.Evidence{{At: now.Add(-157 * time.Second), Summary: "accounts/42 has been in Deposit for 1m, at account.go:88"}},
		Components: withClock(messages.Verdict{Status: messages.Down, Reason: messages.ReasonStalled}, messages.StallClock{
			Kind: messages.StallActor, Since: stopped, Chain: []messages.Link{{Who: "an actor", Doing: "waits on a mutex"}},
		}),
	})
	assert.Contains(t, out, "Wait chain\n  an actor waits on a mutex\n")
	assert.Contains(t, out, "liveness  DOWN  stalled  for 3m37s\n")
	assert.Equal(t, 1, strings.Count(out, " for "), out)
}

func TestWorkThatIsStillShowsBeforeItIsJudged(t *testing.T) {
	clock := messages.StallClock{Kind: messages.StallDispatcher, Source: "main", Since: now.Add(-25 * time.Second)}
	assert.Contains(t, drawn(t, messages.Report{Components: withClock(messages.Verdict{Status: messages.Up}, clock)}), `the dispatcher "main" has run nothing for 25s`)
}

func TestTheErrorOfAnOutageThatHasEndedIsMarkedAsCleared(t *testing.T) {
	store := &messages.StoreDetails{LastError: "connection refused"}
	report := messages.Report{Causes: []string{"events"}, Components: messages.Components{
		{Name: "events", Verdict: messages.Verdict{Status: messages.Degraded}, Since: now, Details: store},
	}}
	assert.Contains(t, drawn(t, report), "last error: connection refused")
	store.TroubleEnded = now.Add(-20 * time.Second)
	assert.Regexp(t, "ended 20s ago\n +last error, now cleared: connection refused", drawn(t, report))
}
