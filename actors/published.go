package actors

import (
	"slices"
	"sync/atomic"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// The children of the root whose components can make the node unready, besides node itself.
const (
	gateOwnership = iota
	gateStores
	gateTopics
	gateSupervisors // this and the next only through those that are required
	gateConditions
	gateCount
)

var gateNames = [gateCount]string{
	messages.PathOwnership, messages.PathStores, messages.PathTopics, messages.PathSupervisors, messages.PathConditions,
}

// gate is the published state of one check of readiness.
type gate struct {
	shutFor atomic.Pointer[messages.Reason] // nil while it passes
	// unpublished counts the components that were added as DOWN and have not reached the aggregator.
	unpublished atomic.Int32
	inUse       atomic.Bool
}

// reason is why the check fails, or nothing.
func (g *gate) reason() messages.Reason {
	unpublished := g.unpublished.Load() > 0 // read first: the aggregator lowers it last
	if reason := g.shutFor.Load(); reason != nil {
		return *reason
	}
	if unpublished {
		return messages.ReasonUnknown
	}
	return ""
}

// gate says which check of readiness the cell is part of, if any.
func (c *cell) gate() (index int, gated bool) {
	index = slices.Index(gateNames[:], c.species.parent)
	return index, index >= 0 && (index < gateSupervisors || c.required)
}

// stallFlags say which stalls hold: a bit for each kind, above which stands the lifecycle's epoch.
// Leaving RUNNING changes the epoch, and so ends every stall at once.
type stallFlags struct {
	hosts, runtime atomic.Uint64 // from the liveness actor, and from the ticker
	inUse          atomic.Uint64 // the kinds that the node has ever had
}

var (
	stallKinds    = messages.StallKinds()
	alwaysChecked = slices.IndexFunc(stallKinds, func(kind messages.StallKind) bool { return !rules.AlwaysChecked(kind) })
)

func stallBit(kind messages.StallKind) uint64 { return 1 << slices.Index(stallKinds, kind) }

func (h *NodeHealth) noteStallKind(kind messages.StallKind) { h.stalls.inUse.Or(stallBit(kind)) }

func (f *stallFlags) setRuntime(epoch uint64, holds bool) {
	flags := epoch << epochShift
	if holds {
		flags |= stallBit(messages.StallRuntime)
	}
	f.runtime.Store(flags)
}

func (f *stallFlags) holding(epoch uint64) (bits uint64) {
	for _, flags := range [...]uint64{f.hosts.Load(), f.runtime.Load()} {
		if flags>>epochShift == epoch {
			bits |= flags & (1<<epochShift - 1)
		}
	}
	return bits
}

// Ready reports whether the node can serve, as last published. It takes no lock and allocates nothing.
func (h *NodeHealth) Ready() bool {
	if life := h.life(); !life.armed() || life.has(fatal) {
		return false
	}
	for i := range h.gates {
		if g := &h.gates[i]; g.unpublished.Load() > 0 || g.shutFor.Load() != nil {
			return false
		}
	}
	return true
}

// Live is false when a restart would help, as last published. It takes no lock and allocates nothing.
func (h *NodeHealth) Live() bool {
	life := h.life()
	return !life.has(fatal) && h.stalls.holding(life.epoch()) == 0
}

// StartedUp reports whether the node has ever been RUNNING.
func (h *NodeHealth) StartedUp() bool { return h.life().has(startedUp) }

// AppendReadyChecks appends the checks behind [NodeHealth.Ready]: node, ownership, stores and topics,
// then supervisors and conditions when one of those is required.
func (h *NodeHealth) AppendReadyChecks(checks []messages.Check) []messages.Check {
	life := h.life()
	checks = append(checks, check(messages.PathNode, rules.NodeReason(life.has(fatal), life.state(), life.has(started))))
	for i, name := range gateNames {
		if reason := h.gates[i].reason(); reason != "" || i < gateSupervisors || h.gates[i].inUse.Load() {
			checks = append(checks, check(name, reason))
		}
	}
	return checks
}

// AppendLiveChecks appends the checks behind [NodeHealth.Live]: fatal, and each kind of stall.
func (h *NodeHealth) AppendLiveChecks(checks []messages.Check) []messages.Check {
	failsIf := func(fails bool, reason messages.Reason) messages.Reason {
		if fails {
			return reason
		}
		return ""
	}
	life := h.life()
	checks = append(checks, check(string(messages.ReasonFatal), failsIf(life.has(fatal), messages.ReasonFatal)))
	holding := h.stalls.holding(life.epoch())
	for i, kind := range stallKinds {
		if i < alwaysChecked || h.stalls.inUse.Load()&(1<<i) != 0 {
			checks = append(checks, check(string(kind), failsIf(holding&(1<<i) != 0, messages.ReasonStalled)))
		}
	}
	return checks
}

func check(name string, failure messages.Reason) messages.Check {
	return messages.Check{Name: name, Passed: failure == "", Reason: failure}
}
