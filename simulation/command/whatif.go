package command

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/optionsfile"
	"github.com/nodehealth/nodehealth/simulation/internal/fleet"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
	"github.com/nodehealth/nodehealth/simulation/internal/whatif"
)

func whatifCommand() *cobra.Command {
	var path string
	var kubelet whatif.Kubelet
	var sizes []int
	command := &cobra.Command{
		Use:   "whatif",
		Short: "Show what a kubelet would do in the standard incidents",
		Long: `Show, for a set of options and a kubelet's probe settings, when each standard incident takes the node
out of the load balancer, whether and when it is restarted, and when it is back. Each row comes from a
simulated run.

Then show what becomes of a fleet whose nodes all stall at once, with peers and without.`,
		Example: "  nodehealth sim whatif\n  nodehealth sim whatif --options health.yaml --period 5s --failure-threshold 2",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			options := actors.DefaultOptions()
			if command.Flags().Changed("options") {
				options, err = optionsfile.Load(path, actors.DefaultOptions())
				if err != nil {
					return err
				}
			}
			if err := whatif.CheckFleets(sizes); err != nil {
				return fmt.Errorf("--nodes: %w", err)
			}
			rows, err := whatif.Table(command.Context(), options, kubelet)
			if err != nil {
				return err
			}
			if err := printTable(command.OutOrStdout(), kubelet, rows); err != nil {
				return err
			}
			fleets, err := whatif.Fleets(command.Context(), options, kubelet, sizes)
			if err != nil {
				return err
			}
			return printFleets(command.OutOrStdout(), fleets)
		},
	}
	command.Flags().StringVar(&path, "options", "", "a YAML `file` of the runtime's options; the rest keep their defaults")
	command.Flags().DurationVar(&kubelet.Period, "period", 10*time.Second, "the time between two of the kubelet's probes")
	command.Flags().DurationVar(&kubelet.Timeout, "timeout", time.Second, "how long the kubelet waits for an answer")
	command.Flags().IntVar(&kubelet.FailureThreshold, "failure-threshold", 3, "the `number` of failed probes in a row at which the kubelet acts")
	command.Flags().IntSliceVar(&sizes, "nodes", []int{3, 30, 1000}, "the `sizes` of the fleets")
	return command
}

func printTable(out io.Writer, kubelet whatif.Kubelet, rows []whatif.Row) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "The kubelet probes every %s, waits %s, and acts on failure number %d. Times count from the incident's start.\n\n",
		scenario.Format(kubelet.Period), scenario.Format(kubelet.Timeout), kubelet.FailureThreshold)
	fmt.Fprintln(table, "INCIDENT\tLEAVES THE LOAD BALANCER\tRESTARTED\tBACK")
	for _, row := range rows {
		notBack := "never"
		if row.Restarted != whatif.Never {
			notBack = "after the restart"
		} else if row.Leaves == whatif.Never {
			notBack = "-"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", row.Incident, when(row.Leaves, "never"), when(row.Restarted, "never"), when(row.Back, notBack))
	}
	return table.Flush()
}

func printFleets(out io.Writer, rows []whatif.FleetRow) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "\nEvery node of a fleet stalls at once, and a restart takes %s. Capacity is the nodes that are not down for one.\n\n", scenario.Format(whatif.RestartTakes))
	fmt.Fprintln(table, "A RESTART\tNODES\tPEERS\tRESTARTS IN AN HOUR\tLEAST CAPACITY\tALL CURED")
	for _, row := range rows {
		effect, notCured := "does not help", "-"
		if row.Curable {
			effect, notCured = "cures it", "not in the hour"
		}
		line := func(peers string, s fleet.Summary) {
			fmt.Fprintf(table, "%s\t%d\t%s\t%d\t%d (%d%%)\t%s\n", effect, row.Nodes, peers, s.Restarts, s.LeastServing, 100*s.LeastServing/row.Nodes,
				when(s.AllCured, notCured))
		}
		line("without", row.Alone)
		line("with", row.Peers)
	}
	return table.Flush()
}

func when(at time.Duration, otherwise string) string {
	if at == whatif.Never {
		return otherwise
	}
	return scenario.Format(at)
}
