// Package fleet is the command that asks many nodes at once, and tells a shared outage from one node's problem.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/client"
	"github.com/nodehealth/nodehealth/internal/exit"
	"github.com/nodehealth/nodehealth/internal/terminal"
)

const unhealthy = 1 // the exit code

// Command returns the fleet command.
func Command() *cobra.Command {
	var output terminal.Output
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "fleet URL...",
		Short: "Ask many nodes at once, and group them by cause",
		Long: `Fleet asks the nodes of one cluster, all at once. It groups them by cause, says whose restart waits for whom,
names the partitions that have no owner or more than one, and shows a row for each node. Node ids, waits and
partitions come from the diagnostics, whose secret is in NODEHEALTH_TOKEN; without them it shows what the open
handlers give.

It exits 0 when every node is ready and live and no partition is known to have no owner or two, 1 when
that is not so or a node did not answer, and 2 for bad usage.`,
		Example: `  nodehealth fleet localhost:8080 localhost:8081 localhost:8082
  nodehealth fleet --watch $(cat nodes.txt)
  nodehealth fleet --json $(cat nodes.txt) | jq .causes`,
		Args:              client.URLArguments(math.MaxInt),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			return run(cmd, args, &output, timeout)
		},
	}
	output.AddJSONFlag(cmd)
	output.AddWatchFlags(cmd)
	cmd.Flags().DurationVar(&timeout, "timeout", client.DefaultTimeout, "how long to wait for the slowest node")
	return cmd
}

func run(cmd *cobra.Command, args []string, output *terminal.Output, timeout time.Duration) error {
	addresses, err := parseAddresses(args)
	if err := cmp.Or(err, client.CheckTimeout(timeout)); err != nil {
		return err
	}
	var found summary
	err = output.Show(cmd, func() (terminal.View, error) {
		found = summarise(askAll(cmd.Context(), addresses, timeout))
		if cmd.Context().Err() != nil {
			return nil, errors.New("interrupted")
		}
		return found, nil
	})
	if err != nil || output.Watching || found.Healthy {
		return err
	}
	return exit.Code(unhealthy)
}

// parseAddresses drops repeated addresses. The arguments are often a file's lines, so it also drops the byte
// order mark and the carriage returns that a shell leaves in them.
func parseAddresses(args []string) ([]client.Address, error) {
	var addresses []client.Address
	seen := map[string]bool{}
	for i, typed := range args {
		trimmed := strings.Trim(typed, "\ufeff\r")
		if trimmed == "" && typed != "" { // an empty argument is an unset variable, and a node that would go unasked
			continue
		}
		address, err := client.ParseAddress(trimmed)
		if err != nil {
			return nil, fmt.Errorf("argument %d: %w", i+1, err)
		}
		if !seen[address.String()] {
			seen[address.String()] = true
			addresses = append(addresses, address)
		}
	}
	if len(addresses) == 0 {
		return nil, errors.New("every argument is blank; fleet needs the URL of a node")
	}
	return addresses, nil
}

// askAll asks every node at once. Nodes that hang would fill a pool of workers, and each poolful would cost a timeout.
func askAll(ctx context.Context, addresses []client.Address, timeout time.Duration) []node {
	answers := make([]node, len(addresses))
	var asking sync.WaitGroup
	for i, address := range addresses {
		asking.Go(func() {
			health, err := client.Node{Address: address, Timeout: timeout}.Health(ctx)
			if failure, failed := errors.AsType[*client.Failure](err); failed {
				answers[i] = unreachable(address.String(), failure.Cause)
			} else {
				answers[i] = newNode(address.String(), health)
			}
		})
	}
	asking.Wait()
	return answers
}
