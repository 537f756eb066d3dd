package swarm

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

const (
	milli  = time.Millisecond
	second = time.Second
	minute = time.Minute

	// maxRuns bounds a supervisor's runs, each of which is a step.
	maxRuns = 400
)

// drawing is a plan in the making.
type drawing struct {
	dice
	plan
	companions []incident // the incidents that come with the incident that is being drawn
}

func draw(seed uint64, duration time.Duration) plan {
	d := &drawing{dice: newDice(seed, 1), plan: plan{seed: seed, duration: duration}}
	d.drawOptions()
	d.drawNode()
	d.drawWiring()
	d.drawHabits()
	d.drawIncidents()
	d.drawConversations()
	d.drawAbsences()
	return d.plan
}

func (d *drawing) drawOptions() {
	d.options = actors.DefaultOptions()
	if d.oneIn(5) {
		return
	}
	o := &d.options
	vary(d.dice, &o.SampleInterval, second, 2500*milli, 7*second, 30*second, 2*minute, 5*minute)
	vary(d.dice, &o.StoreDownAfter, 0, milli, second, 4*second, 40*second, 5*minute)
	vary(d.dice, &o.FailureWindow, milli, second, 10*second, 5*minute)
	vary(d.dice, &o.HandoverGrace, 0, 500*milli, 10*second, 5*minute)
	o.StallTimeout = pick(d.dice, 10*second, 10*second, 17*second, 30*second, minute, 100*second, 3*minute, 10*minute)
	// These cost up to a hundred times as many ticks or samples, and so are rare.
	rare := d.IntN(400)
	switch {
	case rare < 1:
		o.StallTimeout = 100 * milli
	case rare < 6:
		o.StallTimeout = second
	case rare < 20:
		o.StallTimeout = 3700 * milli
	case rare < 26:
		o.SampleInterval = 130 * milli
	}
	vary(d.dice, &o.ReconcileTimeout, milli, o.StallTimeout/2, o.StallTimeout-milli)
	o.TrialAfter, o.NoTrials = pick(d.dice, 0, milli, o.StallTimeout*3/2, 2*o.StallTimeout), d.oneIn(8)
	vary(d.dice, &o.TopicsRequired, false)
	vary(d.dice, &o.MaxInFlight, 1, 10, 100)
	vary(d.dice, &o.ExecutorSaturation, 0.001, 0.5, 1)
	vary(d.dice, &o.LagDegradedAt, 1, 100, 1_000_000)
	vary(d.dice, &o.ParkedDegradedAt, 1, 5)
	vary(d.dice, &o.SubscriptionStuckAfter, second, 10*second, 5*minute)
	for _, streak := range []*int{&o.UnhealthyAfter, &o.HealthyAfter, &o.TaskUnhealthyAfter, &o.TaskHealthyAfter} {
		vary(d.dice, streak, 1, 2, 5)
	}
	vary(d.dice, &o.UnhealthyFor, milli, 30*second, 4*minute)
	vary(d.dice, &o.RunTimeout, 20*second, minute, 10*minute)
	vary(d.dice, &o.ErrorsStored, 1, 2, 10000)
}

func (d *drawing) drawHabits() {
	o := &d.options
	if len(supervisors(d.plan)) > 0 && cmp.Or(o.RunTimeout, o.StallTimeout) < 2*d.duration/maxRuns {
		o.RunTimeout = (2*d.duration/maxRuns + second).Truncate(second)
	}
	d.habits = habits{
		coupled:     slices.DeleteFunc(append(d.works(), d.node.Paths(scenario.Subscriptions, scenario.Supervisors)...), func(string) bool { return d.oneIn(4) }),
		calling:     d.some(3, stores(d.plan)...),
		waits:       pick(d.dice, "", "", scenario.InCall, scenario.InCall, scenario.OnNetwork, scenario.OnChannel, scenario.OnConnection),
		throughPool: d.oneIn(3),
		impatient:   d.oneIn(2),
		reconnect:   pick(d.dice, 0, d.upTo(o.StallTimeout/10)),
		commands:    pick(d.dice, 1, 7, o.MaxInFlight),
		runEvery:    max(cmp.Or(o.RunTimeout, o.StallTimeout)/pick[time.Duration](d.dice, 2, 3, 8), d.duration/maxRuns).Truncate(milli),
	}
}
