package swarm

import (
	"context"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
	"github.com/nodehealth/nodehealth/simulation/internal/swarm/checker"
)

// The work that the runtime does not see begin: it stops coming, or nobody has wired it.
const (
	deliveries = messages.PathLoops + "/deliveries"
	invoicing  = messages.PathJobs + "/invoicing"
	scheduler  = invoicing + " scheduler"
	consumer   = messages.PathSubscriptions + "/views/invoices"
)

// absences are the faults of that work. Each has one target.
var absences = []fault{
	{name: "ended loop", targets: only(deliveries), draw: func(d *drawing, i *incident) {
		between(none, step{Do: scenario.LoopEnd}, step{Do: scenario.LoopRun})(d, i)
		i.sign = checker.Sign{Stops: true, Cause: checker.Bug, Place: scenario.OnChannel}
	}},
	{name: "stopped scheduler", targets: only(scheduler), draw: neverProved},
	{name: "stuck critical consumer", targets: only(consumer), draw: neverProved},
	{name: "unwired deadlock", targets: only(messages.PathProcess), draw: func(d *drawing, i *incident) {
		between(none, step{Do: scenario.GoroutineBlock}, step{Do: scenario.GoroutineUnblock})(d, i)
		i.sign = checker.Sign{Stops: true, Cause: checker.Bug}
	}},
}

// neverProved draws a standstill whose cause no stack shows, so that it is owed only a trial.
func neverProved(_ *drawing, i *incident) {
	i.effect, i.sign = stuck, checker.Sign{Stops: true, Cause: checker.Beyond, Place: scenario.OnChannel}
}

// drawAbsences gives some nodes that work, and faults in it. They have dice of their own, and so do not change the rest
// of a seed's plan.
func (d *drawing) drawAbsences() {
	d.dice = newDice(d.seed, 3)
	if d.node.Process || !d.oneIn(3) { // a process that was drawn earlier may have its actor held
		return
	}
	d.declare(scenario.Loops, []string{nameOf(deliveries)}, plain)
	d.declare(scenario.Jobs, []string{nameOf(invoicing)}, func(c *component) { c.Every = d.period() })
	d.declare(scenario.Subscriptions, []string{nameOf(consumer)}, plain)
	d.node.Process, d.node.Critical = true, []string{consumer, messages.PathProcess}
	for _, f := range absences {
		i := incident{fault: f.name, target: d.targets(f)[0], at: max(d.moment(), second), length: d.length()}
		f.draw(d, &i)
		d.untilTheTrial(&i)
		d.admit(i)
	}
	d.sortIncidents()
}

// period is the time between two runs of the scheduled job.
func (p plan) period() time.Duration {
	return max(p.options.StallTimeout/2, p.duration/maxRuns).Truncate(milli)
}

// schedule starts a run of the scheduled job once a period, unless the scheduler is stuck.
func (h *host) schedule(ctx context.Context, job *component) {
	if h.suffering(scheduler, stuck) == nil {
		h.take(ctx, invoicing, step{Do: scenario.JobEnd})
	}
	h.at(h.session.Now()+job.Every, func(ctx context.Context) { h.schedule(ctx, job) })
}

// absentSources tells the checker of the scheduler, the consumer and the unwired code, if the node has them.
func (h *host) absentSources() (sources []checker.Source) {
	add := func(path, work string, kind messages.StallKind, lag time.Duration) {
		sources = append(sources, checker.Source{Path: path, Kind: kind, Works: []string{work}, Needs: h.needed(work), Options: h.options, CanStall: true, Lag: lag})
	}
	if job := h.wired[invoicing]; job != nil {
		add(invoicing, scheduler, messages.StallSchedule, 3*job.Every/2)
	}
	if slices.Contains(h.node.Critical, consumer) {
		add(consumer, consumer, messages.StallSubscription, h.options.SubscriptionStuckAfter+2*h.options.SampleInterval)
	}
	if slices.Contains(h.node.Critical, messages.PathProcess) {
		add(messages.PathProcess, messages.PathProcess, messages.StallMutex, h.options.StallTimeout/3)
	}
	return sources
}
