package checker

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// standstill is what has happened since some work last moved. It sets two bounds on the time of a restart.
type standstill struct {
	since   time.Duration
	blindAt time.Duration // when the work was last stopped, or not watched

	// These give the earliest time at which a restart is right.
	due       time.Duration // how long the work must stand, by the gravest cause that it has had
	held      time.Duration // how long the work has surely stood in an outage, which does not count
	accounted bool          // a restart is right from now on

	// These give the latest time by which a restart is owed.
	excusedUntil time.Duration // until then the work could pass for healthy work, or for an outage
	doubtedUntil time.Duration // until then it could pass for a wait beyond the process
}

// moved starts the standstill over. A supervisor may be silent for longer than the stall timeout.
func (w *work) moved() {
	since := w.now
	if w.Kind == messages.StallSupervisor {
		since += max(w.Options.RunTimeout-w.timeout, 0)
	}
	w.standstill = standstillFrom(since)
}

func standstillFrom(since time.Duration) standstill {
	return standstill{since: since, blindAt: longAgo, due: never, excusedUntil: longAgo, doubtedUntil: longAgo}
}

func (w *work) review() {
	switch {
	case !w.standing(), !w.part.present, w.part.suspended:
		w.moved()
	case !w.serving():
		w.standstill = standstillFrom(max(w.since, w.now))
		w.blindAt = w.now
	case w.now > w.before || w.ticking: // the host says why work has stopped before any time passes
		w.account()
		w.allow()
	}
	if w.stopped {
		w.blindAt = w.now
	}
}

// account works out whether a fault accounts for a restart yet.
func (w *work) account() {
	switch w.truth() {
	case Bug, Hidden:
		w.due = w.timeout
	case Beyond:
		w.due = min(w.due, w.trialAfter())
	}
	// The runtime needs a round of probes to learn of an outage, and begins one each third of the timeout.
	outage := w.now - max(w.awaySince(), w.since) - w.longestRound()
	if outage > w.timeout/3+w.now-w.before {
		w.held += w.now - w.before
	}
	w.accounted = w.accounted || outage <= 0 && w.now-w.since-w.held >= w.due
	for _, mate := range w.works {
		if mate.stopped && w.sharesClockWith(mate) {
			w.due, w.accounted = min(w.due, mate.due), w.accounted || mate.accounted
		}
	}
	if w.accounted && w.CanStall {
		w.accountedAt[w.Kind] = w.now + w.Lag
	}
}

// sharesClockWith reports whether the runtime times two pieces of work together. It does so for all the commands that
// are not critical, and for the pieces of one component that stopped in the same tick.
func (w *work) sharesClockWith(other *work) bool {
	return w.Kind == messages.StallKernel && other.Kind == w.Kind && !w.Critical && !other.Critical ||
		other.Source == w.Source && (other.since-w.since).Abs() <= 2*w.tick
}

// allow puts the deadline off while something else is wrong that an honest observer could take for the cause.
func (w *work) allow() {
	switch w.truth() {
	case Beyond:
		w.doubt(w.now)
	case Outage, Healthy, Hidden:
		w.excuse(w.now)
	}
	// A store stays DOWN for a while after its last refusal, and a scheduler may rightly rest for that long.
	isDownStore := func(part *component) bool { return part.store != nil && part.shown.status == messages.Down }
	if w.Kind == messages.StallSchedule && (w.standby || slices.ContainsFunc(w.components, isDownStore)) {
		w.excuse(w.now)
	}
	for _, s := range w.stores {
		if slices.Contains(w.Needs, s.name) || s.calledByWork || w.drivers.standing() {
			w.excuse(s.unsettledUntil)
		}
		if w.wait.Place != scenario.OnLock { // any other wait may be for a call
			w.doubt(max(s.busyAt, s.doubtedAt+w.timeout))
			w.excuse(max(s.confirmedAt, s.refusedAt+w.timeout))
		}
	}
	for _, other := range w.works {
		if other != w && w.mayBeBehind(other) {
			w.excusedUntil, w.doubtedUntil = max(w.excusedUntil, other.excusedUntil), max(w.doubtedUntil, other.doubtedUntil)
		}
	}
}

// mayBeBehind reports whether the work's wait is of a sort that the other work could end.
func (w *work) mayBeBehind(other *work) bool {
	switch w.wait.Place {
	case scenario.OnLock, scenario.Spinning:
		return other.Source == w.Source
	case scenario.OnChannel:
		return other.Source == w.Source || other.isQueue()
	default:
		return w.Kind != messages.StallRuntime && w.Kind != messages.StallRestart
	}
}

// excuse and doubt add a third of the timeout, since what the runtime has seen may outlast the facts by that long.
func (w *work) excuse(until time.Duration) { w.excusedUntil = max(w.excusedUntil, until+w.timeout/3) }
func (w *work) doubt(until time.Duration)  { w.doubtedUntil = max(w.doubtedUntil, until+w.timeout/3) }

// deadline returns when a restart is owed. A trial may take twice trialAfter, since each node adds a share of its own.
func (w *work) deadline() time.Duration {
	from := max(w.since, w.excusedUntil)
	wait := min(max(w.doubtedUntil-from, 0)+w.timeout, 2*w.trialAfter()+w.timeout/3)
	// A checkpoint may wait for a running probe, for a second round, and for the rounds of other work.
	const probesPerCheckpoint = 8
	probes := probesPerCheckpoint * (2 + wait/max(w.timeout/3, w.tick))
	return from + w.Lag + wait + probes*w.slowestStore() + 5*w.tick
}
