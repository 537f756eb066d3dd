package status

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/internal/terminal"
	"github.com/nodehealth/nodehealth/messages"
)

// routeRows gives a row for each of a server's routes that is in trouble, the gravest first.
func routeRows(details messages.Details, indent string) (rows [][]terminal.Span) {
	server, isServer := details.(*messages.RoutesDetails)
	if !isServer {
		return nil
	}
	for _, status := range []messages.Status{messages.Down, messages.Degraded} {
		for _, name := range slices.Sorted(maps.Keys(server.Routes)) {
			route := server.Routes[name]
			if route.Status != status {
				continue
			}
			remark := string(route.Reason)
			if route.FailureShare > 0 {
				remark += fmt.Sprintf(" (%.0f%% fail)", 100*route.FailureShare)
			}
			rows = append(rows, []terminal.Span{terminal.Plain.Text(indent + name), terminal.Status(status), terminal.Faint.Text(""), terminal.Plain.Text(remark)})
		}
	}
	return rows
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

func hostsFact(failing []messages.FailingHost) string {
	switch len(failing) {
	case 0:
		return ""
	case 1:
		return "calls to " + failing[0].Host + " fail"
	default:
		return "calls to " + failing[0].Host + " and other hosts fail"
	}
}

func jobFact(job *messages.JobDetails, now time.Time) string {
	fact := "has never succeeded"
	switch age := terminal.Age(job.LastSuccess, now); {
	case age != "":
		fact = "succeeded " + age + " ago"
	case job.Runs == 0:
		fact = "no run has ended"
	}
	if job.Running > 0 {
		return fmt.Sprintf("%d running, %s", job.Running, fact)
	}
	return fact
}

func processFact(process *messages.ProcessDetails) string {
	var facts []string
	if process.DescriptorLimit > 0 {
		facts = append(facts, fmt.Sprintf("%d of %d descriptors", process.Descriptors, process.DescriptorLimit))
	}
	if process.MemoryLimitBytes > 0 {
		facts = append(facts, fmt.Sprintf("%d of %d MiB", process.MemoryBytes>>20, process.MemoryLimitBytes>>20))
	}
	if process.Goroutines > 0 {
		facts = append(facts, terminal.Count(process.Goroutines, "goroutine"))
	}
	return strings.Join(facts, ", ")
}
