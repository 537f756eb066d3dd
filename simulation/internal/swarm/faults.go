package swarm

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// fault is a kind of incident.
type fault struct {
	name    string
	targets func(plan) []string // nil for the whole node
	aspect  string              // two incidents with one target and one aspect never overlap
	repeats int                 // how many such incidents come in a row; zero means one
	rarity  int                 // how many times rarer than usual the fault is; zero means as usual
	draw    func(*drawing, *incident)
}

// Some of the aspects.
const (
	ofWork    = "work"
	ofLoad    = "load"
	ofRuntime = "wedge" // only one of the runtime's actors is wedged at a time, whatever the target
)

// faults are in the order in which a seed draws them, so a change to the order changes every seed.
var faults = slices.Concat(storeFaults, workFaults, componentFaults, nodeFaults)

// nodeFaults befall the whole node.
var nodeFaults = []fault{
	{name: "slow start", aspect: "start", draw: fromTheStart(starting, step{Do: scenario.NodeState, State: messages.Running})},
	{name: "standby", aspect: "standby", rarity: 2, draw: fromTheStart(onStandby, step{Do: scenario.NodeActivate})},
	{name: "closed runtime", aspect: "close", rarity: 2, draw: func(d *drawing, i *incident) {
		between(none, step{Do: scenario.HealthClose}, step{Do: scenario.HealthStart})(d, i)
		i.at = max(i.at, milli)
	}},
	// A drain ends with a late RUNNING, which must not undo it.
	{name: "drain", aspect: "drain", rarity: 4, draw: func(d *drawing, i *incident) {
		between(none, step{Do: scenario.NodeState, State: messages.Stopping}, step{Do: scenario.NodeState, State: messages.Running})(d, i)
		d.late(i)
	}},
	{name: "fatal", aspect: "fatal", rarity: 4, draw: func(d *drawing, i *incident) {
		once(step{Do: pick(d.dice, scenario.Fatal, scenario.LoopPanic)})(d, i)
		d.late(i)
	}},
	{name: "clock step", aspect: "clock", draw: func(d *drawing, i *incident) {
		by := pick(d.dice, second, d.options.StallTimeout, time.Hour, 20*24*time.Hour) * pick[time.Duration](d.dice, -1, 1)
		once(step{Do: scenario.ClockStep, By: by})(d, i)
	}},
	{name: "pause storm", aspect: "pause", repeats: 12, rarity: 2, draw: func(d *drawing, i *incident) {
		i.length = 2*d.options.Tick() + d.upTo(d.options.Tick())
		d.pause(i)
	}},
	{name: "pause", aspect: "pause", draw: (*drawing).pause}, // last, since it needs no component
}

// late moves an incident to the last third of the run. It is for faults that cannot be undone, and hide all that follows.
func (d *drawing) late(i *incident) { i.at = max(i.at, (d.duration * 2 / 3).Truncate(milli)) }

func (d *drawing) pause(i *incident) {
	i.at, i.length = max(i.at, milli), pick(d.dice, i.length, milli+d.upTo(4*d.options.Tick()))
	i.begin = []step{{Do: scenario.ProcessPause, For: i.length}}
}

// Faults names every kind of fault that a seed can draw.
func Faults() (names []string) {
	for _, f := range slices.Concat(faults, conversations, absences) {
		names = append(names, f.name)
	}
	return append(names, convoy)
}

// having draws a fault that has an effect, and no steps of its own.
func having(e effect) func(*drawing, *incident) {
	return func(_ *drawing, i *incident) { i.effect = e }
}

// between draws a fault that one step begins, and other steps end.
func between(e effect, begin step, end ...step) func(*drawing, *incident) {
	return func(_ *drawing, i *incident) { i.effect, i.begin, i.end = e, []step{begin}, end }
}

// once draws a fault that is a single step, and takes no time.
func once(s step) func(*drawing, *incident) {
	return func(_ *drawing, i *incident) { i.begin, i.length = []step{s}, 0 }
}

// fromTheStart draws a fault that the node is born with.
func fromTheStart(e effect, end step) func(*drawing, *incident) {
	return func(_ *drawing, i *incident) { i.effect, i.at, i.end = e, 0, []step{end} }
}
