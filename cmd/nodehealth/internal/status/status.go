// Package status is the command that shows one node's health to a person.
package status

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/chain"
	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/client"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/terminal"
	"github.com/nodehealth/nodehealth/messages"
)

// Command returns the status command.
func Command() *cobra.Command {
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
		Args: client.URLArguments(1),
	}
	output := client.Ask(cmd, func(ctx context.Context, node client.Node, _ []string) (terminal.View, error) {
		health, err := node.Health(ctx)
		return view{node.Address, health}, err
	})
	output.AddWatchFlags(cmd)
	return cmd
}

const causesShown = 10 // the tree has the rest

type view struct {
	address client.Address
	health  *client.Health
}

// MarshalJSON gives the report, or only those of its fields that the open handler's answer has.
func (v view) MarshalJSON() ([]byte, error) {
	h := v.health
	if h.Limit == "" {
		return json.Marshal(h.Report)
	}
	return json.Marshal(struct {
		Ready bool `json:"ready"`
		Live  bool `json:"live"`
		messages.Verdict
		Causes     []string            `json:"causes"`
		Components messages.Components `json:"components"`
		Limited    client.Limit        `json:"limited"`
	}{h.Ready, h.Live, h.Verdict, h.Causes, h.Components, h.Limit})
}

func (v view) Draw(page *terminal.Page) {
	h := v.health
	page.Line(terminal.Bold.Text(cmp.Or(h.Node, v.address.String())), terminal.Plain.Text(" is "),
		answer(h.Ready, "ready"), terminal.Plain.Text(" and "), answer(h.Live, "live"))
	if h.Diagnosis != nil {
		page.Heading("Diagnosis")
		page.Diagnosis(*h.Diagnosis)
	} else {
		v.drawStillWork(page)
	}
	page.Heading("Wait chain")
	for _, line := range chain.Lines(chain.Of(&h.Report)) {
		page.Line(terminal.Plain.Text("  " + line))
	}
	v.drawCauses(page)
	v.drawEvidence(page)
	v.drawPostMortem(page)
	page.Heading("Components")
	page.Table(2, v.appendTree(nil, h.Components, 0))
	drawHints(page, h.Find("routes"))
	if h.Limit != "" {
		page.Line()
		page.Linef("Only the open handler answered, because %s to see more.", h.Limit)
	}
}

func answer(yes bool, adjective string) terminal.Span {
	if yes {
		return terminal.Green.Text(adjective)
	}
	return terminal.Red.Text("NOT " + strings.ToUpper(adjective))
}

// drawStillWork shows work that stands still and has not been judged. The node is still UP, so it has no diagnosis.
func (v view) drawStillWork(page *terminal.Page) {
	for _, component := range v.health.Components {
		if liveness, ok := component.Details.(*messages.LivenessDetails); ok {
			for _, clock := range slices.DeleteFunc(slices.Clone(liveness.Clocks), func(c messages.StallClock) bool { return c.Since.IsZero() }) {
				page.Line(terminal.Yellow.Textf("  Not judged yet: %s for %s.", rules.StillWork(clock.Kind, clock.Source), terminal.Age(clock.Since, v.health.At)))
			}
		}
	}
}

// lasted says for how long a cause has lasted. The diagnosis knows when its trouble began, and a component only
// knows when it entered its status.
func (v view) lasted(path string, cause *messages.Component) string {
	since := cause.Since
	if d := v.health.Diagnosis; d != nil && d.Component == path && !d.Since.IsZero() {
		since = d.Since
	}
	switch store := storeOf(cause.Details); {
	case since.IsZero():
		return ""
	case cause.Kind == messages.KindProcess && cause.Reason == messages.ReasonPaused: // its sentence has the length
		return ""
	case store != nil && !store.TroubleEnded.IsZero() && cause.Status != messages.Down:
		return "ended " + terminal.Age(store.TroubleEnded, v.health.At) + " ago"
	default:
		return "for " + terminal.Age(since, v.health.At)
	}
}

