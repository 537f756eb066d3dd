package watched

import "github.com/nodehealth/nodehealth/internal/rules"

// An actor that stays idle is put to rest: its kind stops reading it, so that idle actors cost no time at all.
// Its next message puts it back among the kind's newcomers.
const (
	awake  = iota
	drowsy // the actor was idle at the last reading
	resting
)

// rouse comes before a message is posted, and again once the message has been counted as entered.
func (w *watchedActor) rouse() {
	if w.rest.Load() != awake {
		w.wake()
	}
}

// wake is kept out of line, so that rouse is small enough to be inlined.
//
//go:noinline
func (w *watchedActor) wake() {
	before := w.rest.Swap(awake)
	if before == resting {
		w.kind.welcome(w)
	}
}

// putToRest reports whether the actor has been idle for two readings, with no message in between. A message that
// came during this reading has ended the drowsiness, and so no message is missed.
func (w *watchedActor) putToRest(counts rules.ActorCounts) bool {
	if counts.Inside() || counts.Mail > 0 || counts.Suspended {
		return false
	}
	rests := w.rest.CompareAndSwap(drowsy, resting)
	if !rests {
		w.rest.Store(drowsy)
	}
	return rests
}
