package tree

import (
	"sync/atomic"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// gate is the published state of one section's check of readiness.
type gate struct {
	shutFor atomic.Pointer[messages.Reason] // nil while the check passes
	// unpublished counts the components that were added as DOWN and have not reached the aggregator.
	unpublished atomic.Int32
	inUse       atomic.Bool // some component of the section counts for readiness
}

// gated are the sections that have a part in readiness.
var gated = func() (sections []rules.Section) {
	for section := range rules.Sections {
		if section.Gates(true) {
			sections = append(sections, section)
		}
	}
	return sections
}()

// reason returns why the check fails, or "" if the check passes.
func (g *gate) reason() messages.Reason {
	unpublished := g.unpublished.Load() > 0 // read before shutFor, because publish writes the two in the other order
	if reason := g.shutFor.Load(); reason != nil {
		return *reason
	}
	if unpublished {
		return messages.ReasonUnknown
	}
	return ""
}

// publish updates the check of readiness that an entry is part of.
func (t *Tree) publish(e *Entry) {
	if !e.gated {
		return
	}
	g := &t.gates[e.section]
	g.inUse.Store(t.members[e.section] > 0)
	if first := t.blockers[e.section].Front(); first == nil {
		g.shutFor.Store(nil)
	} else if reason, before := first.Value.(*node).verdict.Reason, g.shutFor.Load(); before == nil || *before != reason {
		g.shutFor.Store(new(reason))
	}
	if e.unpublished {
		e.unpublished = false
		g.unpublished.Add(-1)
	}
}

// Ready reports whether every check of readiness passes. It takes no lock and allocates nothing.
func (t *Tree) Ready(node rules.NodeFacts) bool {
	if node.Unready() != "" {
		return false
	}
	for _, section := range gated {
		if g := &t.gates[section]; g.unpublished.Load() > 0 || g.shutFor.Load() != nil {
			return false
		}
	}
	return true
}

// AppendChecks appends the checks behind [Tree.Ready].
func (t *Tree) AppendChecks(checks []messages.Check, node rules.NodeFacts) []messages.Check {
	checks = append(checks, rules.Check(messages.PathNode, node.Unready()))
	for _, section := range gated {
		if g, reason := &t.gates[section], t.gates[section].reason(); reason != "" || section.Gates(false) || g.inUse.Load() {
			checks = append(checks, rules.Check(section.Info().Name, reason))
		}
	}
	return checks
}
