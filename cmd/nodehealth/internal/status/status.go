// Package status is the command that shows one node's health to a person.
package status

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/client"
	"github.com/nodehealth/nodehealth/internal/terminal"
)

// Command returns the status command.
func Command() *cobra.Command {
	var output terminal.Output
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "status URL",
		Short: "Show a node's verdicts, their causes and its components",
		Long: `Status shows whether a node is ready and live, what is wrong with it, and the tree of its components.
It asks the node's diagnostics, with the secret in NODEHEALTH_TOKEN if there is one. Refused there, it shows
the statuses and reasons that the open handler gives.

It exits 0 when the node answered, whatever its health, and 2 when it did not. Use check for a verdict.`,
		Example: `  nodehealth status localhost:8080
  nodehealth status localhost:8080 --watch
  nodehealth status localhost:8080 --json | jq .causes`,
		Args:              client.URLArguments(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			return run(cmd, args[0], &output, timeout)
		},
	}
	output.AddJSONFlag(cmd)
	output.AddWatchFlags(cmd)
	cmd.Flags().DurationVar(&timeout, "timeout", client.DefaultTimeout, "how long to wait for an answer")
	return cmd
}

func run(cmd *cobra.Command, typed string, output *terminal.Output, timeout time.Duration) error {
	nodes, address, err := client.Connect(typed, timeout)
	if err != nil {
		return err
	}
	defer nodes.Close()

	if output.Watching {
		return output.Watch(cmd.Context(), cmd.OutOrStdout(), func() terminal.View {
			health, err := nodes.Health(cmd.Context(), address)
			if err != nil {
				return silence{Error: err.Error()}
			}
			return view{address, health}
		})
	}
	health, err := nodes.Health(cmd.Context(), address)
	if err != nil {
		return err
	}
	return output.Show(cmd.OutOrStdout(), view{address, health})
}

// silence is a round of --watch in which the node gave no answer.
type silence struct {
	Error string `json:"error"`
}

func (s silence) Draw(page *terminal.Page) { page.Line(terminal.Red.Text(s.Error)) }
