package rules

import (
	"fmt"

	"github.com/nodehealth/nodehealth/messages"
)

// NodeFacts are the facts by which the component "node" is judged.
type NodeFacts struct {
	Life        Life
	Stuck       bool // a stall holds, and unreadyWhenStuck is set
	Maintenance *messages.Maintenance
}

// Verdict judges the node. If Life says that the node has failed, fatal must be its first fatal error.
func (n NodeFacts) Verdict(fatal *messages.Fatal) messages.Verdict {
	switch reason := n.Unready(); {
	case reason == messages.ReasonFatal:
		return Fatal(fatal)
	case reason == messages.ReasonNotRunning:
		return down(reason, "The node is %s.", n.Life.State())
	case reason == messages.ReasonNotWatched:
		return down(reason, "The health runtime is not started, so nothing is known of the node.")
	case reason == messages.ReasonMaintenance:
		return down(reason, "%s", explainMaintenance(n.Maintenance))
	case reason == messages.ReasonStuck:
		return down(reason, "Work is stuck, and the node is set to leave the load balancer when that happens.")
	case n.Maintenance != nil:
		return degraded(messages.ReasonMaintenance, "%s", explainMaintenance(n.Maintenance))
	default:
		return up
	}
}

// Unready returns why the node is DOWN, or the empty reason. It allocates nothing, because the plain probes call it.
func (n NodeFacts) Unready() messages.Reason {
	switch {
	case n.Life.Has(Failed):
		return messages.ReasonFatal
	case n.Life&stateMask != running:
		return messages.ReasonNotRunning
	case !n.Life.Has(Started):
		return messages.ReasonNotWatched
	case n.Maintenance != nil && n.Maintenance.Unready:
		return messages.ReasonMaintenance
	case n.Stuck:
		return messages.ReasonStuck
	default:
		return ""
	}
}

// Fatal is the verdict after a fatal error.
func Fatal(fatal *messages.Fatal) messages.Verdict {
	return down(messages.ReasonFatal, "A fatal error (%s) came%s.", fatal.Error, Whence(fatal.Origin))
}

// Whence formats an origin, as in " in executor during append". Each part starts with a space.
func Whence(origin messages.Origin) string {
	where := Prefixed(" in ", origin.Part) + Prefixed(" during ", origin.Task)
	if origin.Partition != nil {
		where += fmt.Sprint(" on partition ", *origin.Partition)
	}
	return where
}
