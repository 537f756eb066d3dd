//go:build unix

package postgres_test

import (
	"context"
	"net"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

// holders keep the server waiting for this node. What they themselves wait for decides whether a restart would help.
var holders = map[string]func(incident){
	"actors that are not critical wait for a forgotten transaction": func(i incident) {
		i = i.withStacks()
		p := i.open(2)
		p.forget("lock table events")
		i.inActors(nil, func() { _ = p.exec(i.Context(), insert) })
		i.beginCommand()
		require.Equal(i.T, messages.FindingInside, i.stallsOnTime(messages.StallDrivers).Finding)
		require.Equal(i.T, messages.FindingInside, i.stallsOnTime(messages.StallKernel).Finding)
	},
	"an actor holds a row while it calls a server that hangs, and another waits for the row": func(i incident) {
		i = i.withStacks()
		p := i.open(2)
		pay, locked := i.silentServer(), make(chan struct{})
		i.inActors(critical, func() {
			_ = p.lend(i.Context(), func(conn *pgx.Conn) error {
				_, err := conn.Exec(i.Context(), "begin; update events set id = 0")
				close(locked)
				pay()
				return err
			})
		}, func() { <-locked; _ = p.exec(i.Context(), "update events set id = 0") })
		i.staysUnclear()
	},
	"a command holds a row while it calls another store that hangs": func(i incident) {
		p := i.open(2)
		search, err := i.AddSecondaryStore("search", func(context.Context) error { return nil })
		require.NoError(i.T, err)
		p.forget("update events set id = 0")
		drill.Callers(i.T, 1, func(ctx context.Context) error {
			return search.Operation("index").Do(ctx, func(ctx context.Context) error { <-ctx.Done(); return nil })
		})
		i.Insist(p.does("update events set id = 0"))
		i.staysUnclear()
	},
	"a command reads rows, and makes a call for each": func(i incident) {
		p := i.open(2)
		i.beginCommand()
		p.query("select generate_series(1, 1000)")
		drill.Callers(i.T, 1, p.does(insert))
		i.staysUnclear()
	},
	"a connection that is in use has kept an advisory lock": func(i incident) {
		const lock = "select pg_advisory_lock(hashtext(user))"
		busy := i.opener(i.T, i.Node, "reports", i.url, 1)
		require.NoError(i.T, busy.exec(i.Context(), lock))
		drill.Callers(i.T, 1, busy.does("select 1"))
		i.Insist(i.open(2).does(lock))
		i.Await("liveness", messages.Degraded, messages.ReasonUnclear)
		drill.Eventually(i.T, func(c *assert.CollectT) { require.Contains(c, i.Store(c, path).ServerWait, "which is this node's") })
	},
	"a pool is only for listening, until somebody wants a connection": func(i incident) {
		p := i.open(1)
		drill.Callers(i.T, 1, func(ctx context.Context) error {
			return p.lend(ctx, func(conn *pgx.Conn) error { return second(conn.WaitForNotification(ctx)) })
		})
		i.Outlast(drill.StallTimeout * 3 / 4)
		i.Await("liveness", messages.Up, "")
		drill.Callers(i.T, 1, p.does(insert))
		i.stallsOnTime(messages.StallDrivers)
	},
}

func (i incident) beginCommand() {
	commands, err := i.AddCommands("accounts")
	require.NoError(i.T, err)
	commands.Begin()
}

var critical = []actors.ComponentOption{actors.Critical()}

// inActors gives each piece of work to an actor of one kind.
func (i incident) inActors(options []actors.ComponentOption, works ...func()) {
	kind, err := i.AddActors("account", options...)
	require.NoError(i.T, err)
	root := actor.NewActorSystem().Root
	for _, work := range works {
		root.Spawn(actor.PropsFromFunc(func(actor.Context) { work() }, kind.Watch()))
	}
}

// silentServer returns a call that lasts as long as the test.
func (i incident) silentServer() (call func()) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(i.T, err)
	i.Cleanup(func() { silent.Close() })
	conn, err := net.Dial("tcp", silent.Addr().String())
	require.NoError(i.T, err)
	i.Cleanup(func() { conn.Close() })
	return func() { _, _ = conn.Read(make([]byte, 1)) }
}

func (i incident) staysUnclear() {
	i.Helper()
	i.StayLive()
	i.Await("liveness", messages.Degraded, messages.ReasonUnclear)
	i.Outlast(drill.StallTimeout)
}
