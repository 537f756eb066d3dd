package fleet

import (
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/rules/peering"
	"github.com/nodehealth/nodehealth/messages"
)

// ruleProcess is only the restart policy and the peers' rule, which it runs when something can change. A test checks
// that it decides as a runtimeProcess does.
type ruleProcess struct {
	node      *node
	began     time.Duration
	policy    rules.Policy
	fleet     *peering.Fleet // or nil
	life      rules.Life
	stalled   time.Duration // since when, or Never
	failing   bool
	attentive bool // the process acts on news at once; see line

	inbox []news
	due   time.Duration // the time of its next step, or Never
	stop  func()
}

// news is a digest that has arrived. A message with no digest is the loss of a peer.
type news struct {
	at time.Duration
	*message
}

func newRuleProcess(n *node, config peering.Config) *ruleProcess {
	p := &ruleProcess{node: n, began: n.world.now(), stalled: rules.Never, due: rules.Never, stop: func() {}}
	p.life = p.life.With(rules.Started, true).Entering(messages.Starting)
	p.policy.Node, p.policy.Options = n.name, rules.Options(n.world.Options)
	p.policy.Options.ObserveOnly = p.policy.Options.ObserveOnly || n.ObserveOnly
	p.policy.Recall(n.memory)
	if n.world.Network != nil {
		if n.runs == 1 { // the fleet has long been running, which spares a thousand nodes a round of news
			p.began -= n.world.Options.StallTimeout
		}
		p.fleet = peering.New(config, 0)
	}
	return p
}

func (p *ruleProcess) now() rules.Stamp {
	return rules.Stamp{At: p.node.world.now() - p.began, Wall: p.node.world.engine.Now()}
}

// change steps before the change as well as after it. The policy assumes that all the time since its previous step
// was spent in the state that it is shown now.
func (p *ruleProcess) change(do func()) {
	p.step()
	do()
	p.step()
}

func (p *ruleProcess) step() {
	now, timeout := p.now(), p.policy.Options.StallTimeout
	situation, next := rules.Situation{Life: p.life, Ready: p.life.Armed() && !p.life.Has(rules.Failed)}, rules.Never
	if p.stalled != rules.Never && p.life.Armed() {
		reading := rules.Unexcused(now.At-p.stalled, timeout)
		situation.Stalls = []rules.StallReport{{Kind: messages.StallCondition, Source: "work", Timeout: timeout, StallReading: reading}}
		if !reading.Holds() {
			next = p.stalled + min(time.Duration(reading.Checkpoints+1)*(timeout/3+1), timeout)
		}
	}
	if len(situation.Stalls) > 0 && !p.failing {
		p.readNews()
	}
	var said *peering.Digest
	if p.fleet != nil {
		situation.Peers, said = p.fleet, p.fleet.Digest()
	}
	decision := p.policy.Decide(now, situation)
	if p.fleet != nil && p.fleet.Digest() != said {
		p.node.hasNews()
	}
	if !p.node.Forgets {
		p.node.memory = decision.Ending.Memory
	}
	p.failing, p.due = decision.Restart || p.life.Has(rules.Failed), rules.Never
	p.stop()
	stalled := len(situation.Stalls) > 0 && !p.failing
	if p.fleet != nil {
		nearFront := p.node.world.line.place(p, stalled && p.fleet.Digest().Flags&(peering.Asks|peering.Passes) == 0)
		p.attentive = nearFront && stalled
		if decision.PutOff.By == messages.ByPeers { // each peer's restart has deadlines of its own
			decision.Deadline = max(decision.Deadline, now.At+p.gather())
		}
	}
	if p.attentive || p.fleet == nil || len(situation.Stalls) == 0 {
		next = min(next, decision.Deadline)
	} else if decision.PutOff.By == messages.ByPeers {
		next = now.At + max(decision.PutOff.Until.Sub(now.Wall), time.Millisecond)
	}
	p.wakeBy(next)
	p.node.probe()
}

func (p *ruleProcess) wakeBy(at time.Duration) {
	if at < p.due {
		p.stop()
		p.due, p.stop = at, p.node.inThisRun(at-p.now().At, p.step)
	}
}

func (p *ruleProcess) serve()     { p.change(func() { p.life = p.life.Entering(messages.Running) }) }
func (p *ruleProcess) stall()     { p.change(func() { p.stalled = p.now().At }) }
func (p *ruleProcess) fatal()     { p.change(func() { p.life = p.life.With(rules.Failed, true) }) }
func (p *ruleProcess) drain()     { p.change(func() { p.life = p.life.Entering(messages.Stopping) }) }
func (p *ruleProcess) end()       { p.stop() }
func (p *ruleProcess) live() bool { return !p.failing }

func (p *ruleProcess) putOff(length time.Duration) {
	p.change(func() {
		p.policy.BeginMaintenance(p.now(), rules.Maintenance{For: length, Reason: "simulated", NoRestart: true})
	})
}

func (p *ruleProcess) digest() *peering.Digest { return p.fleet.Digest() }

func (p *ruleProcess) lose(name string) { p.hear(&message{name: name}) }

func (p *ruleProcess) hear(m *message) {
	now := p.node.world.now() - p.began
	p.inbox = append(p.inbox, news{now, m})
	if p.attentive {
		p.wakeBy(now + p.gather())
	}
}

// gather returns how long news may wait before the process acts on it, as if the news had arrived that much later.
func (p *ruleProcess) gather() time.Duration { return p.node.world.Network.Delay / 2 }

// readNews is called only once the node has a stall. Until then, nothing that the node hears changes what it says or does.
func (p *ruleProcess) readNews() {
	for _, n := range p.inbox {
		if n.digest == nil {
			p.fleet.Lose(n.at, n.name)
		} else {
			p.fleet.Hear(n.at, n.name, n.digest)
		}
	}
	p.inbox = p.inbox[:0]
}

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
