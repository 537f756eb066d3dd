package wiring_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/backends/internal/wiring"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

func TestARuinedCallIsNoFailureHoweverLongItTook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := drill.NewNode(t, drill.Patient)
		store, err := node.AddStore("events", func(context.Context) error { return nil })
		require.NoError(t, err)
		node.AwaitReady(true)

		_ = store.Operation("put").Do(t.Context(), func(context.Context) error {
			time.Sleep(3 * time.Second)
			return wiring.Ruined.Of(errors.New("the request is too large"))
		})
		time.Sleep(3 * time.Second)
		require.Equal(t, messages.CallCounts{Cancelled: 1}, node.Store(t, "stores/events").Calls)
	})
}
