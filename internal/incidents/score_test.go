package incidents

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/nodehealth/nodehealth/internal/incidents/testdata/shop/plan"
)

// result is one drawn incident, and what came of it.
type result struct {
	plan    plan.Plan
	restart restart
	wrong   bool
}

// group is a row of the score table.
type group struct {
	name string
	has  func(plan.Plan) bool
}

var (
	stopsComing    = group{"stops coming", func(p plan.Plan) bool { return natureOf(p.Ending) == stops }}
	isDeclared     = group{"is declared by the host", func(p plan.Plan) bool { return natureOf(p.Ending) == declared }}
	endsInBug      = group{"ends in a bug", func(p plan.Plan) bool { return natureOf(p.Ending) == bug }}
	endsInPlainBug = group{"ends in a bug, and does not look like an outage", func(p plan.Plan) bool { return endsInBug.has(p) && !looksLikeAnOutage(p) }}
	endsInTimeouts = group{"ends in timeouts", func(p plan.Plan) bool { return natureOf(p.Ending) == timesOut }}
	endsOutside    = group{"ends outside", func(p plan.Plan) bool { return natureOf(p.Ending) > timesOut && natureOf(p.Ending) < finishes }}
	moves          = group{"moves", func(p plan.Plan) bool { return natureOf(p.Ending) >= finishes }}
)

// traits are what tends to make a verdict hard.
var traits = []group{
	{"from the first piece of work", func(p plan.Plan) bool { return p.HealthyFor == 0 }},
	{"among 5,000 goroutines", func(p plan.Plan) bool { return p.Crowd > 0 }},
	{"a link spans two packages", func(p plan.Plan) bool {
		return slices.ContainsFunc(p.Links, func(l plan.Link) bool { return l.Package != l.OtherPackage })
	}},
}

func groups() []group {
	var all []group
	for _, class := range []group{stopsComing, isDeclared, endsInBug, endsInTimeouts, endsOutside, moves} {
		all = append(all, class)
		within := func(part group) {
			all = append(all, group{"  " + part.name, func(p plan.Plan) bool { return class.has(p) && part.has(p) }})
		}
		for _, work := range works {
			within(group{"work: " + string(work), func(p plan.Plan) bool { return p.Work == work }})
		}
		for _, trait := range traits {
			within(trait)
		}
		for _, row := range endings {
			within(group{"ending: " + string(row.ending), func(p plan.Plan) bool { return p.Ending == row.ending }})
		}
	}
	return append(all, endsInPlainBug, group{"all", func(plan.Plan) bool { return true }})
}

type tally struct {
	cases, wrong int
	restarts     [never + 1]int
}

func count(results []result, g group) tally {
	var sum tally
	for _, r := range results {
		if !g.has(r.plan) {
			continue
		}
		sum.cases++
		sum.restarts[r.restart]++
		if r.wrong {
			sum.wrong++
		}
	}
	return sum
}

func scoreTable(results []result) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\tcases\twrong")
	for r := range never + 1 {
		fmt.Fprint(table, "\t", r)
	}
	for _, g := range groups() {
		sum := count(results, g)
		if sum.cases == 0 {
			continue
		}
		fmt.Fprintf(table, "\n%s\t%d\t%d", g.name, sum.cases, sum.wrong)
		for _, restarts := range sum.restarts {
			fmt.Fprint(table, "\t", restarts)
		}
	}
	fmt.Fprintln(table)
	table.Flush()
	return text.String()
}
