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

// appendTree adds a row for each component, with its children below it.
func (v view) appendTree(rows [][]terminal.Span, components messages.Components, depth int) [][]terminal.Span {
	for _, component := range components {
		rows = append(rows, []terminal.Span{
			terminal.Plain.Text(strings.Repeat("  ", depth) + component.Name),
			terminal.Status(component.Status),
			terminal.Faint.Text(terminal.Age(component.Since, v.health.At)),
			terminal.Plain.Text(v.remark(component)),
		})
		rows = append(rows, routeRows(component.Details, strings.Repeat("  ", depth+1))...)
		rows = v.appendTree(rows, component.Components, depth+1)
	}
	return rows
}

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

// remark gives a component's reason, and the one fact of its kind that an operator looks for first.
func (v view) remark(component messages.Component) string {
	var fact string
	switch d := component.Details.(type) {
	case *messages.NodeDetails:
		fact = string(d.State)
		if d.Standby {
			fact += ", on standby"
		}
	case *messages.LeaseGroupDetails:
		fact = fmt.Sprintf("owns %d of %d", len(d.Owned), d.Partitions)
	case *messages.SubscriptionDetails:
		if d.Stale {
			fact = fmt.Sprintf("lag not known; it was %d", d.Lag)
		} else if !d.SampledAt.IsZero() {
			fact = strings.TrimSuffix(fmt.Sprintf("lag %d, %s", d.Lag, d.Trend), ", ")
		}
	case *messages.SupervisorDetails:
		fact = string(d.State)
	case *messages.RoutesDetails:
		fact = fmt.Sprintf("%s, %d in flight", terminal.Count(len(d.Routes), "route"), d.InFlight)
	case *messages.StoreDetails:
		fact = hostsFact(d.FailingHosts)
	case *messages.ActorsDetails:
		fact = actorsFact(d)
	case *messages.JobDetails:
		fact = jobFact(d, v.health.At)
	case *messages.ListenerDetails:
		fact = fmt.Sprintf("accepted %d", d.Accepted)
	case *messages.ProcessDetails:
		fact = processFact(d)
	case *messages.PeersDetails:
		fact = fmt.Sprintf("%d in reach", d.InReach.Count)
	}
	if fact != "" {
		fact = "(" + fact + ")"
	}
	return strings.TrimSpace(string(component.Reason) + " " + fact)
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

func actorsFact(d *messages.ActorsDetails) string {
	var facts []string
	if d.DeadLetters == nil {
		facts = append(facts, terminal.Count(d.Count, "actor"))
	} else {
		facts = append(facts, terminal.Count(int(d.DeadLetters.Total), "dead letter"))
	}
	if d.Unwatched != nil {
		facts = append(facts, fmt.Sprintf("%d unwatched", d.Unwatched.Count))
	}
	if d.Backlog != nil {
		facts = append(facts, fmt.Sprintf("mailbox %d, %s", d.Backlog.Length, d.Backlog.Trend))
	}
	if d.Unanswered != nil {
		facts = append(facts, fmt.Sprintf("%.0f%% of %s unanswered", 100*d.Unanswered.FailureShare, d.Unanswered.Message))
	}
	return strings.Join(facts, ", ")
}
