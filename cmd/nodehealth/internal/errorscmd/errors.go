// Package errorscmd is the command that shows the errors that a node remembers.
package errorscmd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/client"
	"github.com/nodehealth/nodehealth/internal/terminal"
	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/messages"
)

// Command returns the errors command.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "errors URL [ID]",
		Short: "Show a node's errors by kind, the ongoing ones first",
		Long: `Errors shows what each supervisor, store and other component was trying to do when it failed, whether that
is still going on, and whether it is retried or waits for a person. ID is a supervisor's name, or the path of
any component. It needs the node's diagnostics, with their secret in NODEHEALTH_TOKEN if they have one.

It exits 0 when the node answered, with errors or without, and 2 when it did not or ID is unknown.`,
		Example: `  nodehealth errors localhost:8080
  nodehealth errors localhost:8080 ingest
  nodehealth errors localhost:8080 stores/events --json`,
		Args: client.URLArguments(2),
	}
	client.Ask(cmd, ask)
	return cmd
}

func ask(ctx context.Context, node client.Node, id []string) (terminal.View, error) {
	histories, report, err := node.Errors(ctx)
	if err != nil {
		return nil, err
	}
	report = cmp.Or(report, &messages.Report{At: time.Now()})
	if len(id) > 0 {
		history, err := pick(id[0], histories, report)
		if err != nil {
			return nil, err
		}
		histories = []messages.ErrorHistory{history}
	}
	return newView(histories, report), nil
}

// pick returns the history of the supervisor called id, or else of the component whose path it is.
func pick(id string, histories []messages.ErrorHistory, report *messages.Report) (messages.ErrorHistory, error) {
	for _, path := range []string{messages.PathSupervisors + "/" + id, id} {
		if i := slices.IndexFunc(histories, func(h messages.ErrorHistory) bool { return h.Path == path }); i >= 0 {
			return histories[i], nil
		}
		// A parent has no history, and "no errors" would hide its children's.
		if component := report.Find(path); component != nil && component.Kind != "" {
			return messages.ErrorHistory{Path: path, Errors: []messages.ErrorEntry{}, Kinds: []messages.ErrorKind{}}, nil
		}
	}

	var known []string
	if supervisors := report.Find(messages.PathSupervisors); supervisors != nil {
		for _, supervisor := range supervisors.Components {
			known = append(known, supervisor.Name)
		}
	}
	standing := standingOf(histories, report)
	for _, history := range histories {
		if component := standing[history.Path]; component == nil || component.Kind != messages.KindSupervisor {
			known = append(known, history.Path)
		}
	}
	err := fmt.Errorf("the node has no supervisor or error history called %q", text.Mask(id))
	if len(known) > 0 {
		err = fmt.Errorf("%w; it has %s", err, text.Printable(terminal.Some(known, 10)))
	}
	return messages.ErrorHistory{}, err
}
