package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/optionsfile"
)

// hangUps catches SIGHUP, which would otherwise end the process. A signal waits in the channel until it is read.
func hangUps() chan os.Signal {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP)
	return signals
}

// atEach calls act for each signal, until ctx ends.
func atEach(ctx context.Context, signals <-chan os.Signal, act func()) {
	for {
		select {
		case <-signals:
			act()
		case <-ctx.Done():
			return
		}
	}
}

// reread hands the runtime the options file as it is now. An option that the file leaves out returns to its default.
func reread(path string, health *actors.NodeHealth, logger *slog.Logger) {
	if path == "" {
		logger.Warn("there are no options to reread: start the ledger with --options")
		return
	}
	options, err := optionsfile.Load(path, actors.DefaultOptions())
	if err == nil {
		err = health.SetOptions(options)
	}
	if err != nil {
		logger.Error("the options are refused, and the old ones stay", "error", err)
		return
	}
	logger.Info("options reread", "file", path)
}
