package process

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
)

// supplyReader schedules the reading of the descriptors and the memory. The kernel can be slow to give them, so one reading
// at a time runs apart from the actor. The cell's mutex guards it.
type supplyReader struct {
	underWay  bool
	fromTick  uint64
	notBefore time.Duration
}

func (p *Process) readSuppliesIfDue(now time.Duration) {
	tick := p.Node.Timeline().Ticks
	if p.supplies.underWay || tick < p.supplies.fromTick || now < p.supplies.notBefore {
		return
	}
	p.supplies.underWay, p.supplies.fromTick = true, tick+1
	p.Cell.Go("a reading of the limits", func() {
		began := p.Node.Monotonic()
		descriptors, memory := readDescriptors(), p.cgroup.memory()
		cost := p.Node.Monotonic() - began
		p.Cell.Update(func(now rules.Stamp) {
			// An old kernel lists every descriptor, and that must not take more than a hundredth of a core.
			p.supplies.underWay, p.supplies.notBefore = false, now.At+min(100*cost, p.sampleInterval)
			p.rule.Supplied(now.At, descriptors, memory)
		})
	})
}
