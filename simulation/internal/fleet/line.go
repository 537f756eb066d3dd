package fleet

import "slices"

// front is how many processes, at the front of a line, act on news.
const front = 8

// line is the rule processes that wait for a turn, in the order in which they would ask for it. Only the processes at
// the front are run for each piece of news, which saves a fleet of a thousand nine tenths of the work. A process
// further back only asks later than it might have, and it would not have asked before those at the front.
type line []*ruleProcess

// place puts a process in the line or takes it out, and reports whether the process must act on news.
func (l *line) place(p *ruleProcess, waits bool) bool {
	if i := slices.Index(*l, p); i >= 0 {
		*l = slices.Delete(*l, i, i+1)
	}
	at := 0
	if waits {
		at, _ = slices.BinarySearchFunc(*l, p, func(a, b *ruleProcess) int { return a.digest().Compare(b.digest()) })
		*l = slices.Insert(*l, at, p)
	}
	for _, ahead := range (*l)[:min(len(*l), front)] {
		if !ahead.attentive && ahead != p {
			ahead.attentive = true
			ahead.wakeBy(ahead.now().At)
		}
	}
	return at < front
}
