package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	natshealth "github.com/nodehealth/nodehealth/backends/nats"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/embedded"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/faults"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/probes/systemd"
	"github.com/nodehealth/nodehealth/telemetry/otelenv"
)

// serve runs one ledger until ctx ends, and then drains it.
func serve(ctx context.Context, flags flags) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	reloads := hangUps()
	if flags.launcher != "" {
		conn, err := followLauncher(flags.launcher, reloads, stop)
		if err != nil {
			return err
		}
		defer conn.Close()
	}
	servers, err := listen(flags)
	if err != nil {
		return err
	}
	flags.id = cmp.Or(flags.id, servers.defaultID())
	release, err := provide(&flags)
	if err != nil {
		return err
	}
	defer release()

	sdk, err := otelenv.Setup(ctx, otelenv.WithServiceName("ledger"), otelenv.WithPrometheusHandler(), otelenv.WithGlobals())
	if err != nil {
		return err
	}
	defer func() { _ = sdk.Shutdown(context.Background()) }() // a collector that is away does not fail the drain
	logger := slog.New(sdk.LogHandler(slog.NewTextHandler(os.Stderr, nil)))
	servers.exposure().warn(logger)
	health, err := newHealth(flags, sdk, logger)
	if err != nil {
		return err
	}
	health.SetState(messages.Starting)
	leavePeers, err := joinPeers(health, &flags)
	if err != nil {
		return err
	}
	defer leavePeers()
	go atEach(ctx, reloads, func() { reread(flags.optionsFile, health, logger.With("node", flags.id)) })

	n := newNode(flags, logger.With("node", flags.id))
	defer n.pool.Close()
	if err := n.setFaults(ctx, true); err != nil {
		return err
	}
	client, err := natshealth.Open(health, flags.nats, n.natsOptions()...)
	if err != nil {
		return err
	}
	defer client.Conn.Close() // client.Close would remove the stores, and so end the log with a lease store down
	if err := n.assembleWatched(health, client); err != nil {
		return err
	}
	// The store is opened before the first probe, which would count a stream that is not there yet as a failure.
	if err := n.open(ctx); err != nil {
		return err
	}
	if err := n.setFaults(ctx, false); err != nil {
		return err
	}
	handler, err := n.routes(health, sdk.MetricsHandler(), servers.exposure())
	if err != nil {
		return err
	}

	notifying, stopNotifying := context.WithCancel(context.Background())
	defer stopNotifying()
	go func() {
		if err := systemd.Notify(notifying, health); err != nil && notifying.Err() == nil {
			logger.Error("systemd is not being notified", "error", err)
		}
	}()
	var stopLoops func()
	return runWatched(health, flags, logger, func() { stopLoops = n.start() }, func() {
		servers.serve(handler, health)
		servers.announce(flags)
		<-ctx.Done()
	}, func() {
		servers.shutDown()
		stopLoops()
	})
}

// provide supplies what the flags leave out: a folder for the data, and a NATS server. Release removes them again.
func provide(flags *flags) (release func(), err error) {
	removeData := func() {}
	if flags.data == "" {
		temporary, err := os.MkdirTemp("", "ledger-")
		if err != nil {
			return nil, err
		}
		flags.data, removeData = temporary, func() { _ = os.RemoveAll(temporary) }
	}
	if flags.nats != "" {
		return removeData, nil
	}
	server, err := embedded.Start(filepath.Join(flags.data, "nats"))
	if err != nil {
		removeData()
		return nil, err
	}
	flags.nats = server.URL()
	return func() {
		server.Close()
		removeData()
	}, nil
}

// setFaults sets the faults of --fault that are of the network, or else the other ones. The network's faults are set
// before anything connects.
func (n *node) setFaults(ctx context.Context, network bool) error {
	for _, name := range n.flags.faults {
		if faults.OfTheNetwork(name) != network {
			continue
		}
		if _, err := n.faults.Set(ctx, name, true); err != nil {
			return fmt.Errorf("--fault %w", err)
		}
	}
	return nil
}
