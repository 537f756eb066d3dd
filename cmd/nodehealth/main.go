// Command nodehealth asks running nodes about their health, reads post-mortems and runs simulations.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/advise"
	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/check"
	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/errorscmd"
	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/fleet"
	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/maintenance"
	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/postmortem"
	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/status"
	"github.com/nodehealth/nodehealth/internal/exit"
	"github.com/nodehealth/nodehealth/internal/text"
	simulator "github.com/nodehealth/nodehealth/simulation/command"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second interrupt ends a command that is slow to heed the first
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// run is the whole program, and returns its exit code.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := rootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	command, err := root.ExecuteContextC(ctx)

	fallback := exit.Failure
	if command.Name() == check.Name {
		fallback = check.Failure
	}
	code, message := exit.Resolve(err, fallback)
	if message != nil {
		for line := range strings.Lines("nodehealth: " + message.Error()) {
			fmt.Fprintln(stderr, text.Printable(strings.TrimSuffix(line, "\n")))
		}
	}
	return code
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "nodehealth",
		Short: "Ask nodes about their health, read post-mortems and run simulations",
		Example: `  nodehealth status localhost:8080
  nodehealth check localhost:8080 --wait`,
		Version:                    version(),
		Args:                       noSuchCommand,
		RunE:                       func(root *cobra.Command, _ []string) error { return root.Help() },
		SuggestionsMinimumDistance: 2,
		SilenceUsage:               true,
		SilenceErrors:              true,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%s; see %s --help", text.Mask(err.Error()), command.CommandPath())
	})
	root.AddCommand(
		check.Command(),
		status.Command(),
		errorscmd.Command(),
		fleet.Command(),
		maintenance.Command(),
		advise.Command(),
		postmortem.Command(),
		simulator.New(),
		completionCommand(),
	)
	return root
}

// noSuchCommand stands in for cobra's own error, which takes several lines and would quote a URL's password.
func noSuchCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if near := root.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("there is no command %q; did you mean %s?", args[0], strings.Join(near, " or "))
	}
	return errors.New("the first argument must be a command, as in: nodehealth status localhost:8080; see nodehealth --help")
}

// version returns the module's version, which the go command stamps into the program.
func version() string {
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}
