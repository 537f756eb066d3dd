package client

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"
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

// Connect reads the URL that was typed, and returns a client for it, which the caller closes.
func Connect(typed string, timeout time.Duration) (*Client, Address, error) {
	address, err := ParseAddress(typed)
	if err != nil {
		return nil, address, err
	}
	nodes, err := New(timeout)
	return nodes, address, err
}
