package client

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodehealth/nodehealth/internal/terminal"
)

// URLArguments accepts a URL and what may follow it, up to most arguments in all. Its errors quote no argument,
// since an argument may hold a password.
func URLArguments(most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) == 0:
			return fmt.Errorf("%s needs the URL of a node, as in: %s localhost:8080", cmd.Name(), cmd.CommandPath())
		case len(args) > most:
			return fmt.Errorf("too many arguments; use it as: %s", cmd.UseLine())
		}
		return nil
	}
}

// NewNode reads the URL and the timeout that were typed.
func NewNode(typed string, timeout time.Duration) (Node, error) {
	address, err := ParseAddress(typed)
	return Node{address, timeout}, cmp.Or(err, CheckTimeout(timeout))
}

// CheckTimeout refuses a --timeout that is not above zero.
func CheckTimeout(timeout time.Duration) error {
	if timeout <= 0 {
		return fmt.Errorf("--timeout is %v; it must be above zero", timeout)
	}
	return nil
}

// Question is what a command asks of one node. It gets the arguments that follow the node's URL.
type Question func(ctx context.Context, node Node, args []string) (terminal.View, error)

// Ask has cmd put a question to the node that its first argument names, and show the answer. The command gets the flags
// --timeout and --json. The caller may add --watch to the returned output.
func Ask(cmd *cobra.Command, question Question) *terminal.Output {
	var output terminal.Output
	output.AddJSONFlag(cmd)
	timeout := cmd.Flags().Duration("timeout", DefaultTimeout, "how long to wait for an answer")
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		node, err := NewNode(args[0], *timeout)
		if err != nil {
			return err
		}
		return output.Show(cmd, func() (terminal.View, error) { return question(cmd.Context(), node, args[1:]) })
	}
	return &output
}