func (v view) drawCauses(page *terminal.Page) {
	page.Heading("Causes")
	for _, path := range terminal.First(v.health.Causes, causesShown) {
		cause := v.health.Find(path)
		if cause == nil {
			continue
		}
		page.Table(2, [][]terminal.Span{{
			terminal.Bold.Text(path), terminal.Status(cause.Status), terminal.Plain.Text(string(cause.Reason)), terminal.Faint.Text(v.lasted(path, cause)),
		}})
		if cause.Message != "" {
			page.Line(terminal.Plain.Text("    " + cause.Message))
		}
		switch last, store := lastError(cause.Details), storeOf(cause.Details); {
		case last == "":
		case store != nil && !store.TroubleEnded.IsZero():
			page.Line(terminal.Faint.Text("    last error, now cleared: " + last))
		default:
			page.Line(terminal.Faint.Text("    last error: "), terminal.Plain.Text(last))
		}
	}
	page.Omitted("  and %d more", len(v.health.Causes)-causesShown)
}

// storeOf returns the store whose trouble a component shows, or nil.
func storeOf(details messages.Details) *messages.StoreDetails {
	if group, ok := details.(*messages.LeaseGroupDetails); ok && group.LeaseStore.Status != messages.Up {
		return &group.LeaseStore.StoreDetails
	}
	store, _ := details.(*messages.StoreDetails)
	return store
}

// lastError reads the field that has the same name in the details of every kind that keeps errors.
func lastError(details messages.Details) string {
	if store := storeOf(details); store != nil {
		return store.LastError
	}
	if fields := reflect.Indirect(reflect.ValueOf(details)); fields.Kind() == reflect.Struct && fields.FieldByName("LastError").IsValid() {
		return fields.FieldByName("LastError").String()
	}
	return ""
}

// drawEvidence shows the newest evidence of each piece of work.
func (v view) drawEvidence(page *terminal.Page) {
	newestFirst := slices.Clone(v.health.Evidence)
	slices.SortStableFunc(newestFirst, func(a, b messages.Evidence) int { return b.At.Compare(a.At) })
	var rows [][]terminal.Span
	seen := map[[3]string]bool{}
	for _, evidence := range newestFirst {
		if work := [3]string{string(evidence.Stall), evidence.Component, evidence.Source}; !seen[work] {
			seen[work] = true
			summary := terminal.Plain.Text(rules.WithoutAge(evidence)) // the causes have the current age
			if !evidence.EndedAt.IsZero() {
				summary = terminal.Faint.Textf("ended %s ago: %s", terminal.Age(evidence.EndedAt, v.health.At), evidence.Summary)
			}
			rows = append(rows, []terminal.Span{terminal.Faint.Text(terminal.Age(evidence.At, v.health.At) + " ago"), summary})
		}
	}
	page.Heading("Evidence")
	page.Table(2, rows)
}

var endings = map[messages.Ending]string{
	messages.EndedCleanly: "ended cleanly",
	messages.EndedFatal:   "ended with a fatal error",
	messages.EndedKilled:  "was killed with no warning",
}

func (v view) drawPostMortem(page *terminal.Page) {
	record := v.health.PostMortem
	if record == nil {
		return
	}
	if run := record.Previous; run != nil {
		page.Line()
		story := fmt.Sprintf(", last seen %s ago.", terminal.Age(run.LastSeen, v.health.At))
		if run.Restarts > 1 {
			story += fmt.Sprintf(" That makes %d restarts in a row.", run.Restarts)
		}
		page.Line(terminal.Bold.Text("The previous run "+cmp.Or(endings[run.Ending], string(run.Ending))), terminal.Plain.Text(story))
		if run.Cause != "" {
			page.Line(terminal.Plain.Text("  " + run.Cause))
		}
	}
	if record.Problem != "" {
		page.Line()
		page.Line(terminal.Yellow.Text("The post-mortem is not being recorded: "), terminal.Plain.Text(record.Problem))
	}
}

// drawHints prints how to name the routes of each server whose routes all count as one.
func drawHints(page *terminal.Page, servers *messages.Component) {
	if servers == nil {
		return
	}
	for _, server := range servers.Components {
		if details, ok := server.Details.(*messages.RoutesDetails); ok && details.Hint != "" {
			page.Line()
			page.Line(terminal.Yellow.Text("routes/"+server.Name+": "), terminal.Plain.Text(details.Hint))
		}
	}
}
