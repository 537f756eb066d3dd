// Package maintenance is the command that takes a node out of the balancer, or puts off its restarts, for a time.
package maintenance

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/client"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/terminal"
	"github.com/nodehealth/nodehealth/internal/wire"
)

// Command returns the maintenance command.
func Command() *cobra.Command {
	var asked rules.Maintenance
	var end bool
	cmd := &cobra.Command{
		Use:   "maintenance URL",
		Short: "Take a node out of the balancer, or put off its restarts, for a time",
		Long: `Maintenance makes a node unready, keeps its stalls from failing liveness, or both. It takes a time, of a day
at most, and a reason. It replaces any other, and ends by itself or with the process. With no flag, the command
shows the one in force.

It needs the node's diagnostics, and their secret in NODEHEALTH_TOKEN. It exits 0 when the node has done it, and
2 when it has not.`,
		Example: `  nodehealth maintenance localhost:8080 --unready --for 30m --reason "moving to a new disk"
  nodehealth maintenance localhost:8080 --no-restart --for 2h --reason "attaching a debugger"
  nodehealth maintenance localhost:8080 --end`,
		Args: client.URLArguments(1),
	}
	flags := cmd.Flags()
	flags.BoolVar(&asked.Unready, "unready", false, "take the node out of the balancer")
	flags.BoolVar(&asked.NoRestart, "no-restart", false, "keep its stalls from failing liveness")
	flags.DurationVar(&asked.For, "for", 0, "how long it lasts, such as 30m")
	flags.StringVar(&asked.Reason, "reason", "", "why, for whoever finds the node so")
	flags.BoolVar(&end, "end", false, "end it now")
	var method string
	var content []byte
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		begins := slices.ContainsFunc([]string{"unready", "no-restart", "for", "reason"}, flags.Changed)
		method, content, err = request(begins, end, asked)
		return err
	}
	client.Ask(cmd, func(ctx context.Context, node client.Node, _ []string) (terminal.View, error) {
		answer, err := node.Maintenance(ctx, method, content)
		return view(answer), err
	})
	return cmd
}

// request returns the HTTP request that the flags stand for.
func request(begins, end bool, asked rules.Maintenance) (method string, content []byte, err error) {
	switch {
	case begins && end:
		return "", nil, errors.New("--end goes with none of --unready, --no-restart, --for and --reason")
	case end:
		return http.MethodDelete, nil, nil
	case !begins:
		return http.MethodGet, nil, nil
	}
	if err := asked.Validate(); err != nil {
		return "", nil, errors.Join(err, errors.New("give --for, --reason, and --unready or --no-restart or both"))
	}
	content, err = json.Marshal(wire.MaintenanceRequest{For: asked.For.String(), Reason: asked.Reason, Unready: asked.Unready, NoRestart: asked.NoRestart})
	return http.MethodPut, content, err
}

type view wire.Maintenance

func (v view) Draw(page *terminal.Page) {
	m := v.Maintenance
	if m == nil {
		page.Line(terminal.Bold.Text(v.Node), terminal.Plain.Text(" is not in maintenance."))
		return
	}
	page.Line(terminal.Bold.Text(v.Node), terminal.Plain.Textf(" is in maintenance until %s: %s", m.Until.Format(time.RFC3339), m.Reason))
	if m.Unready {
		page.Line(terminal.Yellow.Text("  It is out of the balancer."))
	}
	if m.NoRestart {
		page.Line(terminal.Yellow.Text("  No stall will restart it."))
	}
}
