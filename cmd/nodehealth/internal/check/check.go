// Package check is the command that asks one plain probe, for a container's HEALTHCHECK and for scripts.
package check

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/client"
	"github.com/nodehealth/nodehealth/internal/exit"
	"github.com/nodehealth/nodehealth/internal/terminal"
	"github.com/nodehealth/nodehealth/messages"
)

// Name is what the command is called.
const Name = "check"

// Failure is the exit code of every failure, bad usage included: Docker reserves 2.
const Failure = 1

const (
	defaultWait = time.Minute
	retryPause  = 200 * time.Millisecond
)

var adjectives = map[client.Route]string{client.Readiness: "ready", client.Liveness: "live", client.Startup: "started"}

type options struct {
	live, wait bool
	timeout    time.Duration
}

// Command returns the check command.
func Command() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   Name + " URL",
		Short: "Exit 0 if a node is ready, and 1 with the cause if not",
		Long: `Check asks whether a node is ready, or with --live whether it is live, and prints the cause if it is not.
It needs no secret. A URL that ends in /livez, /startupz or /readyz/NAME asks that question instead.

It exits 0 for yes, and 1 for anything else.`,
		Example: `  nodehealth check localhost:8080
  nodehealth check localhost:8080 --live
  nodehealth check localhost:8080 --wait --timeout 30s`,
		Args:              arguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.wait && !cmd.Flags().Changed("timeout") {
				o.timeout = defaultWait
			}
			return o.run(cmd, args[0])
		},
	}
	cmd.Flags().BoolVar(&o.live, "live", false, "ask for liveness instead of readiness")
	cmd.Flags().BoolVar(&o.wait, "wait", false, "keep asking until the answer is yes or the time is up")
	cmd.Flags().DurationVar(&o.timeout, "timeout", client.DefaultTimeout, "how long to take in all; with --wait, 1m unless given")
	return cmd
}

func arguments(cmd *cobra.Command, args []string) error {
	if len(args) == 2 && cmd.Flags().Changed("wait") {
		return errors.New("check takes one URL, and --wait takes no value: say how long with --timeout")
	}
	return client.URLArguments(1)(cmd, args)
}

func (o options) run(cmd *cobra.Command, typed string) error {
	node, err := client.NewNode(typed, o.timeout)
	if err != nil {
		return err
	}
	probe := node.Pasted
	switch {
	case o.live && probe.Route != client.Liveness:
		probe = client.Probe{Route: client.Liveness}
	case probe.Route == "":
		probe.Route = client.Readiness
	}

	failed, err := o.ask(cmd.Context(), node, probe)
	if err != nil {
		return err
	}
	var page terminal.Page
	page.Line(verdict(adjectives[probe.Route], failed)...)
	if err := page.Print(cmd.OutOrStdout()); err != nil || len(failed) == 0 {
		return err
	}
	return exit.Code(Failure)
}

// ask asks once, or with --wait until the probe passes. When the time is up it returns the last whole answer.
func (o options) ask(ctx context.Context, node client.Node, probe client.Probe) ([]messages.Check, error) {
	if o.wait {
		node.Timeout = min(o.timeout, client.DefaultTimeout) // one lost connection must not use up the wait
	}
	ctx, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()

	failed, err := node.Failed(ctx, probe)
	for o.wait && (err != nil || len(failed) > 0) {
		select {
		case <-ctx.Done():
			return failed, err
		case <-time.After(retryPause):
		}
		if again, againErr := node.Failed(ctx, probe); againErr == nil || ctx.Err() == nil {
			failed, err = again, againErr
		}
	}
	return failed, err
}

// glosses explain the checks whose names are not self-explanatory.
var glosses = map[messages.StallKind]string{
	messages.StallKernel:  " (commands begin and none finishes)",
	messages.StallDrivers: " (a pool runs nothing)",
}

func verdict(adjective string, failed []messages.Check) []terminal.Span {
	if len(failed) == 0 {
		return []terminal.Span{terminal.Green.Text(adjective)}
	}
	causes := make([]string, len(failed))
	for i, check := range failed {
		causes[i] = check.Name
		if check.Name != string(check.Reason) {
			causes[i] += " " + string(check.Reason)
		}
		causes[i] += glosses[messages.StallKind(check.Name)]
	}
	return []terminal.Span{terminal.Red.Text("not " + adjective), terminal.Plain.Text(": " + strings.Join(causes, ", "))}
}
