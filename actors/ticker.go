package actors

import (
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/messages"
)

// ticker owns watched time, wakes the actors that have something to do, and measures the runtime stall.
// It is no actor and locks no cell, so that a wedged actor leaves no stale answer behind.
type ticker struct {
	health *NodeHealth
	cells  []*cell // reused
	gauge  stallGauge
	held   bool // the runtime stall
}

func (t *ticker) tick() {
	h := t.health
	monotonic := h.scheduler.Monotonic()
	timeline := h.timeline.Load().Ticked(monotonic)
	h.timeline.Store(&timeline)
	now, soon := timeline.At(monotonic), int64(timeline.NextTick())

	since, path := h.aggregator.prod(now, true), seam.AggregatorPath
	t.cells = h.roster.appendCells(t.cells[:0])
	for _, c := range t.cells {
		c.errors.Tick()
		due := c.deadline.Load() < soon || c.component.moved() || c.clockRuns()
		if still := c.prod(now, due); still < since {
			since, path = still, c.path
		}
	}
	clear(t.cells)
	t.measure(now, since, path)
}

// prod wakes an actor that is due or owes an acknowledgement, and returns since when it has given none.
func (a *address) prod(now time.Duration, due bool) (stillSince time.Duration) {
	acked := a.acked.Load()
	owes := due || acked != a.wakes.Load()
	if owes {
		a.wake()
	}
	a.progress.Observe(now, owes, acked != a.seenAcked)
	a.seenAcked = acked
	return a.progress.StillSince()
}

func (t *ticker) measure(now, since time.Duration, path string) {
	h := t.health
	life := h.life()
	report := rules.StallReport{Kind: messages.StallRuntime, Source: path, Timeout: h.options.StallTimeout}
	if life.armed() && since != rules.Never {
		report.StallReading = rules.Unexcused(now-max(since, time.Duration(h.armedAt.Load())), h.options.StallTimeout)
	}
	before, entered := t.gauge.set(stallShown{StallReport: report, epoch: life.epoch()})
	if !entered {
		return
	}
	h.inquest.stallMoved(nil, before, report)
	h.stalls.setRuntime(life.epoch(), report.Holds())
	h.liveness.cell.wake()
	if report.Holds() != t.held {
		// The aggregator may be the one that is wedged, and a restart must not come unexplained.
		t.held = report.Holds()
		verdict, _ := h.liveness.assess(life)
		h.emit(messages.Change{At: h.wall(), Path: messages.PathLiveness, Verdict: verdict, Ready: h.Ready(), Live: h.Live()})
	}
}
