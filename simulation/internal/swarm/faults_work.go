package swarm

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
	"github.com/nodehealth/nodehealth/simulation/internal/swarm/checker"
)

type wait = scenario.Wait

// inside is a wait that a restart would end, or one that says nothing.
func (d *drawing) inside() wait {
	return wait{Place: pick(d.dice, "", "", scenario.OnLock, scenario.OnLock, scenario.OnChannel, scenario.Sleeping, scenario.Spinning, scenario.OnReply, scenario.OnConnection)}
}

func (d *drawing) outward(timeout time.Duration) wait {
	redial := wait{Place: scenario.Redialling, Latency: milli + d.upTo(timeout), Every: d.pace(timeout)}
	redial.UpTo = pick(d.dice, 0, redial.Every+timeout)
	return pick(d.dice, wait{Place: scenario.OnNetwork}, wait{Place: scenario.OnNetwork}, wait{Place: scenario.OnDisk}, redial)
}

// pace is a period that is mostly within a third of the timeout, and always within the whole.
func (d *drawing) pace(timeout time.Duration) time.Duration {
	return (timeout/20 + d.upTo(pick(d.dice, timeout/8, timeout/8, timeout*3/4))).Truncate(milli)
}

func (d *drawing) stuck(i *incident) { i.effect, i.wait = stuck, d.inside() }

// untilTheTrial makes some incidents last that long.
func (d *drawing) untilTheTrial(i *incident) {
	if d.oneIn(2) {
		i.length = min(i.length+d.upTo(12*d.timeoutOf(i.target)), maxLength, d.duration/2)
	}
}

// accompany has other work get stuck soon after an incident begins, and move again when that ends.
func (d *drawing) accompany(i *incident, wait func() wait) {
	for _, work := range some(d.dice, 3, d.works()) {
		late := pick(d.dice, 0, d.upTo(min(i.length, d.options.StallTimeout)))
		d.companions = append(d.companions, incident{fault: convoy, target: work, aspect: ofWork, at: i.at + late, length: i.length - late, effect: stuck, wait: wait()})
	}
}

// convoy is the name of an incident that comes with another.
const convoy = "convoy"

func (d *drawing) hungDependency(i *incident) {
	i.effect, i.wait = stuck, d.outward(d.timeoutOf(i.target))
	if d.untilTheTrial(i); d.oneIn(2) {
		d.accompany(i, d.inside)
	}
}

func (d *drawing) lateDeadlock(i *incident) {
	i.effect, i.wait, i.then = stuck, d.outward(d.timeoutOf(i.target)), wait{Place: pick(d.dice, scenario.OnLock, scenario.OnChannel, scenario.Sleeping)}
	d.untilTheTrial(i)
}

func (d *drawing) hungCall(i *incident) {
	i.effect, i.wait = stuck, wait{Place: scenario.InCall, Store: pick(d.dice, d.storeNames()...)}
	d.untilTheTrial(i)
}

func (d *drawing) endlessRetries(i *incident) {
	i.effect, i.wait = stuck, pick(d.dice, wait{Operation: "save"}, wait{Operation: "save"},
		wait{Operation: "scan", Outcome: scenario.ResultOK}, wait{Operation: "migrate", Outcome: scenario.ResultDoubtful})
	i.wait.Place, i.wait.Store, i.wait.Every = scenario.Retrying, pick(d.dice, d.storeNames()...), d.pace(d.timeoutOf(i.target))
	if d.untilTheTrial(i); d.oneIn(3) {
		d.accompany(i, d.inside)
	}
}

func (d *drawing) longJob(i *incident) {
	i.effect, i.wait = stuck, wait{Place: pick(d.dice, "", scenario.Spinning, scenario.OnDisk), Reports: d.pace(d.timeoutOf(i.target))}
}

// explained has a store give an account of calls that some work makes, and that do not return.
func explained(finding messages.Finding) func(*drawing, *incident) {
	return func(d *drawing, i *incident) {
		between(none, step{Do: scenario.StoreExplain, Finding: finding}, step{Do: scenario.StoreExplain, Finding: messages.FindingUnknown})(d, i)
		d.untilTheTrial(i)
		d.accompany(i, func() wait { return wait{Place: scenario.InCall, Store: nameOf(i.target)} })
	}
}

// overload stays within what ticks can follow: the queue takes three timeouts at most to get through, and
// no more than half a timeout's work arrives between two ticks.
func (d *drawing) overload(i *incident) {
	queue, timeout := d.queueOf(i.target), d.timeoutOf(i.target)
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
}

func (d *drawing) flood(i *incident) {
	takes := max(d.options.Tick()/2, milli).Truncate(milli)
	once(step{Do: scenario.ActorSend, Count: 1 + d.IntN(min(int(d.options.StallTimeout/takes), 100)), Takes: takes})(d, i)
}

// crashLoop sends its mail only half way through, when the actors panic at their start.
func (d *drawing) crashLoop(i *incident) {
	backOff := pick(d.dice, 0, max(d.options.Tick(), d.upTo(d.timeoutOf(i.target)/6)).Truncate(milli))
	between(crashing, step{Do: scenario.ActorCrash, BackOff: backOff}, step{Do: scenario.ActorMend})(d, i)
	if i.length > 2*backOff {
		i.midway = []step{{Do: scenario.ActorSend}}
	}
}

func (d *drawing) silentTask(i *incident) {
	hang := step{Do: scenario.TaskHang, Task: checker.Task, Wait: pick(d.dice, d.inside(), d.outward(d.options.StallTimeout))}
	i.begin = []step{{Do: scenario.TaskBegin, Task: checker.Task}, hang}
	i.end = []step{{Do: scenario.TaskEnd, Task: checker.Task, Result: scenario.ResultCancelled}}
	d.untilTheTrial(i)
}
