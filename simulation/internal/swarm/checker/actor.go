package checker

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/model"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// kind is the truth of a kind of the host's actors. Those on the dispatcher only ever get short messages,
// and count as one piece of work.
type kind struct {
	*source
	spec       scenario.Actor
	crashing   bool
	loopsFrom  time.Duration // when a crashing actor has surely panicked at its start
	miswired   bool
	panickedAt time.Duration // at the earliest
	panicsEnd  time.Duration // and at the latest
	busySince  time.Duration // on the dispatcher, or never
}

func (c *Checker) newKind(spec scenario.Actor, waits storeSet) *kind {
	k := &kind{source: c.newSource(messages.StallActor, spec.Work, waits), spec: spec}
	if c.kinds = append(c.kinds, k); spec.OnDispatcher {
		c.liveness.dispatcher.client = k.newWork(model.ActorOf(spec.Name, 0))
		return k
	}
	for index := range spec.Size() {
		w := k.newWork(model.ActorOf(spec.Name, index))
		c.liveness.progress[w.name] = w.progressed
	}
	return k
}

func (k *kind) add() {
	k.crashing, k.miswired, k.panickedAt, k.panicsEnd, k.busySince = false, false, longAgo, longAgo, never
}

func (k *kind) remove() {
	for _, w := range k.works {
		w.setBlocked(false)
	}
}

func (k *kind) do(step scenario.Step) {
	for index, w := range k.works {
		switch {
		case step.Index != nil && *step.Index != index:
		case step.Do == scenario.ActorBlock:
			w.block(step.Wait)
		case step.Do == scenario.ActorUnblock, step.Do == scenario.ActorPanic, step.Do == scenario.ActorCrash:
			w.setBlocked(false)
		}
	}
	k.noteIf(&k.panickedAt, step.Do == scenario.ActorPanic || step.Do == scenario.ActorCrash)
	k.crashing = k.crashing && step.Do != scenario.ActorMend || step.Do == scenario.ActorCrash
	if step.Do == scenario.ActorCrash {
		k.loopsFrom = k.now + step.BackOff + k.noticing()
	}
	k.miswired = k.miswired || step.Do == scenario.ActorMiswire
}

func (k *kind) review() {
	if k.noteIf(&k.panicsEnd, k.crashing); k.spec.OnDispatcher {
		w := k.works[0]
		w.setBlocked(k.host.Mail(k.spec.Name) > 0)
		k.keepWhile(&k.busySince, w.blocked)
		if w.unsure, w.blame.stuck = true, true; w.blocked && w.since == never {
			w.stillSince = min(w.stillSince, k.now-k.noticing()) // one may have been in its message a little before
		}
		k.noteIf(&w.outwardAt, w.blocked && k.liveness.dispatcher.wedged)
	}
	for _, w := range k.works {
		k.noteIf(&w.outwardAt, w.outward() || w.in(scenario.Redialling))
	}
}

func (k *kind) overloaded() bool { return k.aged(k.busySince, k.third()) }

func (k *kind) judge(r *ruling) {
	var stalled, stuck doubt
	for _, w := range k.works {
		stalled.or(doubt{w.mayHold(), w.mustHold()})
		stuck.or(doubt{k.aged(w.stillSince, k.third()), !w.unsure && k.aged(w.stillSince, k.third()+k.noticing())})
	}
	window := k.options.FailureWindow
	r.perhaps(stalled.may, stalled.must, messages.Down, messages.ReasonStuck)
	r.perhaps(stuck.may, stuck.must, messages.Degraded, messages.ReasonStuck)
	r.perhaps(k.crashing, k.crashing && k.aged(k.loopsFrom, 0), messages.Degraded, messages.ReasonCrashLoop)
	r.when(k.miswired, messages.Degraded, messages.ReasonUnwatched)
	r.perhaps(k.overloaded(), false, messages.Degraded, messages.ReasonOverloaded)
	r.perhaps(!k.aged(max(k.panickedAt, k.panicsEnd), window+k.noticing()), !k.aged(k.panickedAt, window), messages.Degraded, messages.ReasonPanicked)
	r.otherwiseUp()
}
