package command

import (
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodehealth/nodehealth/simulation/internal/swarm"
)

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
