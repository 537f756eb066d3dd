//go:build unix

package postgres_test

import (
	"context"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

const slow = "select pg_sleep(0.2)"

var load = map[string]func(incident){
	"overload with no deadline": func(i incident) {
		i.ridesOut(drill.Arrivals(i.T, 20*time.Millisecond, i.open(3).does(slow)))
	},
	"overload with a deadline": func(i incident) {
		i.ridesOut(drill.Arrivals(i.T, 20*time.Millisecond, drill.Within(time.Second, i.open(3).does(slow))))
	},
	"overload in which a command's every try is cut short": func(i incident) {
		call := drill.Within(time.Second, i.open(1).does("select pg_sleep(0.9)"))
		drill.Arrivals(i.T, 200*time.Millisecond, call)
		i.Await("liveness", messages.Degraded, messages.ReasonOverloaded)
		i.StayLive()
		i.Insist(call)
		i.Outlast(drill.StallTimeout * 3 / 2)
	},
	"overload in which a command may be in the queue": func(i incident) {
		drill.Arrivals(i.T, 50*time.Millisecond, i.open(1).does(slow))
		i.Await("liveness", messages.Degraded, messages.ReasonOverloaded)
		i.beginCommand()
		i.staysUnclear()
	},
	"long transactions that are at work fill the pool": func(i incident) {
		p := i.open(2)
		i.ridesOut(drill.Callers(i.T, 2, func(ctx context.Context) error { return p.transact(ctx, slices.Repeat([]string{slow}, 300)...) }))
	},
	"a pool that is always in use has no queue": func(i incident) {
		drill.Callers(i.T, 1, i.open(1).does("select pg_sleep(0.01)"))
		i.Never("it is not up", func(change messages.Change) bool { return !change.Ready || !change.Live })
		i.Outlast(drill.StallTimeout)
		i.Await("liveness", messages.Up, "")
		require.Empty(i.T, i.Store(i.T, path).ServerWait)
	},
}

func (i incident) ridesOut(stop func()) {
	i.Never("load took the node out", func(change messages.Change) bool { return !change.Ready || !change.Live })
	i.Await("liveness", messages.Degraded, messages.ReasonOverloaded)
	i.Outlast(drill.StallTimeout * 3 / 2)
	i.Await("liveness", messages.Degraded, messages.ReasonOverloaded)
	stop()
	i.Await("liveness", messages.Up, "")
}
