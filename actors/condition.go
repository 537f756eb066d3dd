package actors

import (
	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/kinds/condition"
	"github.com/nodehealth/nodehealth/messages"
)

// Condition is anything else that the host knows: a cache that warms, a certificate, a membership. It is
// part of readiness only when required, and of liveness only when critical.
type Condition struct {
	handle
	condition *condition.Condition
}

// AddCondition adds a condition, which is DOWN until it is set or checked. The options are [Required],
// [Critical], [CheckedBy], [WaitsOn], [Override] and [OnRemove].
func (h *NodeHealth) AddCondition(name string, options ...ComponentOption) (*Condition, error) {
	w, err := h.wire(condition.Kind, name, options)
	if err != nil {
		return nil, err
	}
	added, c, err := enrol(h, condition.Kind, w, func(cell component.Cell) *condition.Condition {
		return condition.New(cell, &h.board, w.Settings, w.check)
	})
	return orNil(&Condition{added, c}, err)
}

// Set reports the condition's verdict. A reason shows on the open port, so it must be a code of 1 to 64 of
// a-z, 0-9 and _; text goes in the message. Both may be left out. An invalid verdict changes nothing.
func (c *Condition) Set(verdict messages.Verdict) error { return c.condition.Set(verdict) }

// Remove takes the condition out of the node.
func (c *Condition) Remove() { c.remove() }
