package liveness

import (
	"slices"
	"strings"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/text"
	"github.com/nodehealth/nodehealth/messages"
)

// published is what the plain probes read of a decision. It is replaced, never changed in place.
type published struct {
	// Leaving RUNNING changes the lifecycle's epoch, and so ends every stall at once, with no actor involved.
	epoch   uint64
	failing uint64 // a bit for each kind of stall that fails liveness
	stuck   bool

	maintenance *messages.Maintenance
	ending      rules.Ending
}

func (p *published) equal(other *published) bool {
	return p.epoch == other.epoch && p.failing == other.failing && p.stuck == other.stuck && p.maintenance == other.maintenance &&
		p.ending.Stalled == other.ending.Stalled && slices.Equal(p.ending.Memory, other.ending.Memory)
}

func (l *Liveness) failing(life rules.Life) uint64 {
	if p := l.published.Load(); p.epoch == life.Epoch() {
		return p.failing
	}
	return 0
}

// NodeFacts adds to the lifecycle what has been decided of readiness. It takes no lock and allocates nothing.
func (l *Liveness) NodeFacts(life rules.Life) rules.NodeFacts {
	p := l.published.Load()
	return rules.NodeFacts{Life: life, Stuck: p.stuck && p.epoch == life.Epoch(), Maintenance: p.maintenance}
}

// Ending is how the run would end now. It takes no lock.
func (l *Liveness) Ending() rules.Ending { return l.published.Load().ending }

// AwaitMemory says that [Liveness.Recall] will follow soon after the start.
func (l *Liveness) AwaitMemory() { l.decide(func(rules.Stamp) { l.policy.AwaitMemory() }) }

// Recall takes what the last run left.
func (l *Liveness) Recall(memory rules.Memory) {
	l.decide(func(rules.Stamp) { l.policy.Recall(memory) })
	l.cell.Wake()
}

// BeginMaintenance replaces any other, unless it is invalid.
func (l *Liveness) BeginMaintenance(m rules.Maintenance) error {
	if err := m.Validate(); err != nil {
		return err
	}
	m.Reason = text.Printable(l.node.Scrub(strings.TrimSpace(m.Reason)))
	l.decide(func(now rules.Stamp) { l.policy.BeginMaintenance(now, m) })
	l.cell.Wake()
	return nil
}

// EndMaintenance does nothing if there is none.
func (l *Liveness) EndMaintenance() {
	l.decide(func(rules.Stamp) { l.policy.EndMaintenance() })
	l.cell.Wake()
}

// Consult has the peers asked from now on, or with nil no longer.
func (l *Liveness) Consult(peers rules.Peers) {
	l.decide(func(rules.Stamp) {
		l.peers = peers
		l.policy.ForgetPeers()
	})
	l.cell.Wake()
}

// decide makes a change to the policy, unless that is nil, and publishes its decision. Nothing else writes what
// the plain probes read, so no stall fails them undecided. The actor calls it, and the ticker for its own stall.
func (l *Liveness) decide(change func(now rules.Stamp)) (verdict messages.Verdict, deadline time.Duration) {
	isNews := false
	defer func() { // after the mutex is let go
		if isNews {
			l.hooks.Decided()
		}
	}()
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.now()
	if change != nil {
		change(now)
	}
	life, situation := l.situation(stall.Reading.Troubled)
	situation.Peers = l.peers
	decision := l.policy.Decide(now, situation)

	next := published{epoch: life.Epoch(), stuck: decision.Stuck, maintenance: decision.Maintenance, ending: decision.Ending}
	for _, s := range situation.Stalls {
		if decision.Restart && s.Holds() {
			next.failing |= stall.Bit(s.Kind)
		}
	}
	isNews = !next.equal(l.published.Load())
	if isNews {
		l.published.Store(new(next))
	}
	verdict = rules.Up
	if len(situation.Stalls) > 0 || life.Has(rules.Failed) {
		verdict, _ = l.assess(life, situation, decision)
	}
	return verdict, decision.Deadline
}

// situation reads the stalls of one epoch. One that a drain has zeroed meanwhile must not pass for healed.
func (l *Liveness) situation(wanted func(stall.Reading) bool) (rules.Life, rules.Situation) {
	for {
		life := l.node.Life()
		situation := rules.Situation{Life: life, Ready: l.hooks.Ready()}
		for reading := range l.Readings(life) {
			if wanted(reading) {
				situation.Stalls = append(situation.Stalls, reading.StallReport)
			}
		}
		if l.node.Life().Epoch() == life.Epoch() {
			return life, situation
		}
	}
}

func (l *Liveness) now() rules.Stamp { return rules.Stamp{At: l.node.Watched(), Wall: l.node.Wall()} }
