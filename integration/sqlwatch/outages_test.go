//go:build unix

package sqlwatch_test

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit/drill"
	"github.com/nodehealth/nodehealth/messages"
)

// servers go away and come back together.
type servers []drill.Server

func (all servers) each(do func(drill.Server)) {
	for _, s := range all {
		do(s)
	}
}

func (all servers) Kill()   { all.each(drill.Server.Kill) }
func (all servers) Start()  { all.each(drill.Server.Start) }
func (all servers) Pause()  { all.each(drill.Server.Pause) }
func (all servers) Resume() { all.each(drill.Server.Resume) }

func drillOutages(t *testing.T, all servers, engines map[string]engine) {
	databases := map[string]database{}
	for name := range strings.FieldsSeq(onServers) {
		databases[name] = engines[name](t)
	}
	drill.Outages(t, all, func(t *testing.T, node *drill.Node) (clients []drill.Client) {
		for name, d := range databases {
			db := d.watch(t, node, name, 2)
			clients = append(clients, drill.Client{Path: "stores/" + name, Call: does(db, update), Close: func() { db.Close() }, Connections: 3})
		}
		return clients
	})
}

// drillReadOnly reads before each write, in one transaction. The reads must not keep the stores up.
func drillReadOnly(t *testing.T, engines map[string]engine) {
	node := drill.NewNode(t)
	node.StayLive()
	databases := map[string]database{}
	for name := range strings.FieldsSeq(onServers) {
		databases[name] = engines[name](t)
	}
	setReadOnly := func(value string) {
		databases["mysql"].run(t, "set global read_only = "+value)
		databases["pq"].run(t, "alter system set default_transaction_read_only = "+value, "select pg_reload_conf()")
	}
	setReadOnly("on")
	// lib/pq begins each transaction READ WRITE, which overrides that setting. On a standby the begin is refused.
	writes := map[string]func(*sql.DB) func(context.Context) error{
		"pq": func(db *sql.DB) func(context.Context) error { return does(db, update) }, "pgx": readThenWrite, "mysql": readThenWrite,
	}
	var calls []func(context.Context) error
	for name, d := range databases {
		calls = append(calls, writes[name](d.watch(t, node, name, 2)))
	}
	awaitSuccess := node.Insist(func(ctx context.Context) (err error) {
		for _, call := range calls {
			err = errors.Join(err, call(ctx))
		}
		return err
	})
	for name := range databases {
		node.Await("stores/"+name, messages.Down, messages.ReasonCallsFailing)
		drill.Eventually(t, func(c *assert.CollectT) {
			require.Contains(c, node.Store(c, "stores/"+name).FailingOperations, "update")
		})
	}
	node.Await("liveness", messages.Degraded, messages.ReasonHeld)
	node.Outlast(drill.StallTimeout)

	setReadOnly("off")
	awaitSuccess()
	node.Await("stores", messages.Up, "")
}

func readThenWrite(db *sql.DB) func(context.Context) error {
	return func(ctx context.Context) error {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }()
		if err := tx.QueryRowContext(ctx, "select n from events").Scan(new(int)); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, update); err != nil {
			return err
		}
		return tx.Commit()
	}
}
