package drill

import (
	"context"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/messages"
)

// Insist starts a command that retries call until it succeeds, or the test ends. The result waits for that success.
func (n *Node) Insist(call func(context.Context) error) (awaitSuccess func()) {
	commands, err := n.AddCommands("insist")
	require.NoError(n.t, err)
	ctx, ended := n.t.Context(), make(chan struct{})
	commands.Begin()
	go func() {
		defer close(ended)
		defer commands.End()
		for call(ctx) != nil && ctx.Err() == nil {
			time.Sleep(poll)
		}
	}()
	return func() {
		n.t.Helper()
		select {
		case <-ended:
		case <-time.After(patience):
			require.Fail(n.t, "the command did not succeed")
		}
	}
}

// AwaitHeldBy waits until a stall is held by this store alone, and then past the time at which it was due.
func (n *Node) AwaitHeldBy(store string) {
	n.t.Helper()
	held := func(c *assert.CollectT) {
		require.Equal(c, []string{store}, Details[*messages.LivenessDetails](c, n, messages.PathLiveness).HeldBy)
	}
	Eventually(n.t, held)
	n.Outlast(n.Options().StallTimeout * 5 / 4)
	Eventually(n.t, held)
	require.True(n.t, n.Live())
}

// AwaitStall waits until a stall of this kind fails liveness.
func (n *Node) AwaitStall(kind messages.StallKind) {
	n.t.Helper()
	Eventually(n.t, func(c *assert.CollectT) {
		require.Equal(c, kind, Details[*messages.LivenessDetails](c, n, messages.PathLiveness).Stalled)
		require.False(c, n.Live())
	})
}
