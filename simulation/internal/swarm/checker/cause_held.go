package checker

import (
	"cmp"
	"slices"

	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// surelyWaitsOn takes in a store that the work has been seen in a call to.
func (w *work) surelyWaitsOn() storeSet {
	waits := w.waits
	for _, s := range w.stores {
		if w.lookedAt != never && w.in(scenario.InCall) && s.hasCallOf(w) {
			waits |= s.bit
		}
	}
	return waits
}

// reviewHold keeps the time for which the clock has surely stood. excusing is a store that holds it while its
// probe passes, or nil.
func (w *work) reviewHold(excusing *store) {
	w.noteIf(&w.heldAt, w.outside.may || w.mayBeHeldBy(w.mayWaitOn()))
	stillAway := w.anyOf(w.waits, func(s *store) bool { return s == w.heldBy && s.away })
	stillExcusing := excusing != nil && excusing == w.heldBy && !w.outages.zeroing
	if !stillAway && !stillExcusing {
		w.heldBy, w.heldSince = cmp.Or(excusing, w.firstOf(w.waits, func(s *store) bool { return s.away })), w.now
	}
	if w.surelyHeld() {
		w.heldFor += w.now - w.before
	}
}

// surelyHeld allows for the round that was under way, and for the clock to reach its next checkpoint.
func (w *work) surelyHeld() bool {
	return w.heldBy != nil && w.before-max(w.heldSince, w.sureSince) > w.third()+4*w.longestProbe()+3*w.noticing()
}

// mayBeHeldBy reports whether a round may be waiting for one of these stores.
func (w *work) mayBeHeldBy(stores storeSet) bool {
	return slices.ContainsFunc(w.stores, func(s *store) bool {
		return stores&s.bit != 0 && (s.failsProbes() || s.latency > 0 || w.now <= max(s.probedBy(), s.removedAt+w.options.SampleInterval))
	})
}
