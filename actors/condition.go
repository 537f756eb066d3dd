package actors

import (
	"github.com/nodehealth/nodehealth/internal/kinds/condition"
	"github.com/nodehealth/nodehealth/messages"
)

// Condition is a component whose verdict the host gives, such as a cache that is warming or a certificate that may
// expire. A condition affects readiness only if it is [Required], and liveness only if it is [Critical].
type Condition struct{ handle[*condition.Condition] }

// AddCondition adds a condition, which is DOWN until it is set or checked. The options are [Required],
// [Critical], [CheckedBy], [WaitsOn], [Override] and [OnRemove].
func (h *NodeHealth) AddCondition(name string, options ...ComponentOption) (*Condition, error) {
	return add[Condition](h.wire(condition.Kind, name, options), condition.New)
}

// Set reports the condition's verdict. The reason and the message are optional. The reason is shown without
// authentication, so it must be a code of 1 to 64 characters from a-z, 0-9 and _. Put any other text in the message. If
// the verdict is invalid, Set returns an error and changes nothing.
func (c *Condition) Set(verdict messages.Verdict) error { return c.inner.Set(verdict) }

// Remove takes the condition out of the node.
func (c *Condition) Remove() { c.remove() }
