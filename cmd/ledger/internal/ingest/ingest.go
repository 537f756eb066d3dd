// Package ingest turns the stream of incoming payments into deposits, each exactly once.
//
// A supervisor runs every second on a connection of its own. It connects, discovers which of the
// node's partitions have no task, and creates those tasks.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/bank"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/store"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/work"
	"github.com/nodehealth/nodehealth/messages"
)

// How often a run starts, and how long it may take.
const (
	Period      = time.Second
	RunDeadline = 2 * time.Second
)

// Ingest is the supervisor's loop, and its tasks. Set every exported field, and then call Loop.
type Ingest struct {
	Supervisor *actors.Supervisor
	Logger     *slog.Logger
	// Connect opens a connection that does not reconnect by itself. The next run connects again, and so sees the error.
	Connect func() (*nats.Conn, error)
	// Provisioned reports whether the node has created its streams. From then on, a missing stream needs an operator.
	Provisioned func() bool
	Owned       func() []int
	Deposit     func(context.Context, bank.Deposit) (bank.Receipt, error)

	tasks work.Tasks

	running sync.Mutex // held for a whole run
	conn    *nats.Conn
}

// Loop runs the supervisor until ctx ends. It calls ran after each run.
func (i *Ingest) Loop(ctx context.Context, ran func()) {
	work.Every(ctx, Period, func(ctx context.Context) {
		defer ran()
		i.running.Lock()
		defer i.running.Unlock()
		ctx, cancel := context.WithTimeout(ctx, RunDeadline)
		defer cancel()
		_ = i.Supervisor.Run(ctx, i.run) // the supervisor keeps the error
	})
	i.Supervisor.Stop()
	i.halt()
}

// Suspend returns once no task is left. Payments wait in the stream until Resume.
func (i *Ingest) Suspend() {
	i.Supervisor.Suspend()
	i.halt()
	i.Logger.Info("suspended")
}

// Resume lets the next run start the tasks again.
func (i *Ingest) Resume() {
	i.Supervisor.Resume()
	i.Logger.Info("resumed")
}

func (i *Ingest) halt() {
	i.running.Lock()
	defer i.running.Unlock()
	i.disconnect()
}

func (i *Ingest) disconnect() {
	i.tasks.Stop()
	if i.conn != nil {
		i.conn.Close()
		i.conn = nil
	}
}

func (i *Ingest) run(ctx context.Context, run *actors.Run) error {
	payments, err := i.connect(ctx)
	if err != nil {
		i.disconnect()
		err = actors.StreamError(fmt.Errorf("connect to stream %s: %w", store.PaymentStream, err))
		if errors.Is(err, jetstream.ErrStreamNotFound) && i.Provisioned() {
			return actors.NeedsOperator(err)
		}
		return err
	}

	run.Enter(messages.PhaseDiscover)
	missing := i.tasks.Keep(i.Owned())

	run.Enter(messages.PhaseCreate)
	conn := i.conn
	for _, partition := range missing {
		feed, err := store.PaymentFeed(ctx, payments, partition)
		if err != nil {
			return actors.StreamError(fmt.Errorf("create the task of partition %d: %w", partition, err))
		}
		i.tasks.Start(partition, func(ctx context.Context) { i.task(ctx, conn, partition, feed) })
	}
	if len(missing) > 0 {
		i.Logger.Info("started tasks", "partitions", missing)
	}
	return nil
}

func (i *Ingest) connect(ctx context.Context) (jetstream.Stream, error) {
	if i.conn == nil || i.conn.IsClosed() {
		i.disconnect()
		conn, err := i.Connect()
		if err != nil {
			return nil, err
		}
		i.conn = conn
	}
	js, err := jetstream.New(i.conn)
	if err != nil {
		return nil, err
	}
	return js.Stream(ctx, store.PaymentStream)
}
