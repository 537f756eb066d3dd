package checker

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/model"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// queue is the truth of the dispatcher or of the driver pool.
type queue struct {
	*work
	sheds  bool
	client *work // the kind of actor that runs on it, if any: the swarm has no more than one

	wedged      bool
	jammedAt    time.Duration // when it last had a backlog, or was wedged
	loadedSince time.Duration // when it began to have one without being wedged, or never
	unloadedAt  time.Duration // when that last ended
	wedgedAt    time.Duration

	long        doubt         // whether it is overloaded
	behindSince time.Duration // when it first failed a tick, or never
	hadLoad     bool          // since then, so that it can be empty at a moment when no tick is offered
	freeTicks   int           // in a row
	gaveOutAt   time.Duration
	slowSince   time.Duration // since when its jobs have waited for longer than two offers are apart, or never
}

func (c *Checker) newQueue(kind messages.StallKind, name model.Work, spec scenario.Queue, waits storeSet) *queue {
	q := &queue{
		work: c.newSource(kind, spec.Work, waits).newWork(name), sheds: spec.Sheds,
		jammedAt: longAgo, loadedSince: never, unloadedAt: longAgo, wedgedAt: longAgo, behindSince: never, gaveOutAt: longAgo, slowSince: never,
	}
	c.liveness.progress[name] = q.gaveOut
	return q
}

func (q *queue) runs(w *work) bool { return q.client == w }

func (q *queue) do(step scenario.Step) {
	switch step.Do {
	case scenario.DispatcherWedge, scenario.DriversWedge:
		q.wedged = true
		q.block(step.Wait)
	case scenario.DispatcherHeal, scenario.DriversHeal:
		q.wedged, q.wait = false, scenario.Wait{}
		q.changed()
	default: // a load shows in the backlog
	}
}

func (q *queue) idle() bool {
	return !q.blocked && q.behindSince == never && (q.client == nil || !q.client.blocked)
}

func (q *queue) gaveOut() {
	q.gaveOutAt = q.now
	if q.progressed(); q.client != nil && !q.wedged { // a report does not free an actor that is stuck in a message
		q.client.progressed()
	}
}

// offers is the time between two ticks while one waits.
func (q *queue) offers() time.Duration { return max(q.timeout/30, q.tick) }

func (q *queue) review() {
	_, backlog := q.host.Backlog(q.name)
	q.setBlocked(q.wedged || backlog)
	q.noteIf(&q.jammedAt, q.blocked)
	loaded := backlog && !q.wedged
	q.keepWhile(&q.loadedSince, loaded)
	if loaded && !q.stepping {
		q.gaveOutAt, q.hadLoad = q.now, true // a tick can show the first by getting in, long before it runs
	}
	q.noteIf(&q.unloadedAt, q.sheds && q.aged(q.loadedSince, 1))
	// One that sheds may take a tick after it has wedged, having had no room for the last.
	q.unsure = loaded || !q.aged(q.unloadedAt, q.offers()+q.noticing())

	// What arrives while no ticks are offered, or while nothing runs, is one lump that no tick gets through.
	blind := max(q.pauseEnd, q.node.watchedSince, q.wedgedAt)
	q.noteIf(&q.wedgedAt, q.wedged)
	q.blame.loaded = loaded && (q.loadedSince > blind+q.noticing() || q.aged(blind, 5*q.timeout))
	q.blame.stuck = q.blame.stuck || loaded
}

// offerTick is called at each of the runtime's. "A queue is long from when a tick does not come straight back until
// one does. If it is overloaded by then, or has refused a tick, that takes three in a row."
func (q *queue) offerTick() {
	if q.freeTicks++; q.blocked {
		q.freeTicks, q.behindSince = 0, min(q.behindSince, q.now)
	} else if q.freeTicks > 3 || !q.long.may && !q.sheds && !q.hadLoad {
		q.behindSince, q.long.may, q.hadLoad = never, false, false
	}
	waited, _ := q.host.Backlog(q.name)
	q.keepWhile(&q.slowSince, !q.nearPause() && waited > q.offers()+q.noticing())
}

func (q *queue) reviewLength() {
	q.long.may = q.long.may || q.aged(q.behindSince, q.third()-q.noticing()) && q.gaveOutAt >= q.behindSince-q.noticing()
	if q.wedged || !q.node.watched() || q.aged(q.since, q.third()-q.noticing()) {
		q.slowSince = never
	}
	q.long.must = q.aged(q.slowSince, 2*q.third()+2*q.noticing())
}
