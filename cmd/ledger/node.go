package main

import (
	"context"
	"log/slog"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nodehealth/nodehealth/actors"
	natshealth "github.com/nodehealth/nodehealth/backends/nats"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/bank"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/faults"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/ingest"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/ownership"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/projection"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/queue"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/store"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/teller"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/traffic"
)

const (
	dispatcherWorkers = 8
	poolWorkers       = 32
	poolPatience      = time.Second
)

// node is one ledger: its parts, put together.
type node struct {
	flags   flags
	logger  *slog.Logger
	faults  *faults.Faults
	options func() actors.Options // returns the options that are in force

	system     *actor.ActorSystem
	dispatcher *queue.Dispatcher
	pool       *queue.Pool
	store      *store.Store
	group      *ownership.Group
	bank       *bank.Bank
	teller     *teller.Teller
	projection *projection.Projection
	ingest     *ingest.Ingest
	guard      func(name string, loop func())
}

// reporters are the handles through which the ledger's parts tell the health runtime what they do.
type reporters struct {
	commands bank.Commands
	group    ownership.Observer
	ingest   *actors.Supervisor
	export   func(context.Context, func(context.Context) error) error
	guard    func(name string, loop func())
}

func newNode(flags flags, logger *slog.Logger) *node {
	return &node{
		flags: flags, logger: logger, faults: faults.New(), options: func() actors.Options { return flags.options },
		system:     actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return logger })),
		dispatcher: queue.NewDispatcher(dispatcherWorkers),
		pool:       queue.NewPool(poolWorkers, poolPatience),
	}
}

func (n *node) natsOptions() []nats.Option {
	return []nats.Option{
		nats.Name(n.flags.id), n.faults.Network(),
		nats.ReconnectWait(200 * time.Millisecond), nats.PingInterval(5 * time.Second),
		nats.ReconnectBufSize(-1), // a call fails at once while NATS is away, and is not made later
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { n.logger.Warn("NATS", "error", err) }),
	}
}

// assembleWatched puts the node together, with each part reporting to the health runtime.
func (n *node) assembleWatched(health *actors.NodeHealth, client *natshealth.Client) error {
	n.options = health.Options
	clients, stores, err := watchStores(client)
	if err != nil {
		return err
	}
	reporters, err := watchWork(health, stores, workings{
		system:     n.system,
		dispatcher: n.dispatcher,
		submit:     n.pool.Submit,
		readLag:    client.Lag(store.EventStream, func() map[int]string { return store.ProjectionConsumers(n.group.Owned()) }),
		stepAside:  func() { n.group.StepAside() },
	})
	if err != nil {
		return err
	}
	if err := n.assemble(client.Conn, clients, reporters); err != nil {
		return err
	}
	n.ingest = &ingest.Ingest{
		Supervisor: reporters.ingest,
		Logger:     slog.New(reporters.ingest.LogHandler(n.logger.Handler())).With("supervisor", "ingest"),
		Connect: func() (*nats.Conn, error) {
			return nats.Connect(n.flags.nats, nats.Name(n.flags.id+" ingest"), n.faults.StreamNetwork(), nats.NoReconnect(), nats.Timeout(ingest.RunDeadline))
		},
		Provisioned: n.store.IsOpen, Owned: n.group.Owned, Deposit: n.teller.Deposit,
	}
	return nil
}

// assemble puts together the parts that also run unwatched, as they do in the benchmark of deposits.
func (n *node) assemble(conn *nats.Conn, clients store.Clients, report reporters) (err error) {
	clients.Payments, err = jetstream.New(conn)
	if err != nil {
		return err
	}
	n.guard = report.guard
	n.store = store.New(clients, n.pool)
	conn.SetDisconnectErrHandler(func(*nats.Conn, error) { n.store.Disconnected() })
	n.group = ownership.New(n.flags.id, n.store, n.faults.Assignor(func(_ context.Context, members []string) []int {
		return actors.Share(n.flags.id, members, bank.Partitions)
	}), report.group, func() time.Duration { return n.options().StallTimeout * 2 / 3 })
	n.projection = &projection.Projection{Store: n.store, Write: n.faults.Projection(n.store.Project), Logger: n.logger}
	n.bank, err = bank.New(bank.Config{
		Journal:     n.faults.Journal(n.store),
		Commands:    report.commands,
		MaxInFlight: func() int { return n.options().MaxInFlight },
		Screen:      n.faults.Screen,
		System:      n.system,
		Dispatcher:  n.dispatcher,
	})
	if err != nil {
		return err
	}
	n.faults.Target = faults.Target{
		Dispatcher: n.dispatcher, Pool: n.pool, Bank: n.bank, Store: n.store, Export: report.export,
		OwnAccount: func() string { return traffic.AccountIn(n.group.Owns) },
	}
	n.teller, err = teller.New(n.flags.id, conn, n.store, n.group, n.bank)
	return err
}
