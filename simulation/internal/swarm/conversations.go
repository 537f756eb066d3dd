package swarm

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
	"github.com/nodehealth/nodehealth/simulation/internal/swarm/checker"
)

// The two actors of a watched system. The first asks the second.
const (
	asker, answerer         = "asker", "answerer"
	askerPath, answererPath = messages.PathActors + "/" + asker, messages.PathActors + "/" + answerer
)

// endless is a timeout that no run outlasts.
const endless = 7 * 24 * time.Hour

// conversations are the faults of the requests between those two actors. Each has one target.
var conversations = []fault{
	{name: "requests between actors", targets: only(askerPath), draw: func(d *drawing, i *incident) {
		i.begin = []step{d.asking(step{Via: []string{answerer}, Takes: d.upTo(d.options.Tick() / 2)})}
	}},
	{name: "deadlock of actors", targets: only(askerPath), draw: func(_ *drawing, i *incident) {
		i.begin = []step{{Do: scenario.ActorRequests, Result: scenario.ResultOK, Via: []string{answerer, asker}, Timeout: endless}}
		i.sign = checker.Sign{Stops: true, Cause: checker.Bug}
	}},
	{name: "cycle of timeouts", targets: only(askerPath), draw: func(d *drawing, i *incident) {
		i.begin = []step{d.asking(step{Via: []string{answerer, asker}, Timeout: max(d.upTo(d.options.Tick()/2), milli)})}
		i.sign = d.shownWhileRecent(askerPath)
	}},
	{name: "lost replies", targets: only(answererPath), draw: func(d *drawing, i *incident) {
		i.begin = []step{d.asking(step{Result: scenario.ResultLost, Timeout: d.options.Tick()})}
		i.sign = d.shownWhileRecent(answererPath)
	}},
	{name: "growing mailbox", targets: only(answererPath), draw: func(d *drawing, i *incident) {
		i.begin = []step{d.asking(step{Takes: 2 * d.options.Tick(), Timeout: endless})}
		i.sign = checker.Sign{ShownAt: answererPath, Within: d.options.StallTimeout + 15*d.options.Tick()}
	}},
	{name: "wait behind a backlog", targets: only(askerPath), draw: func(d *drawing, i *incident) {
		const ahead = 40
		errands := step{Do: scenario.ActorSend, Count: ahead, Takes: min(i.length/ahead, d.options.StallTimeout/10).Truncate(milli)}
		d.incidents = append(d.incidents, incident{fault: i.fault, target: answererPath, at: i.at, length: i.length, begin: []step{errands}})
		i.begin = []step{{Do: scenario.ActorRequests, Result: scenario.ResultOK, Via: []string{answerer}, Timeout: endless}}
		i.sign = checker.Sign{Stops: true, Cause: checker.Healthy}
	}},
	{name: "stopped actor", targets: only(answererPath), draw: func(d *drawing, i *incident) {
		i.begin, i.end = []step{d.asking(step{}), {Do: scenario.ActorStop}}, []step{{Do: scenario.ActorMend}}
		i.sign = checker.Sign{ShownAt: scenario.SystemPath, Within: 8 * d.options.Tick()}
	}},
	{name: "actor given up", targets: only(answererPath), draw: func(d *drawing, i *incident) {
		i.begin, i.end = []step{d.asking(step{}), {Do: scenario.ActorGiveUp}}, []step{{Do: scenario.ActorMend}}
		i.sign = checker.Sign{Stops: true, Cause: checker.Beyond, ShownAt: answererPath, Within: 8 * d.options.Tick()}
	}},
}

// asking completes a step that sends a request at each tick.
func (d *drawing) asking(s step) step {
	s.Do, s.Result, s.Every = scenario.ActorRequests, cmp.Or(s.Result, scenario.ResultOK), d.options.Tick()
	return s
}

// shownWhileRecent is the sign of failures that count against a component only for failureWindow. A window that is too
// short to hold several failures need show nothing.
func (d *drawing) shownWhileRecent(path string) checker.Sign {
	if d.options.FailureWindow < 10*d.options.Tick() {
		return checker.Sign{}
	}
	// The answers of the previous conversation also count for failureWindow, and may hide the failures until then.
	return checker.Sign{ShownAt: path, Within: d.options.FailureWindow + 10*d.options.Tick()}
}

// drawConversations gives some nodes an actor system. The system's faults come one at a time, and may meet the faults
// of the rest of the node. They have dice of their own, and so do not change the rest of a seed's plan.
func (d *drawing) drawConversations() {
	d.dice = newDice(d.seed, 2)
	if !d.oneIn(5) {
		return
	}
	d.declare(scenario.SystemActors, []string{asker, answerer}, func(c *component) { c.Critical, c.WaitsOn = true, &[]string{} })
	var drawn []incident
	for range 8 {
		c, gap := pick(d.dice, conversations...), d.options.StallTimeout
		i := incident{fault: c.name, target: d.targets(c)[0], at: max(d.moment(), milli), length: min(d.length()*pick[time.Duration](d.dice, 1, 1, 3), maxLength)}
		meets := func(other incident) bool { return other.at <= i.over()+gap && i.at <= other.over()+gap }
		if i.over() <= d.duration && !slices.ContainsFunc(drawn, meets) {
			c.draw(d, &i)
			i.end = append([]step{{Do: scenario.ActorRequests, Result: scenario.ResultNone}}, i.end...)
			drawn = append(drawn, i)
		}
	}
	d.incidents = append(d.incidents, drawn...)
	d.sortIncidents()
}
