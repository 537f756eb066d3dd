package swarm

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
	"github.com/nodehealth/nodehealth/simulation/internal/swarm/checker"
)

// workFaults block the host's work, or slow it down.
var workFaults = []fault{
	{name: "stuck reconcile", targets: leaseGroups, aspect: ofWork, draw: (*drawing).stuck},
	{name: "stuck dispatcher", targets: only(dispatcher), aspect: ofWork, draw: (*drawing).stuck},
	{name: "stuck pool", targets: only(drivers), aspect: ofWork, draw: (*drawing).stuck},
	{name: "stuck commands", targets: plan.commandGroups, aspect: ofWork, draw: (*drawing).stuck},
	// Some commands are in flight for longer than the stall timeout, and one finishes now and then.
	{name: "slow commands", targets: only(kernel), aspect: ofWork, draw: func(d *drawing, i *incident) {
		i.effect, i.every = crawling, max(d.upTo(d.options.StallTimeout*9/10), i.length/20, milli).Truncate(milli)
	}},
	{name: "stuck actor", targets: plan.actors, aspect: ofWork, draw: (*drawing).stuck},
	// A lock is favoured, since no other wait can stall a request whose caller is still there.
	{name: "stuck request", targets: plan.requests, aspect: ofWork, draw: func(d *drawing, i *incident) {
		d.stuckForLong(i, checker.Bug, pick(d.dice, wait{Place: scenario.OnLock}, d.deadlock(i.target)))
	}},
	{name: "stuck job", targets: jobs, aspect: ofWork, draw: (*drawing).stuck},
	{name: "stuck listener", targets: listeners, aspect: ofWork, draw: (*drawing).stuck},
	// Work waits for a server. Unrelated deadlocks may come at the same time.
	{name: "hung server", targets: plan.works, aspect: ofWork, draw: func(d *drawing, i *incident) {
		d.stuckForLong(i, checker.Beyond, d.outward(i.target))
		if d.oneIn(2) {
			d.accompany(i, d.stuck)
		}
	}},
	// Other work waits for work that hangs beyond the process.
	{name: "hung holder", targets: holders, aspect: ofWork, draw: func(d *drawing, i *incident) {
		d.stuckForLong(i, checker.Beyond, d.outward(i.target))
		if parentOf(i.target) == messages.PathRoutes {
			i.wait = inCallTo(pick(d.dice, d.storeNames()...))
		}
		d.accompany(i, func(waiter *incident) {
			d.stuck(waiter)
			place := d.placeBehind(waiter.target, i.target)
			if place != "" {
				waiter.wait, waiter.behind = wait{Place: place}, i.target
			}
		})
	}},
	{name: "late deadlock", targets: plan.works, aspect: ofWork, draw: func(d *drawing, i *incident) {
		d.stuckForLong(i, checker.Beyond, d.outward(i.target))
		i.then = wait{Place: pick(d.dice, scenario.OnLock, scenario.OnChannel)}
	}},
	// Work hangs in calls to a store that is away, whether or not the work was declared to need that store.
	{name: "calls into an outage", targets: probed, draw: func(d *drawing, i *incident) {
		between(storeHangs, step{Do: scenario.StoreHang}, step{Do: scenario.StoreHeal})(d, i)
		d.untilTheTrial(i)
		d.accompanyInCalls(i)
	}},
	{name: "hung call", targets: callers, aspect: ofWork, draw: func(d *drawing, i *incident) {
		d.stuckForLong(i, checker.Beyond, inCallTo(pick(d.dice, d.storeNames()...)))
	}},
	{name: "endless retries", targets: callers, aspect: ofWork, draw: func(d *drawing, i *incident) {
		if d.oneIn(3) {
			d.stuckForLong(i, checker.Beyond, d.retries(i.target, "migrate", scenario.ResultDoubtful))
		} else {
			d.stuckForLong(i, checker.Outage, d.retries(i.target, "save", ""))
		}
		if d.oneIn(3) {
			d.accompany(i, d.stuck)
		}
	}},
	{name: "reported progress", targets: reporters, aspect: ofWork, draw: func(d *drawing, i *incident) {
		where := wait{Place: pick(d.dice, "", scenario.Spinning, scenario.OnDisk), Reports: d.pace(d.timeoutOf(i.target))}
		i.effect, i.cause, i.wait = stuck, checker.Healthy, where
	}},
	{name: "long export", targets: callers, aspect: ofWork, draw: func(d *drawing, i *incident) {
		scan := d.retries(i.target, "scan", scenario.ResultOK)
		scan.Every = d.briskPace(i.target)
		d.stuckForLong(i, checker.Healthy, scan)
	}},
	{name: "paced work", targets: longOnPurpose, aspect: ofWork, draw: func(d *drawing, i *incident) {
		d.stuckForLong(i, checker.Healthy, wait{Place: scenario.Redialling, Latency: d.briskPace(i.target), Every: d.briskPace(i.target)})
	}},
	{name: "long computation", targets: jobs, aspect: ofWork, draw: func(d *drawing, i *incident) {
		d.stuckForLong(i, checker.Healthy, wait{Place: scenario.Spinning})
	}},
	{name: "long poll", targets: plan.requests, aspect: ofWork, draw: func(d *drawing, i *incident) {
		d.stuckForLong(i, checker.Healthy, wait{Place: pick(d.dice, "", scenario.OnChannel, scenario.OnNetwork, scenario.Sleeping)})
		i.effect = polling
	}},
	// The load stays within what ticks can follow: the queue takes three timeouts at most to get through, and
	// no more than half a timeout's work arrives between two ticks.
	{name: "overload", targets: smallQueues, aspect: ofLoad, draw: func(d *drawing, i *incident) {
		queue, timeout := d.wirings()[i.target], d.timeoutOf(i.target)
		through := pick(d.dice, timeout/2, timeout, 3*timeout)
		takes := max((through * time.Duration(queue.Workers) / time.Duration(queue.Limit)).Truncate(milli), milli)
		excess := pick(d.dice, 1.37, 1.93)
		if timeout >= 60*d.options.Tick() || queue.ReportsProgress {
			excess = pick(d.dice, excess, 11.3)
		}
		load := step{Do: scenario.DriversLoad}
		if i.target == dispatcher {
			load.Do = scenario.DispatcherLoad
		}
		i.end = []step{load}
		load.Rate, load.Takes = float64(int(1000*excess*float64(queue.Workers)/takes.Seconds()))/1000, takes
		i.begin = []step{load}
		d.untilTheTrial(i)
	}},
	{name: "flood of mail", targets: dispatchedKinds, draw: func(d *drawing, i *incident) {
		takes := max(d.options.Tick()/2, milli).Truncate(milli)
		once(step{Do: scenario.ActorSend, Count: 1 + d.IntN(min(int(d.options.StallTimeout/takes), 100)), Takes: takes})(d, i)
	}},
}

