// Command ledger is a small event-sourced bank that embeds the health runtime, and can be broken on
// request. Start reading at health.go, which holds all of its health wiring.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/nodehealth/nodehealth/internal/text"
)

// The exit codes, beside 0 after a drain.
const (
	exitFailure = 1
	exitUsage   = 2
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal does not wait for the drain

	version := "unknown"
	if info, ok := debug.ReadBuildInfo(); ok {
		version = info.Main.Version
	}
	var flags flags
	code := exitUsage
	command := &cobra.Command{
		Use:   "ledger",
		Short: "A small event-sourced bank that embeds the health runtime, and can be broken on request",
		Example: `  ledger
  ledger --listen 127.0.0.1:8081 --data ./data --options options.yaml
  ledger --cluster 3`,
		Version:      version,
		Args:         cobra.NoArgs,
		SilenceUsage: true, SilenceErrors: true,
		RunE: func(*cobra.Command, []string) error {
			if err := flags.check(); err != nil {
				return err
			}
			code = exitFailure
			if flags.cluster > 0 {
				return runCluster(ctx, flags)
			}
			return serve(ctx, flags)
		},
	}
	flags.define(command.Flags())
	if err := command.Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "ledger:", text.Mask(err.Error()))
		os.Exit(code)
	}
}
