package checker

import (
	"cmp"
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/model"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// executor is the truth of the commands.
type executor struct {
	*Checker
	contexts []*commands
}

// commands are those of one context.
type commands struct {
	name       model.Work
	critical   bool
	clock      *work // which the contexts share that have neither that nor thresholds of their own
	inFlight   int
	stillSince time.Duration
}

// declare is for contexts that share the default one's stores if they share its clock, as the swarm's do.
func (e *executor) declare(c *Checker, declared []scenario.Context, waits storeSet) {
	e.Checker = c
	for i, spec := range append([]scenario.Context{{Name: scenario.DefaultContext}}, declared...) {
		context := &commands{name: model.CommandsOf(spec.Name), critical: spec.Critical, stillSince: never}
		if i == 0 || spec.Critical || len(spec.Options) > 0 {
			context.clock = c.newSource(messages.StallKernel, spec.Work, waits).newWork(context.name)
		} else {
			context.clock = e.contexts[0].clock
		}
		e.contexts, c.liveness.progress[context.name] = append(e.contexts, context), func() { e.finish(context, 0) }
	}
}

func (e *executor) context(name model.Work) *commands {
	for _, context := range e.contexts {
		if context.name == name {
			return context
		}
	}
	return nil
}

func (*executor) add() {}

func (e *executor) do(step scenario.Step) {
	context, count := e.context(model.CommandsOf(cmp.Or(step.Context, scenario.DefaultContext))), cmp.Or(step.Count, 1)
	if step.Do == scenario.CommandsBegin {
		context.inFlight, context.stillSince = context.inFlight+count, min(context.stillSince, e.now)
		context.clock.setBlocked(true)
	} else if context.inFlight > 0 {
		e.finish(context, min(count, context.inFlight))
	}
}

// finish moves every clock but "for a critical context", which counts only its own.
func (e *executor) finish(context *commands, count int) {
	context.inFlight, context.stillSince = context.inFlight-count, never
	e.keepWhile(&context.stillSince, context.inFlight > 0)
	for _, other := range e.contexts {
		if other == context || !other.critical {
			other.clock.progressed()
		}
	}
	busy := false
	for _, other := range e.contexts {
		busy = busy || other.clock == context.clock && other.inFlight > 0
	}
	context.clock.setBlocked(busy)
}

func (e *executor) judge(r *ruling) {
	const rounding = 1e-9
	inFlight, stuck := 0, doubt{}
	for _, context := range e.contexts {
		third := context.clock.third()
		inFlight += context.inFlight
		stuck.or(doubt{e.aged(context.stillSince, third), e.aged(context.stillSince, third+e.noticing())})
	}
	r.when(float64(inFlight)/float64(e.options.MaxInFlight)-e.options.ExecutorSaturation > -rounding, messages.Degraded, messages.ReasonSaturated)
	r.perhaps(stuck.may, stuck.must, messages.Degraded, messages.ReasonContextStuck)
	r.otherwiseUp()
}
