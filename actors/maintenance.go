package actors

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// Maintenance is what an operator asks of a node for a time. It needs Unready, NoRestart or both.
type Maintenance struct {
	// For is how long it lasts, in watched time. Above zero, and at most 24h.
	For time.Duration
	// Reason is for whoever finds the node so. It has 1 to 256 bytes, and is masked as an error's text is.
	Reason string
	// Unready takes the node out of the balancer.
	Unready bool
	// NoRestart keeps every stall from failing liveness. A fatal error still counts.
	NoRestart bool
}

// BeginMaintenance starts one, in place of any other. The probes answer by it once the call has returned. It ends
// by itself, and with the process. If it is invalid, the error says why and nothing changes.
func (h *NodeHealth) BeginMaintenance(m Maintenance) error {
	return h.liveness.BeginMaintenance(rules.Maintenance(m))
}

// EndMaintenance ends it early. A stall that holds then fails liveness at once.
func (h *NodeHealth) EndMaintenance() { h.liveness.EndMaintenance() }

// Maintenance returns the one in force, and whether there is one.
func (h *NodeHealth) Maintenance() (current messages.Maintenance, exists bool) {
	if m := h.liveness.NodeFacts(h.runtime.Life()).Maintenance; m != nil {
		return *m, true
	}
	return current, false
}
