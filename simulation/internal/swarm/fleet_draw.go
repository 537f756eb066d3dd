package swarm

import (
	"fmt"
	"strings"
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

// describeFleet puts into words the parts of a plan that its events do not show.
func describeFleet(p fleet.Plan) string {
	var out strings.Builder
	lineIf := func(applies bool, format string, args ...any) {
		if applies {
			fmt.Fprintf(&out, "  "+format+"\n", args...)
		}
	}
	k, n := p.Kubelet, p.Network
	fmt.Fprintf(&out, "A fleet of %d, with a stallTimeout of %s\n", len(p.Nodes), p.Options.StallTimeout)
	lineIf(true, "the kubelet probes every %s, and acts on failure number %d", k.Period, k.FailureThreshold)
	lineIf(true, "gossip takes up to %s, and %.0f%% is lost; a node is missed after %s, and found in %s", n.Delay, 100*n.Loss, n.Detect, n.Find)
	lineIf(n.Partition.To > 0, "the first %d are cut off from %s to %s", n.Partition.First, n.Partition.From, n.Partition.To)
	lineIf(p.ComesBack, "the stall comes back %s into each run", p.BackAfter)
	lineIf(p.MaxDelay > 0, "peers put a restart off for %s at most", p.MaxDelay)
	lineIf(p.Lost > 0, "the first node to be restarted never comes back")
	lineIf(p.Renames, "each new process has another name")
	for i, node := range p.Nodes {
		lineIf(node.Forgets, "%s has no memory", fleet.Name(i))
		lineIf(node.ObserveOnly, "%s has observeOnly", fleet.Name(i))
		lineIf(node.NoRestart.To > 0, "%s is in maintenance from %s to %s", fleet.Name(i), node.NoRestart.From, node.NoRestart.To)
		lineIf(node.StoreOutage.To > 0, "%s loses a store from %s to %s", fleet.Name(i), node.StoreOutage.From, node.StoreOutage.To)
	}
	return out.String()
}
