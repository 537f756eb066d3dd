// Package command provides "nodehealth sim", which runs the real health runtime on simulated time. Its subcommands are:
//
//   - run, which plays scenario files, or the built-in suite
//   - whatif, which shows what a kubelet would do in the standard incidents
//   - swarm, which searches for a bug with random nodes and faults
//   - replay, which shows one seed of the swarm as a timeline
//
// Scenarios and the swarm have no Go API besides this command. To test a service's own wiring from Go, use package
// [github.com/nodehealth/nodehealth/simulation].
package command

import "github.com/spf13/cobra"

// New returns the command "sim", with its subcommands. Execute it, or add it to a command of your own.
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
