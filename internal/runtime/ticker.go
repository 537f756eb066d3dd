package runtime

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/seam"
)

// tick moves watched time on, wakes the actors that have something to do, and notes those that do not answer. The
// ticker is not an actor and locks no cell, so it can still report an actor that is stuck.
func (r *Runtime) tick() {
	monotonic := r.Monotonic()
	timeline := r.Timeline().Ticked(monotonic)
	r.timeline.Store(&timeline)
	now, soon := timeline.At(monotonic), timeline.NextTick()
	r.config.Ticked(now)

	since, path := r.config.Tree.Prod(now), seam.AggregatorPath
	r.ticked = r.registry.appendCells(r.ticked[:0])
	for _, c := range r.ticked {
		c.errors.Tick()
		due := time.Duration(c.deadline.Load()) < soon || c.component.Moved() || c.clockRuns()
		still := c.address.Prod(now, due)
		if still < since {
			since, path = still, c.path
		}
	}
	clear(r.ticked) // or a cell that is removed would be kept
	r.config.Unanswered(now, since, path)
}
