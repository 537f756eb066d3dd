package main

// This file is all of the ledger's health wiring, in the order in which you would add yours. The
// runtime is only ever told what happens. It draws the conclusions itself.

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/actors/peers"
	"github.com/nodehealth/nodehealth/backends"
	natshealth "github.com/nodehealth/nodehealth/backends/nats"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/bank"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/ingest"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/store"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/telemetry/otelenv"
)

// Step 1. Make the runtime. It needs only a name; the rest is optional.
func newHealth(flags flags, sdk *otelenv.SDK, logger *slog.Logger) (*actors.NodeHealth, error) {
	options := []actors.Option{
		actors.WithOptions(flags.options),
		actors.WithLogger(logger),
		actors.WithTracerProvider(sdk.TracerProvider()),
		actors.WithMeterProvider(sdk.MeterProvider()),
		// A restart destroys the evidence, unless it is on a disk.
		actors.WithPostMortem(filepath.Join(flags.data, "postmortem")),
	}
	if flags.terminationLog != "" {
		options = append(options, actors.WithTerminationMessage(flags.terminationLog))
	}
	return actors.New(flags.id, options...)
}

// With peers, a stall that every ledger has restarts one ledger first, and the rest only if that restart was a cure.
func joinPeers(health *actors.NodeHealth, flags *flags) (leave func(), _ error) {
	if flags.gossip == "" {
		return func() {}, nil
	}
	gossip, err := peers.Start(health, flags.peers())
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --gossip", err)
	}
	flags.gossip = gossip.Addr()
	return func() { _ = gossip.Close() }, nil // the process ends either way
}

// Step 2. Name the stores. Each store is probed on a connection of its own. The calls that the ledger
// makes through the returned clients also count for their store.
func watchStores(client *natshealth.Client) (clients store.Clients, watched stores, err error) {
	// No deposit can be made without the journal, so it decides readiness.
	events, eventsErr := client.AddStream("events", store.EventStream)
	// The lease store decides readiness too, through the lease group of step 3.
	leases, leasesErr := client.AddBucket("leases", store.LeaseBucket, backends.AsLeaseStore())
	// The ledger can serve without its projected balances, so their loss only degrades the node.
	balances, balancesErr := client.AddBucket("balances", store.BalanceBucket, backends.AsSecondary())
	if err := errors.Join(eventsErr, leasesErr, balancesErr); err != nil {
		return clients, watched, err
	}
	return store.Clients{Events: events, Leases: leases, Balances: balances}, stores{events.Store, leases.Store, balances.Store}, nil
}

type stores struct{ events, leases, balances *actors.Store }

// workings are the parts of the ledger that the runtime looks at, or calls.
type workings struct {
	system     *actor.ActorSystem
	dispatcher actor.Dispatcher
	submit     func(ctx context.Context, job func()) error
	readLag    func(context.Context) (messages.SubscriptionReading, error)
	stepAside  func()
}

// Step 3. Name the work. Work that stops moving fails liveness, but only while the stores of step 2
// answer: a restart would not end an outage.
func watchWork(health *actors.NodeHealth, stores stores, ledger workings) (reporters, error) {
	// The dispatcher and the pool are each handed a tick now and then, and must run it.
	_, dispatcherErr := health.AddDispatcher("accounts", ledger.dispatcher)
	_, poolErr := health.AddPool("nats", ledger.submit)

	// The bank marks each command's beginning and end.
	commands, commandsErr := health.AddCommands("accounts")

	// One stuck account would hide behind the others' commands, so every actor is watched too.
	// Kind only gives a shorter name. Actors of any other type are watched as well.
	_, systemErr := health.WatchSystem(ledger.system, actors.Kind("accounts", bank.AccountActor), actors.Kind("directory", bank.DirectoryActor))

	// The group reports its members, its partitions and its reconciles. When a reconcile hangs,
	// the ledger leaves its partitions to the other ledgers long before it is restarted.
	group, groupErr := health.AddLeaseGroup("accounts", bank.Partitions, stores.leases,
		actors.OnReconcileOverdue(func(context.Context) { ledger.stepAside() }))

	// A projection that lags or stops degrades the node, and never makes the node unready. WaitsOn keeps
	// the projection out of the report's causes while one of its two stores is away.
	_, projectionErr := health.AddSubscription("accounts", "balances", ledger.readLag, actors.WaitsOn(stores.events, stores.balances))

	// Payments can wait in their stream, so ingest is not Required for readiness.
	supervisor, supervisorErr := health.AddSupervisor("ingest", actors.WaitsOn(stores.events), actors.Override(func(o *actors.Options) {
		if o.RunTimeout == 0 { // a short stallTimeout must not make the gap between two runs overdue
			o.RunTimeout = max(o.StallTimeout, 2*(ingest.Period+ingest.RunDeadline))
		}
	}))

	// An export may take as long as it likes, since its calls to the store show that it moves.
	export, exportErr := health.AddJob("export")

	// The process component shows pauses, a lack of CPU and memory pressure, which often explain other trouble.
	_, processErr := health.AddProcess()

	if err := errors.Join(dispatcherErr, poolErr, commandsErr, systemErr, groupErr, projectionErr, supervisorErr, exportErr, processErr); err != nil {
		return reporters{}, err
	}
	return reporters{
		commands: commands,
		group:    group,
		ingest:   supervisor,
		export:   export.Do,
		// A node without one of its loops is broken for good, so a panic in one is fatal.
		guard: func(name string, loop func()) { health.Guard(messages.Origin{Part: "ledger", Task: name}, loop) },
	}, nil
}

// Step 4. Start the runtime, and tell it the lifecycle. RUNNING means only that start-up is over: whether
// the node is ready is for the runtime to say. Step 5, serving the probes, is in routes.go.
func runWatched(health *actors.NodeHealth, flags flags, logger *slog.Logger, startLoops, untilStopped, shutDown func()) error {
	health.SetStandby(flags.standby)
	health.Start()
	// The loops start first. The runtime then knows them from the beginning, and takes none of them for the cause of a stall.
	startLoops()
	health.SetState(messages.Running)

	untilStopped()

	// Go on serving, unready, until the load balancers have noticed.
	err := health.Drain(context.Background(), flags.drainDelay)
	shutDown()
	health.SetState(messages.Stopped)
	if err := health.Close(); err != nil { // the error names callbacks that still run
		logger.Warn("something outlived the health runtime", "error", err)
	}
	return err
}