// deadlock draws a wait that only a restart would end. Some of these waits are hidden from the runtime.
func (d *drawing) deadlock(work string) wait {
	places := []scenario.Place{"", "", scenario.OnLock, scenario.OnLock, scenario.OnChannel, scenario.OnReply, scenario.OnConnection}
	if parentOf(work) != messages.PathJobs { // a job that computes is healthy
		places = append(places, scenario.Spinning)
	}
	return wait{Place: pick(d.dice, places...)}
}

// outward draws a wait for a server or a disk that does not answer, or a back-off from such a server.
func (d *drawing) outward(work string) wait {
	waits := []wait{{Place: scenario.OnNetwork}, {Place: scenario.OnNetwork}, {Place: scenario.OnDisk}}
	if !slices.Contains(longOnPurpose(d.plan), work) {
		waits = append(waits, wait{Place: scenario.Sleeping}, d.redial(work))
	}
	return pick(d.dice, waits...)
}

func (d *drawing) redial(work string) wait {
	timeout := d.timeoutOf(work)
	redial := wait{Place: scenario.Redialling, Latency: milli + d.upTo(timeout), Every: d.pace(timeout)}
	redial.UpTo = pick(d.dice, 0, redial.Every+timeout)
	return redial
}

// pace draws a period that is mostly within a third of the timeout, and always within the whole.
func (d *drawing) pace(timeout time.Duration) time.Duration {
	return (timeout/20 + d.upTo(pick(d.dice, timeout/8, timeout/8, timeout*3/4))).Truncate(milli)
}

