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

// NodeFacts returns the lifecycle together with the policy's decisions that affect readiness. It takes no lock and
// allocates nothing.
func (l *Liveness) NodeFacts(life rules.Life) rules.NodeFacts {
	p := l.published.Load()
	return rules.NodeFacts{Life: life, Stuck: p.stuck && p.epoch == life.Epoch(), Maintenance: p.maintenance}
}

// Ending returns how the run would end if the process were killed now. It takes no lock.
func (l *Liveness) Ending() rules.Ending { return l.published.Load().ending }

// AwaitMemory says that [Liveness.Recall] will follow soon after the start.
func (l *Liveness) AwaitMemory() { l.decide(func(rules.Stamp) { l.policy.AwaitMemory() }) }

// Recall takes the memory that the previous run of the process left.
func (l *Liveness) Recall(memory rules.Memory) {
	l.update(func(rules.Stamp) { l.policy.Recall(memory) })
}

// BeginMaintenance starts a maintenance in place of any other. It returns an error and changes nothing if m is invalid.
func (l *Liveness) BeginMaintenance(m rules.Maintenance) error {
	if err := m.Validate(); err != nil {
		return err
	}
	m.Reason = text.Printable(l.Node.Scrub(strings.TrimSpace(m.Reason)))
	l.update(func(now rules.Stamp) { l.policy.BeginMaintenance(now, m) })
	return nil
}

// EndMaintenance ends the current maintenance, if there is one.
func (l *Liveness) EndMaintenance() { l.update(func(rules.Stamp) { l.policy.EndMaintenance() }) }

// Consult has the policy ask these peers before each restart. With nil, the policy stops asking.
func (l *Liveness) Consult(peers rules.Peers) {
	l.update(func(rules.Stamp) {
		l.peers = peers
		l.policy.ForgetPeers()
	})
}

// update changes the policy. The plain probes see the new decision at once, and the cell is woken to report it.
func (l *Liveness) update(change func(now rules.Stamp)) {
	l.decide(change)
	l.Cell.Wake()
}

// decide applies change to the policy, unless change is nil, and publishes the policy's decision. Nothing else writes
// what the plain probes read, so no stall can fail them without a decision. The cell's actor calls decide, and so does
// the ticker for the stall "runtime".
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

// situation reads the stalls. It starts again if the epoch changes meanwhile, because a stall whose clock a drain has
// stopped must not look cured.
func (l *Liveness) situation(wanted func(stall.Reading) bool) (rules.Life, rules.Situation) {
	for {
		life := l.Node.Life()
		situation := rules.Situation{Life: life, Ready: l.hooks.Ready()}
		for reading := range l.Readings(life) {
			if wanted(reading) {
				situation.Stalls = append(situation.Stalls, reading.StallReport)
			}
		}
		if l.Node.Life().Epoch() == life.Epoch() {
			return life, situation
		}
	}
}

func (l *Liveness) now() rules.Stamp { return rules.Stamp{At: l.Node.Watched(), Wall: l.Node.Wall()} }
