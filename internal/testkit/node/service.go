package node

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
)

// AddFailingService adds the process, a route that works and one that mostly fails, a job that has failed and a
// listener that is closed. It returns once all that shows.
func (n *Node) AddFailingService() {
	_, err := n.AddProcess()
	require.NoError(n.t, err)

	routes, err := n.AddRoutes("api", actors.Override(func(o *actors.Options) { o.FailureWindow = time.Hour }))
	require.NoError(n.t, err)
	for route, outcomes := range map[string][]error{"GET /cart": {nil}, "POST /orders/{id}": {nil, errNoTable, errNoTable, errNoTable}} {
		for _, outcome := range outcomes {
			require.Equal(n.t, outcome, routes.Do(n.t.Context(), route, func(*actors.Request) error { return outcome }))
		}
	}

	job, err := n.AddJob("billing")
	require.NoError(n.t, err)
	require.Error(n.t, job.Do(n.t.Context(), func(context.Context) error { return errors.New("card declined") }))

	inner, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(n.t, err)
	listener, err := n.AddListener("api", inner)
	require.NoError(n.t, err)
	require.NoError(n.t, listener.Close())

	n.UntilErrorsAreRead()
	n.Until(func(r *messages.Report) bool {
		return r.Find("routes/api").Status != messages.Up && r.Find("jobs/billing").Status != messages.Up && r.Find("listeners/api").Status != messages.Up
	})
}

var errNoTable = errors.New("no such table")
