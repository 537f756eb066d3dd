package pooled_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/internal/pooled"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

func TestACallThatTimedOutStaysUnderWayForTheStallTimeoutOrUntilASuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := drill.NewNode(t, func(o *actors.Options) { *o = actors.DefaultOptions() })
		store, err := node.AddStore("events", func(context.Context) error { return nil },
			actors.ExplainedBy(func(context.Context) (messages.Finding, string, error) {
				return messages.FindingOutside, "they wait", nil
			}))
		require.NoError(t, err)
		unanswered, insert := pooled.NewUnanswered(node.NodeHealth), store.Operation("insert")
		underWayAfter := func(d time.Duration) bool {
			time.Sleep(d)
			return node.Store(t, "stores/events").ServerWait != ""
		}

		unanswered.TimedOut(insert)
		require.False(t, unanswered.Answered(store.Operation("select")))
		require.True(t, underWayAfter(node.Options().StallTimeout-time.Second))
		require.False(t, underWayAfter(3*time.Second))

		unanswered.TimedOut(insert)
		require.True(t, underWayAfter(5*time.Second))
		require.True(t, unanswered.Answered(insert))
		require.False(t, underWayAfter(2*time.Second))
	})
}
