package swarm

import (
	"cmp"
	"slices"
	"time"
)

// maxLength keeps one incident from using up a long run.
const maxLength = 30 * minute

// drawIncidents uses only some kinds of fault in each run. A run with every kind would never stay in
// one state for long enough to go deep.
func (d *drawing) drawIncidents() {
	var kinds []fault
	share := pick(d.dice, 2, 2, 4, 8)
	for _, f := range faults {
		if len(d.targets(f)) > 0 && d.oneIn(share*max(f.rarity, 1)) {
			kinds = append(kinds, f)
		}
	}
	if len(kinds) == 0 {
		kinds = faults[len(faults)-1:]
	}
	for range pick(d.dice, 5, 20, 40, 80) * int(1+(d.duration-1)/time.Hour) {
		f := pick(d.dice, kinds...)
		d.companions = nil
		i := incident{fault: f.name, aspect: f.aspect, target: pick(d.dice, d.targets(f)...), at: d.moment(), length: d.length()}
		f.draw(d, &i)
		for range max(f.repeats, 1) {
			d.admit(i)
			i.at = i.over() + milli + d.upTo(i.length)
		}
		for _, companion := range d.companions {
			d.admit(companion)
		}
	}
	d.sortIncidents()
}

func (d *drawing) targets(f fault) []string {
	if f.targets == nil {
		return []string{""}
	}
	return f.targets(d.plan)
}

// length draws a length near one of the thresholds, since that is where the bugs are.
func (d *drawing) length() time.Duration {
	o := d.options
	stall, tick := o.StallTimeout, o.Tick()
	near := pick(d.dice, tick, o.SampleInterval, o.StoreDownAfter, o.HandoverGrace, stall/3, stall, stall, stall+5*tick, 2*stall, 4*stall)
	length := pick(d.dice, near, near+d.upTo(4*tick)-2*tick, d.upTo(2*near))
	return min(max(length.Truncate(milli), milli), maxLength, d.duration/2)
}

// moment draws a time that is usually close to another incident, so that faults meet.
func (d *drawing) moment() time.Duration {
	at := d.upTo(d.duration)
	if len(d.incidents) > 0 && !d.oneIn(3) {
		other, third := pick(d.dice, d.incidents...), d.options.StallTimeout/3
		at = pick(d.dice, other.at, other.over(), other.at+d.upTo(other.length), other.at+third*time.Duration(1+d.IntN(3)))
		at += pick(d.dice, 0, d.upTo(4*d.options.Tick())-2*d.options.Tick(), d.upTo(d.options.SampleInterval))
	} else if d.oneIn(20) {
		at = 0
	}
	// On a tick or a sample, the order of events matters most.
	return max(at, 0).Truncate(pick(d.dice, milli, milli, d.options.Tick(), d.options.SampleInterval))
}

// admit leaves out an incident that would run past the end, or overlap another incident with the same target and aspect.
func (d *drawing) admit(i incident) {
	fights := func(other incident) bool {
		return (other.target == i.target || i.aspect == ofRuntime) && other.aspect == i.aspect && other.at <= i.over() && i.at <= other.over()
	}
	if i.over() <= d.duration && !slices.ContainsFunc(d.incidents, fights) {
		d.incidents = append(d.incidents, i)
	}
}

// sortIncidents must end each step of a drawing, because the next step picks its moments from the incidents by their order.
func (d *drawing) sortIncidents() {
	slices.SortStableFunc(d.incidents, func(a, b incident) int { return cmp.Compare(a.at, b.at) })
}
