// Package advise is the command that proposes thresholds for a node.
package advise

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/client"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/terminal"
	"github.com/nodehealth/nodehealth/messages"
)

const casesShown = 10 // --json has the rest

// Command returns the advise command.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "advise URL",
		Short: "Propose thresholds from the standstills and outages that a node has come through",
		Long: `Advise proposes stallTimeout, trialAfter and storeDownAfter from the longest standstills and outages that
this run of a node has come through, and says how long that run has been watched. It changes nothing, and
proposes nothing lower until the node has been watched for a day.

It asks the node's diagnostics, with the secret in NODEHEALTH_TOKEN if there is one. It exits 0 when the node
answered, and 2 when it did not.`,
		Example: `  nodehealth advise localhost:8080
  nodehealth advise localhost:8080 --json | jq .proposals`,
		Args: client.URLArguments(1),
	}
	client.Ask(cmd, func(ctx context.Context, node client.Node, _ []string) (terminal.View, error) {
		advice, err := node.Advice(ctx)
		return view(advice), err
	})
	return cmd
}

type view messages.Advice

func (v view) Draw(page *terminal.Page) {
	page.Line(terminal.Bold.Text(v.Node), terminal.Plain.Textf(" has been watched for %s.", evidence.Age(duration(v.Watched))))
	drawLongest(page, "Longest standstills", v.Standstills, func(s messages.Standstill) (messages.Seconds, string) {
		work := strings.TrimSpace(string(s.Kind) + " " + s.Source)
		if s.Unclear {
			work += " (unclear)"
		}
		return s.Length, work
	})
	drawLongest(page, "Longest outages", v.Outages, func(o messages.Outage) (messages.Seconds, string) { return o.Length, o.Store })

	// The node's own rows can be pasted into an options file.
	var node, overrides [][]terminal.Span
	for _, p := range v.Proposals {
		style, was := terminal.Plain, "as now"
		if p.Proposed != p.Current {
			style, was = terminal.Bold, "now "+duration(p.Current).String()
		}
		row := []terminal.Span{style.Textf("%s: %s", p.Option, duration(p.Proposed)), terminal.Faint.Textf("# %s: %s", was, p.Why)}
		if p.For == "" {
			node = append(node, row)
		} else {
			overrides = append(overrides, append([]terminal.Span{terminal.Plain.Text(p.For)}, row...))
		}
	}
	page.Heading("Proposed options")
	page.Table(2, node)
	page.Heading("Proposed overrides")
	page.Table(2, overrides)
}

func drawLongest[Case any](page *terminal.Page, title string, cases []Case, describe func(Case) (length messages.Seconds, of string)) {
	page.Heading(title)
	var rows [][]terminal.Span
	for _, c := range terminal.First(cases, casesShown) {
		length, of := describe(c)
		rows = append(rows, []terminal.Span{terminal.Plain.Text(evidence.Age(duration(length))), terminal.Plain.Text(of)})
	}
	page.Table(2, rows)
	page.Omitted("  and %d more", len(cases)-casesShown)
	if len(cases) == 0 {
		page.Line(terminal.Faint.Text("  none"))
	}
}

func duration(s messages.Seconds) time.Duration { return s.Duration().Round(time.Millisecond) }
