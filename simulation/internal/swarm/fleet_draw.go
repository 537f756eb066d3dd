package swarm

import (
	"time"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/simulation/internal/fleet"
)

func (d dice) span(from, longest time.Duration) fleet.Span {
	return fleet.Span{From: from, To: from + time.Second + d.upTo(longest)}
}

// notice is how long a node waits between asking for its turn and taking it. The checker must not import it from the rules.
func notice(p fleet.Plan) time.Duration { return min(p.Options.StallTimeout/3, 15*time.Second) }

// drawFleet returns a seed's fleet.
func drawFleet(seed uint64) fleet.Plan {
	d := newDice(seed, 2)
	p := fleet.Plan{Seed: seed, Options: actors.DefaultOptions(), RulesOnly: !d.oneIn(4), ComesBack: d.oneIn(3), Renames: d.oneIn(6)}
	size, timeout := pick(d, 1, 2, 2, 3, 4, 4, 5, 8, 9), pick(d, 3*time.Second, 10*time.Second)
	if p.RulesOnly {
		size, timeout = pick(d, size, size, 12, 20, 40), pick(d, timeout, 3*time.Minute)
	}
	p.Options.StallTimeout, p.Options.SampleInterval = timeout, timeout/3
	p.Options.StoreDownAfter = timeout / 2
	p.Kubelet = fleet.Kubelet{
		Period: min(timeout/3, 10*time.Second), FailureThreshold: 1 + d.IntN(3),
		Drain: pick(d, 0, d.upTo(timeout/3)), Down: d.upTo(timeout), StartUp: d.upTo(timeout),
	}
	if d.oneIn(4) { // like a process supervisor that kills at the first failed probe
		p.Kubelet.Period, p.Kubelet.FailureThreshold, p.Kubelet.Drain = time.Millisecond, 1, 0
	}
	p.Network = &fleet.Network{Delay: d.upTo(notice(p) / 3), Loss: pick(d, 0, 0.1, 0.5), Find: d.upTo(notice(p) / 3), Detect: notice(p) + d.upTo(timeout)}
	if p.ComesBack {
		p.BackAfter = pick(d, 0, d.upTo(timeout/2), d.upTo(2*timeout))
		p.MaxDelay = pick(d, 0, 0, 20*timeout)
	}
	if d.oneIn(5) {
		p.Lost = 1
	}
	if size > 1 && d.oneIn(4) {
		p.Network.Partition = fleet.Partition{Span: d.span(d.upTo(6*timeout), 12*timeout), First: 1 + d.IntN(size-1)}
	}
	drawNodes(d, &p, size)
	p.Length = curedBy(p) + timeout
	return p
}

func drawNodes(d dice, p *fleet.Plan, size int) {
	timeout := p.Options.StallTimeout
	spread, forgetful, spared := pick(d, 0, timeout/30, timeout/2, 3*timeout), pick(d, 0, 0, 50, 100), pick(d, 0, 0, 0, 50, 90)
	p.Nodes = make([]fleet.Node, size)
	for i := range p.Nodes {
		n := &p.Nodes[i]
		n.Forgets = d.IntN(100) < forgetful
		if i == 0 || d.IntN(100) >= spared {
			n.StallsAt = timeout + d.upTo(spread)
		}
	}
	some := func(chance int, befall func(*fleet.Node)) {
		for range pick(d, 1, 1, size/2) {
			if d.oneIn(chance) {
				befall(&p.Nodes[d.IntN(size)])
			}
		}
	}
	some(6, func(n *fleet.Node) { n.ObserveOnly = true })
	some(4, func(n *fleet.Node) { n.NoRestart = d.span(timeout+d.upTo(3*timeout), 5*timeout) })
	if !p.Renames { // the process that follows a fatal error could not be told from one that follows a stall
		some(10, func(n *fleet.Node) { n.FatalAt = timeout + d.upTo(5*timeout) })
	}
	some(4, func(n *fleet.Node) { n.StoreOutage = d.span(d.upTo(3*timeout), 5*timeout) })
}
