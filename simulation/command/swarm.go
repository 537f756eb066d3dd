package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodehealth/nodehealth/internal/terminal"
	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
	"github.com/nodehealth/nodehealth/simulation/internal/swarm"
	"github.com/nodehealth/nodehealth/simulation/internal/swarm/checker"
)

func addDurationFlag(command *cobra.Command, duration *time.Duration) {
	command.Flags().DurationVar(duration, "duration", time.Hour, "the simulated `time` in which a seed's faults fall, from 1m to 12h")
}

func swarmCommand() *cobra.Command {
	var config swarm.Config
	var folder string
	command := &cobra.Command{
		Use:   "swarm",
		Short: "Search for a broken promise with random nodes and faults",
		Long: `Each seed draws a node, its options and a schedule of faults, and checks every promise all through the run.
It then does the same for a fleet with a shared stall. A node's first failure of each promise is
shrunk to a scenario file that "sim run" fails on.

The exit code is 0 when all seeds pass, 1 when one fails, and 2 for a bad flag or an interrupted run.`,
		Example: "  nodehealth sim swarm\n  nodehealth sim swarm --seeds 10000 --from 5000",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if info, err := os.Stat(folder); err != nil || !info.IsDir() {
				return fmt.Errorf("--out must be a folder that exists, and %q is not", folder)
			}
			ctx, out := command.Context(), command.OutOrStdout()
			status := onlyTerminal(command.ErrOrStderr()) // has one line, which rewrites itself
			config.Progress = func(passed, failed int) {
				fmt.Fprintf(status, "\r%d of %d seeds, %d failed", passed+failed, config.Seeds, failed)
			}
			result, err := swarm.Run(ctx, config)
			fmt.Fprint(status, eraseLine)
			if err != nil && result.Passed+len(result.Failures) == 0 {
				return err
			}
			printCoverage(out, result)
			saveErr := printFailures(ctx, out, result.Failures, config.Duration, folder)
			verdict := conclude(out, result.Passed, len(result.Failures))
			return cmp.Or(errors.Join(err, saveErr), verdict)
		},
	}
	command.Flags().Uint64Var(&config.Seeds, "seeds", 200, "the `number` of seeds to run")
	command.Flags().Uint64Var(&config.From, "from", 1, "the first `seed`")
	addDurationFlag(command, &config.Duration)
	command.Flags().BoolVar(&config.FailFast, "fail-fast", false, "start no seed after one has failed")
	command.Flags().StringVar(&folder, "out", ".", "the `folder` for the scenario files of failures")
	return command
}

// printFailures shrinks only one failure for each promise, since a single bug fails many seeds.
func printFailures(ctx context.Context, out io.Writer, failures []swarm.Outcome, duration time.Duration, folder string) (err error) {
	shrunk := map[checker.Promise]bool{}
	for _, failure := range failures {
		printFailure(out, failure)
		if failure.InFleet {
			fmt.Fprintf(out, "     in its fleet: nodehealth sim replay %d\n", failure.Seed)
			continue
		}
		if shrunk[failure.Violation.Promise] || ctx.Err() != nil {
			continue
		}
		script, shrinkErr := swarm.Shrink(ctx, failure.Seed, duration)
		if shrinkErr != nil {
			fmt.Fprintln(out, "     not shrunk:", shrinkErr)
			continue
		}
		shrunk[failure.Violation.Promise] = true
		file := filepath.Join(folder, fmt.Sprintf("swarm-%d.yaml", failure.Seed))
		writeErr := os.WriteFile(file, scenario.Marshal(script), 0o600)
		if writeErr != nil {
			err = errors.Join(err, writeErr)
			continue
		}
		fmt.Fprintf(out, "     shrunk to %s: nodehealth sim run --trace %s\n", terminal.Count(len(script.Steps), "step"), text.Printable(file))
	}
	return err
}

func printFailure(out io.Writer, failure swarm.Outcome) {
	fmt.Fprintf(out, "FAIL seed %d: %s\n", failure.Seed, text.Printable(failure.Violation.String()))
}

func replayCommand() *cobra.Command {
	var duration time.Duration
	command := &cobra.Command{
		Use:   "replay SEED",
		Short: "Show one seed of the swarm as a timeline",
		Long: `Run one seed of the swarm, and print its node, its faults, what the host did, and each change of status
and verdict. Give the --duration that the swarm had.

The exit code is 0 when the seed passes, 1 when it fails, and 2 for a bad argument.`,
		Example: "  nodehealth sim replay 42",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			seed, err := strconv.ParseUint(args[0], 10, 64)
			if err != nil {
				return fmt.Errorf("the seed is %q, and must be a whole number that is not negative and fits in 64 bits", args[0])
			}
			out := command.OutOrStdout()
			outcome, err := swarm.Replay(command.Context(), seed, duration, out)
			if err != nil {
				return err
			}
			if outcome.Violation == nil {
				return conclude(out, 1, 0)
			}
			printFailure(out, outcome)
			return conclude(out, 0, 1)
		},
	}
	addDurationFlag(command, &duration)
	return command
}
