package process

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
)

// reading is that of the descriptors and the memory. The kernel can be slow to give them, so it runs apart from
// the actor, one at a time. The cell's mutex guards it.
type reading struct {
	underWay  bool
	fromTick  uint64
	notBefore time.Duration
}

func (p *Process) readSuppliesIfDue(now time.Duration) {
	tick := p.node.Timeline().Ticks
	if p.reading.underWay || tick < p.reading.fromTick || now < p.reading.notBefore {
		return
	}
	p.reading.underWay, p.reading.fromTick = true, tick+1
	p.cell.Go("a reading of the limits", func() {
		began := p.node.Monotonic()
		descriptors, memory := readDescriptors(), p.cgroup.memory()
		cost := p.node.Monotonic() - began
		p.cell.Update(func(now rules.Stamp) {
			// An old kernel lists every descriptor, and that must not take more than a hundredth of a core.
			p.reading.underWay, p.reading.notBefore = false, now.At+min(100*cost, p.sampleInterval)
			p.rule.Supplied(now.At, descriptors, memory)
		})
	})
}
