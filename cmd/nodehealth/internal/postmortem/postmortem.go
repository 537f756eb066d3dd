// Package postmortem is the command that tells how a process ended, from the folder that it left.
package postmortem

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nodehealth/nodehealth/internal/postmortem"
	"github.com/nodehealth/nodehealth/internal/terminal"
)

// Command returns "nodehealth postmortem".
func Command() *cobra.Command {
	var asJSON bool
	var number int
	command := &cobra.Command{
		Use:   "postmortem DIR",
		Short: "Tell how the last run of a node ended",
		Long: `Tell how the last run of a node ended: the cause, what led up to it, and the stack with file and line.

DIR is the folder given to actors.WithPostMortem, or one that holds it as "postmortem", such as the
ledger's --data. It is only read, and a new run may be recording there meanwhile.

The exit code is 0 when there is a story to tell, however the run ended, and 2 when there is none.`,
		Example: "  nodehealth postmortem ./data\n  nodehealth postmortem --run 3 --json ./data",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("postmortem takes one folder, and was given %d", len(args))
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			story, err := postmortem.Read(args[0], number)
			if err != nil {
				return err
			}
			if asJSON {
				encoder := json.NewEncoder(command.OutOrStdout())
				encoder.SetIndent("", "  ")
				return encoder.Encode(story)
			}
			var page terminal.Page
			view{story}.Draw(&page)
			return page.PrintPlain(command.OutOrStdout())
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print everything that was recorded, as JSON")
	command.Flags().IntVar(&number, "run", postmortem.Latest, "the `number` of an earlier run, in place of the last that ended")
	return command
}
