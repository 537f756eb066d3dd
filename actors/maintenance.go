package actors

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// Maintenance is an operator's request to take a node out of the load balancer, to put off its restarts, or both. At
// least one of Unready and NoRestart must be set.
type Maintenance struct {
	// For is how long the maintenance lasts, not counting pauses of the process. It must be above zero, and at most
	// 24h.
	For time.Duration
	// Reason tells others why the node is in maintenance. It has 1 to 256 bytes. Credentials in it are masked.
	Reason string
	// Unready takes the node out of the balancer.
	Unready bool
	// NoRestart keeps every stall from failing liveness. A fatal error still counts.
	NoRestart bool
}

// BeginMaintenance starts a maintenance, in place of any that is in force. The probes reflect it once the call has
// returned. The maintenance ends after m.For, or when the process ends. If m is invalid, the error says why and nothing
// changes.
func (h *NodeHealth) BeginMaintenance(m Maintenance) error {
	return h.liveness.BeginMaintenance(rules.Maintenance(m))
}

// EndMaintenance ends the current maintenance early. A stall whose restart only the maintenance was putting off then
// fails liveness at once.
func (h *NodeHealth) EndMaintenance() { h.liveness.EndMaintenance() }

// Maintenance returns the maintenance that is in force, and whether there is one.
func (h *NodeHealth) Maintenance() (current messages.Maintenance, exists bool) {
	if m := h.liveness.NodeFacts(h.runtime.Life()).Maintenance; m != nil {
		return *m, true
	}
	return current, false
}