// briskPace draws a period that is well within a third of the timeout.
func (d *drawing) briskPace(work string) time.Duration {
	timeout := d.timeoutOf(work)
	return (timeout/20 + d.upTo(timeout/16)).Truncate(milli)
}

func (d *drawing) stuck(i *incident) {
	i.effect, i.cause, i.wait = stuck, checker.Bug, d.deadlock(i.target)
}

// stuckForLong draws an incident that is as likely as not to outlast a trial.
func (d *drawing) stuckForLong(i *incident, cause checker.Cause, where wait) {
	i.effect, i.cause, i.wait = stuck, cause, where
	d.untilTheTrial(i)
}

// untilTheTrial lengthens half of the incidents, so that they may last until a trial restart is due.
func (d *drawing) untilTheTrial(i *incident) {
	if d.oneIn(2) {
		i.length = min(i.length+d.upTo(12*d.timeoutOf(i.target)), maxLength, d.duration/2)
	}
}

// accompany has other work get stuck soon after an incident begins, and move again when the incident ends.
func (d *drawing) accompany(i *incident, draw func(*incident)) {
	for _, work := range d.some(3, d.works()...) {
		late := pick(d.dice, 0, d.upTo(min(i.length, d.options.StallTimeout)))
		companion := incident{fault: convoy, target: work, aspect: ofWork, at: i.at + late, length: i.length - late}
		draw(&companion)
		d.companions = append(d.companions, companion)
	}
}

// convoy names the fault of each incident that accompanies another.
const convoy = "convoy"

// placeBehind draws where some work would wait for a holder. It returns "" if the two have no dealings.
func (d *drawing) placeBehind(work, holder string) scenario.Place {
	switch {
	case componentOf(work) == componentOf(holder):
		return pick(d.dice, scenario.OnLock, scenario.OnChannel)
	case parentOf(holder) == messages.PathActors:
		return scenario.OnReply
	case isQueue(holder) && !isQueue(work):
		return scenario.OnChannel
	default:
		return ""
	}
}

func inCallTo(store string) wait { return wait{Place: scenario.InCall, Store: store} }

// accompanyInCalls has other work hang in calls to the incident's store. The store's own faults settle the real cause: see causeOfCalls.
func (d *drawing) accompanyInCalls(i *incident) {
	d.accompany(i, func(c *incident) { c.effect, c.cause, c.wait = stuck, checker.Beyond, inCallTo(nameOf(i.target)) })
}

func (d *drawing) retries(work, operation string, outcome scenario.Result) wait {
	return wait{Place: scenario.Retrying, Store: pick(d.dice, d.storeNames()...), Operation: operation, Outcome: outcome, Every: d.pace(d.timeoutOf(work))}
}

// silence draws where a supervisor's loop or task hangs.
func (d *drawing) silence(i *incident, work string) wait {
	i.silences = work
	if d.oneIn(2) {
		i.cause = checker.Beyond
		return d.outward(i.target)
	}
	return d.deadlock(work)
}

// explained has some work hang in calls to a store, and has the store say why the calls wait.
func explained(e effect, finding messages.Finding) func(*drawing, *incident) {
	return func(d *drawing, i *incident) {
		between(e, step{Do: scenario.StoreExplain, Finding: finding}, step{Do: scenario.StoreExplain, Finding: messages.FindingUnknown})(d, i)
		d.untilTheTrial(i)
		d.accompanyInCalls(i)
	}
}
