//go:build unix

package postgres_test

import (
	"context"
	"fmt"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

var refusals = map[string]func(incident){
	"a migration has dropped the table": func(i incident) {
		p := i.open(2)
		i.Never("the node was taken out", func(change messages.Change) bool { return !change.Ready || !change.Live })
		require.NoError(i.T, p.exec(i.Context(), "drop table events"))
		i.Insist(func(ctx context.Context) error { return p.transact(backends.WithOperation(ctx, "append"), insert) })
		i.Await(path, messages.Degraded, messages.ReasonOperationErrors)
		i.Await("liveness", messages.Degraded, messages.ReasonUnclear)
		drill.Eventually(i.T, func(c *assert.CollectT) { require.Equal(c, []string{"append"}, i.Store(c, path).DoubtfulOperations) })
	},
	"the server is read-only, and writes are in transactions": func(i incident) {
		i.setReadOnly("on")
		p := i.open(2)
		i.Insist(func(ctx context.Context) error { return p.transact(ctx, "select from events", insert) })
		i.Await(path, messages.Down, messages.ReasonCallsFailing)
		i.staysHeld(`refusing "insert"`)

		i.setReadOnly("off")
		i.Await(path, messages.Up, "")
		i.Await("liveness", messages.Up, "")
	},
	"after a failover only new connections can write": func(i incident) {
		i.setReadOnly("on")
		p := i.open(3)
		for _, release := range []func(){p.take(), p.take(), p.take()} {
			release()
		}
		i.setReadOnly("off")

		require.ErrorContains(i.T, p.exec(i.Context(), insert), "read-only")
		drill.Eventually(i.T, func(c *assert.CollectT) { // a read, so that the one refusal must have been enough
			require.NoError(c, p.exec(i.Context(), "select 1/(current_setting('transaction_read_only') = 'off')::int"))
		})
		for range 3 {
			p.forget(insert)
		}
	},
}

// setReadOnly applies to the connections that the user makes from now on.
func (i incident) setReadOnly(value string) {
	require.NoError(i.T, i.server.Try(fmt.Sprintf("alter role %s set default_transaction_read_only = %s", i.user, value)))
}
