package errorscmd

import (
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/client"
	"github.com/nodehealth/nodehealth/internal/errlog"
	"github.com/nodehealth/nodehealth/internal/terminal"
	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/messages"
)

type view struct {
	Node       string      `json:"node,omitempty"`
	At         time.Time   `json:"at"`
	Components []component `json:"components"` // those with an ongoing error first
}

// component is an error history, with the current state of its component. Its kinds are in the order shown.
type component struct {
	messages.ErrorHistory
	Ongoing bool                     `json:"ongoing"`
	Status  messages.Status          `json:"status,omitempty"`
	Reason  messages.Reason          `json:"reason,omitempty"`
	State   messages.SupervisorState `json:"state,omitempty"`
}

func newView(histories []messages.ErrorHistory, report *messages.Report) view {
	standing := standingOf(histories, report)
	components := make([]component, len(histories))
	for i, history := range histories {
		slices.Reverse(history.Kinds)
		history.Kinds = ongoingFirst(history.Kinds, func(kind messages.ErrorKind) bool { return kind.Ongoing })
		components[i] = component{ErrorHistory: history, Ongoing: len(history.Kinds) > 0 && history.Kinds[0].Ongoing}
		if found := standing[history.Path]; found != nil {
			components[i].Status, components[i].Reason = found.Status, found.Reason
			if supervisor, ok := found.Details.(*messages.SupervisorDetails); ok {
				components[i].State = supervisor.State
			}
		}
	}
	components = ongoingFirst(components, func(c component) bool { return c.Ongoing })
	return view{Node: report.Node, At: report.At, Components: components}
}

// standingOf finds the component of each history.
func standingOf(histories []messages.ErrorHistory, report *messages.Report) map[string]*messages.Component {
	paths := make([]string, len(histories))
	for i, history := range histories {
		paths[i] = history.Path
	}
	return client.ComponentsAt(report, paths)
}

// ongoingFirst moves the items that are ongoing to the front, and otherwise keeps the order.
func ongoingFirst[T any](items []T, isOngoing func(T) bool) []T {
	ended := slices.DeleteFunc(slices.Clone(items), isOngoing)
	ongoing := slices.DeleteFunc(items, func(item T) bool { return !isOngoing(item) })
	return append(ongoing, ended...)
}

func (v view) Draw(page *terminal.Page) {
	if len(v.Components) == 0 {
		page.Linef("No errors.")
	}
	for i, c := range v.Components {
		if i > 0 {
			page.Line()
		}
		page.Table(0, [][]terminal.Span{{
			terminal.Bold.Text(c.Path), terminal.Status(c.Status), terminal.Plain.Text(string(c.Reason)), terminal.Plain.Text(string(c.State)),
		}})
		newest, earlier := c.groupEntries()
		if len(c.Kinds)+len(earlier) == 0 {
			page.Linef("  No errors.")
		}
		for _, kind := range c.Kinds {
			v.drawKind(page, kind, newest[keyOf(kind.Type, kind.Operation, kind.Message)])
		}
		for _, kind := range earlier {
			page.Line(terminal.Plain.Text("  "), terminal.Faint.Text("earlier"), terminal.Plain.Textf("  %s: %s", kind.Operation, kind.Message))
			page.Line(terminal.Faint.Textf("           %s before a restart, last %s ago (%s)",
				terminal.Count(kind.Count, "time"), terminal.Age(kind.Times[0], v.At), kind.Type))
		}
	}
}

// kindKey tells which kind an entry is of.
type kindKey struct {
	errorType, operation string
	wording              text.Wording
}

// keyOf uses only the start of the error's text, because a kind keeps no more than that.
func keyOf(errorType, operation, message string) kindKey {
	return kindKey{errorType, operation, text.WordingOf(text.Cut(message, errlog.MaxKindMessage))}
}

// groupEntries finds the newest entry of each kind of this run. A kind has none if its entries were pushed out, or if
// their texts have not been read. The entries from before a restart are grouped into kinds of their own, the newest
// first, each with its latest time and text.
func (c component) groupEntries() (newest map[kindKey]messages.ErrorEntry, earlier []*messages.ErrorKind) {
	newest = map[kindKey]messages.ErrorEntry{}
	kinds := map[kindKey]*messages.ErrorKind{}
	for _, entry := range slices.Backward(c.Errors) {
		key := keyOf(entry.Type, entry.Operation, entry.Message)
		switch _, seen := newest[key]; {
		case entry.EarlierRun && kinds[key] != nil:
			kinds[key].Count++
		case entry.EarlierRun:
			kinds[key] = &messages.ErrorKind{Type: entry.Type, Operation: entry.Operation, Count: 1, Times: []time.Time{entry.At}, Message: entry.Message}
			earlier = append(earlier, kinds[key])
		case !seen:
			newest[key] = entry
		}
	}
	return newest, earlier
}

func (v view) drawKind(page *terminal.Page, kind messages.ErrorKind, newest messages.ErrorEntry) {
	facts := []string{terminal.Count(kind.Count, "time")}
	if len(kind.Times) > 0 {
		facts = append(facts, "last "+terminal.Age(kind.Times[len(kind.Times)-1], v.At)+" ago")
	}
	if newest.InitialConnection {
		facts = append(facts, "before it had ever connected")
	}
	mark := terminal.Red.Text("ongoing")
	switch {
	case !kind.Ongoing:
		mark = terminal.Green.Text("cleared")
		if age := terminal.Age(kind.ClearedAt, v.At); age != "" {
			facts = append(facts, "cleared "+age+" ago")
		}
	case kind.Operation == string(messages.ReasonFatal):
		facts = append(facts, "NEEDS A RESTART")
	case kind.NeedsOperator:
		facts = append(facts, "NEEDS AN OPERATOR")
	case !kind.Dropped:
		facts = append(facts, "will be retried")
	}
	if kind.Dropped {
		facts = append(facts, "the message was dropped")
	}
	if strings.HasPrefix(newest.Message, kind.Message) { // a kind keeps only the start of the text
		kind.Message = newest.Message
	}
	page.Line(terminal.Plain.Text("  "), mark, terminal.Plain.Textf("  %s: %s", kind.Operation, kind.Message))
	page.Line(terminal.Faint.Textf("           %s (%s)", strings.Join(facts, ", "), kind.Type))
}
