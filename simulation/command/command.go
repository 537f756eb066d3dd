// Package command is "nodehealth sim", which runs the real runtime on simulated time. It is the one door to the
// scenarios and the swarm, whose Go types are no part of the API.
package command

import "github.com/spf13/cobra"

// New returns the command "sim", with its subcommands.
func New() *cobra.Command {
	sim := &cobra.Command{
		Use:   "sim",
		Short: "Run the health runtime through simulated faults",
		// Without these two, cobra answers a mistyped subcommand with the help and exit code 0.
		Args: cobra.NoArgs,
		RunE: func(sim *cobra.Command, _ []string) error { return sim.Help() },
	}
	sim.AddCommand(
		runCommand(),
		swarmCommand(),
		replayCommand(),
		whatifCommand(),
	)
	return sim
}
