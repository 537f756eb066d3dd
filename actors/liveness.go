package actors

import (
	"iter"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

var livenessSpecies = &species{noun: "component", kind: messages.KindLiveness}

// liveness latches the first fatal error, and joins the stalls that other cells measure.
type liveness struct {
	cell        cell
	fatal       atomic.Pointer[messages.Fatal]
	fatalErrors atomic.Int64
}

func (l *liveness) init(h *NodeHealth) error {
	l.cell.init(h, livenessSpecies, messages.PathLiveness, &wiring{options: h.options}, l)
	return h.enrol(&l.cell)
}

func (l *liveness) fatalIn(life lifecycle) *messages.Fatal {
	if !life.has(fatal) {
		return nil
	}
	return l.fatal.Load()
}

// clocks yields the stalls whose clocks run in this epoch.
func (l *liveness) clocks(life lifecycle) iter.Seq[stallShown] {
	return func(yield func(stallShown) bool) {
		h := l.cell.health
		offer := func(gauge *stallGauge) bool {
			shown := gauge.get()
			return !shown.Running && !shown.Overloaded || shown.epoch != life.epoch() || yield(shown)
		}
		for _, s := range h.roster.allStalls() {
			if !offer(&s.gauge) {
				return
			}
		}
		offer(&h.ticker.gauge)
	}
}

// assess needs no mutex, so that others can call it when this cell is the one that is wedged.
func (l *liveness) assess(life lifecycle) (messages.Verdict, *messages.LivenessDetails) {
	var reports []rules.StallReport
	for shown := range l.clocks(life) {
		reports = append(reports, shown.StallReport)
	}
	verdict, details := rules.Liveness(l.fatalIn(life), reports, l.cell.health.options.StallTimeout)
	details.FatalErrors = l.fatalErrors.Load()
	return verdict, details
}

// moved is always true. If this cell wedges, the runtime stall must start then, and not only once
// it has a stall to publish.
func (*liveness) moved() bool { return true }

func (*liveness) advance(rules.Stamp) {}

func (l *liveness) judge(time.Duration) (messages.Verdict, time.Duration) {
	h := l.cell.health
	life := h.life()
	verdict, flags, troubled := up, life.epoch()<<epochShift, life.has(fatal)
	for shown := range l.clocks(life) {
		troubled = troubled || shown.Troubled()
	}
	if troubled {
		var details *messages.LivenessDetails
		verdict, details = l.assess(life)
		for _, kind := range details.Stalls {
			if kind != messages.StallRuntime {
				flags |= stallBit(kind)
			}
		}
	}
	h.stalls.hosts.Store(flags)
	return verdict, rules.Never
}

func (l *liveness) details(time.Duration) messages.Details {
	_, details := l.assess(l.cell.health.life())
	return details
}

func (l *liveness) follows(now time.Duration, verdict messages.Verdict) bool {
	if verdict.Status == messages.Down {
		return false
	}
	for shown := range l.clocks(l.cell.health.life()) {
		if shown.Troubled() && !anyAway(shown.stores, now) {
			return false
		}
	}
	return true
}
