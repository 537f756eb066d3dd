// Command nodehealth asks running nodes about their health, reads post-mortems and runs simulations.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/advise"
	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/check"
	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/errorscmd"
	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/fleet"
	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/maintenance"
	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/postmortem"
	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/status"
	simulator "github.com/nodehealth/nodehealth/simulation/command"
)

func commands() []*cobra.Command {
	return []*cobra.Command{
		check.Command(),
		status.Command(),
		errorscmd.Command(),
		fleet.Command(),
		maintenance.Command(),
		advise.Command(),
		postmortem.Command(),
		simulator.New(),
	}
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second interrupt ends a command that is slow to heed the first
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}
