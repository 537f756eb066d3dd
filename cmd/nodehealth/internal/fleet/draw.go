package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nodehealth/nodehealth/cmd/nodehealth/internal/client"
	"github.com/nodehealth/nodehealth/internal/terminal"
	"github.com/nodehealth/nodehealth/messages"
)

// How much of a long list is spelled out. The JSON has all of it.
const (
	diagnosesShown = 3
	causesShown    = 20
	waitsShown     = 10
	namesShown     = 5
	rangesShown    = 20
)

// Draw puts the conclusions above the rows, which may be a thousand.
func (s summary) Draw(page *terminal.Page) {
	counts := fmt.Sprintf("%s: %d ready, %d live", terminal.Count(len(s.Nodes), "node"), s.Ready, s.Live)
	if s.Unreachable > 0 {
		counts += fmt.Sprintf(", %d unreachable", s.Unreachable)
	}
	page.Line(terminal.Bold.Text(counts))
	s.drawDiagnoses(page)
	s.drawCauses(page)
	page.Heading("Restarts put off")
	for _, w := range terminal.First(s.Waits, waitsShown) {
		page.Line(terminal.Plain.Text("  "+terminal.Some(w.Nodes, namesShown)+": "), terminal.Yellow.Text(w.String()))
	}
	page.Omitted("  and %d more", len(s.Waits)-waitsShown)
	page.Heading("Partitions")
	for _, group := range s.Partitions {
		group.draw(page)
	}
	page.Line()
	page.Table(0, s.rows())
	s.drawNotes(page)
}

// drawDiagnoses gives one diagnosis for each set of nodes that share their first cause. The gravest set comes first,
// and then the largest.
func (s summary) drawDiagnoses(page *terminal.Page) {
	type likeness struct {
		cause
		helps messages.RestartHelps
	}
	var sets [][]node
	places := map[likeness]int{}
	for _, n := range s.Nodes {
		if n.Diagnosis == nil || len(n.Causes) == 0 {
			continue
		}
		key := likeness{n.Causes[0], n.Diagnosis.RestartHelps}
		if _, known := places[key]; !known {
			places[key], sets = len(sets), append(sets, nil)
		}
		sets[places[key]] = append(sets[places[key]], n)
	}
	slices.SortStableFunc(sets, func(a, b []node) int { return cmp.Or(b[0].gravity()-a[0].gravity(), len(b)-len(a)) })
	for _, set := range terminal.First(sets, diagnosesShown) {
		title := "Diagnosis of " + set[0].name()
		if len(set) > 1 {
			title += fmt.Sprintf(", and of %d more like it", len(set)-1)
		}
		page.Heading(title)
		page.Diagnosis(*set[0].Diagnosis)
	}
	page.Omitted("  and %d more, in --json", len(sets)-diagnosesShown)
}

func (s summary) drawCauses(page *terminal.Page) {
	page.Heading("Causes")
	answered := len(s.Nodes) - s.Unreachable
	for _, c := range terminal.First(s.Causes, causesShown) {
		var who, which string
		switch holders := len(c.Nodes); {
		case answered == 1: // nothing is known of the others
			who = c.Nodes[0]
		case holders == len(s.Nodes):
			who = fmt.Sprintf("all %d", holders)
		case holders == answered:
			who = fmt.Sprintf("all %d that answered", holders)
		case holders == 1:
			who = "only " + c.Nodes[0]
		default:
			who, which = fmt.Sprintf("%d of %d", holders, len(s.Nodes)), " ("+terminal.Some(c.Nodes, namesShown)+")"
		}
		page.Line(terminal.Plain.Text("  "+who+": "), terminal.StyleOf(c.Status).Text(c.String()), terminal.Plain.Text(which))
	}
	page.Omitted("  and %d more", len(s.Causes)-causesShown)
}

func (o ownership) draw(page *terminal.Page) {
	line := func(finding terminal.Span) { page.Line(terminal.Plain.Text("  "+o.Group+": "), finding) }
	if len(o.Unowned) > 0 {
		line(terminal.Red.Text("no owner for " + ranges(o.Unowned)))
	}
	byOwners := map[string][]int{}
	for _, c := range o.Contested {
		owners := fmt.Sprintf("%d owners (%s)", len(c.Owners), terminal.Some(c.Owners, namesShown))
		byOwners[owners] = append(byOwners[owners], c.Partition)
	}
	for _, owners := range slices.Sorted(maps.Keys(byOwners)) {
		line(terminal.Red.Text(owners + " for " + ranges(byOwners[owners])))
	}
	switch {
	case len(o.Unknown) > 0:
		unheard := cmp.Or(terminal.Some(o.Unheard, namesShown), "every node that may run it")
		line(terminal.Yellow.Textf("owner not known for %s, without an answer from %s", ranges(o.Unknown), unheard))
	case !o.broken():
		line(terminal.Plain.Textf("all %d have an owner", o.Partitions))
	}
}

// ranges gives sorted partitions as "0-3, 7".
func ranges(partitions []int) string {
	var runs []string
	for i, partition := range partitions {
		if i == 0 || partition != partitions[i-1]+1 {
			runs = append(runs, strconv.Itoa(partition))
		} else if i+1 == len(partitions) || partitions[i+1] != partition+1 {
			runs[len(runs)-1] += "-" + strconv.Itoa(partition)
		}
	}
	return terminal.Some(runs, rangesShown)
}

func (s summary) rows() [][]terminal.Span {
	var header []terminal.Span
	for title := range strings.FieldsSeq("ADDRESS NODE READY LIVE STATUS CAUSE") {
		header = append(header, terminal.Faint.Text(title))
	}
	rows := [][]terminal.Span{header}
	unknown := terminal.Plain.Text("?")
	for _, n := range s.Nodes {
		address := terminal.Plain.Text(n.Address)
		if !n.Reachable {
			rows = append(rows, []terminal.Span{address, unknown, unknown, unknown, terminal.Red.Text("unreachable"), terminal.Plain.Text(n.Error)})
			continue
		}
		causes := make([]string, len(n.Causes))
		for i, c := range n.Causes {
			causes[i] = c.String()
		}
		rows = append(rows, []terminal.Span{
			address, terminal.Plain.Text(cmp.Or(n.ID, "?")), yesOrNo(n.Ready), yesOrNo(n.Live),
			terminal.Status(n.Status), terminal.Plain.Text(cmp.Or(terminal.Some(causes, 1), "-")),
		})
	}
	return rows
}

func yesOrNo(yes bool) terminal.Span {
	if yes {
		return terminal.Green.Text("yes")
	}
	return terminal.Red.Text("no")
}

func (s summary) drawNotes(page *terminal.Page) {
	limited := map[client.Limit]int{}
	for _, n := range s.Nodes {
		if n.Limited != "" {
			limited[n.Limited]++
		}
	}
	if len(limited) > 0 || len(s.RepeatedIDs) > 0 {
		page.Line()
	}
	for _, limit := range slices.Sorted(maps.Keys(limited)) {
		page.Linef("%s gave no id or partitions, because %s.", terminal.Count(limited[limit], "node"), limit)
	}
	if len(s.RepeatedIDs) > 0 {
		page.Line(terminal.Yellow.Textf("More than one address answers as %s.", terminal.Some(s.RepeatedIDs, namesShown)))
	}
}
