package command

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/nodehealth/nodehealth/internal/exit"
	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/simulation/internal/runner"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
	"github.com/nodehealth/nodehealth/simulation/internal/suite"
)

func runCommand() *cobra.Command {
	var seeds uint64
	var trace bool
	command := &cobra.Command{
		Use:   "run [FILE...]",
		Short: "Run scenario files, or the built-in suite",
		Long: `Run scenario files against the real runtime, on simulated time. With no file, run the built-in suite.

The exit code is 0 when all pass, 1 when an expectation fails, and 2 when a file is invalid. Every file
is read before any scenario runs.`,
		Example: "  nodehealth sim run\n  nodehealth sim run --trace outage.yaml",
		RunE: func(command *cobra.Command, files []string) error {
			if seeds == 0 {
				return fmt.Errorf("--seeds must be at least 1, and is %d", seeds)
			}
			scenarios, err := load(files)
			if err != nil {
				return err
			}
			var config runner.Config
			if trace {
				config.Trace = command.OutOrStdout()
			}
			return runAll(command.Context(), command.OutOrStdout(), scenarios, seeds, config)
		},
	}
	command.Flags().Uint64Var(&seeds, "seeds", 1, "run each scenario under this `number` of message orders")
	command.Flags().BoolVar(&trace, "trace", false, "print each action and each change of status")
	return command
}

func load(files []string) (all []scenario.Scenario, err error) {
	if len(files) == 0 {
		return suite.Load()
	}
	for _, file := range files {
		scenarios, err := scenario.Load(file)
		if err != nil {
			return nil, err
		}
		all = append(all, scenarios...)
	}
	return all, nil
}

func runAll(ctx context.Context, out io.Writer, scenarios []scenario.Scenario, seeds uint64, config runner.Config) error {
	failed := 0
	for _, s := range scenarios {
		failures, err := runner.Run(ctx, s, config)
		for tried := uint64(1); tried < seeds && err == nil && len(failures) == 0; tried++ {
			s.Seed++
			failures, err = runner.Run(ctx, s, config)
		}
		if err != nil {
			return err
		}
		name := text.Printable(s.Name)
		if len(failures) == 0 {
			fmt.Fprintln(out, "ok  ", name)
			continue
		}
		failed++
		if s.Seed != 0 {
			name += fmt.Sprintf(" (seed: %d)", s.Seed)
		}
		fmt.Fprintln(out, "FAIL", name)
		for _, failure := range failures {
			fmt.Fprintln(out, "    ", text.Printable(failure.String()))
		}
	}
	return conclude(out, len(scenarios)-failed, failed)
}

// conclude prints the last line, and chooses the exit code.
func conclude(out io.Writer, passed, failed int) error {
	_, err := fmt.Fprintf(out, "%d passed, %d failed\n", passed, failed)
	if err != nil || failed == 0 {
		return err
	}
	return exit.Code(1)
}
