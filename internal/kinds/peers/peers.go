// Package peers is the component that keeps what a node knows about the other nodes. The gossip tells the component
// what it hears, and takes the node's own digest from the component.
package peers

import (
	"sync"
	"time"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/rules/peering"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/messages"
)

// Kind describes this kind of component to the runtime.
var Kind = &component.Kind{Noun: "component", Section: rules.SectionPeers, Reports: messages.KindPeers}

// Host is an *actors.NodeHealth, which this package cannot name.
type Host interface{ ID() string }

// Add gives a node the component. Package actors sets this variable, so that its public API needs no method for the
// purpose.
var Add func(host Host, config Config) (added *Peers, remove func(), err error)

// Config is what the gossip supplies to the component.
type Config struct {
	peering.Config
	Address string
	// Changed is told that [Peers.Digest] has news. It runs under the runtime's mutexes, and must not block.
	Changed func()
	// Heard has liveness decide again. [Add] sets it.
	Heard func()
}

// Peers holds the node's view of its fleet. It does not use its cell's mutex, because liveness must get an answer even
// when this cell is stuck.
type Peers struct {
	stall.Base
	config Config

	mu    sync.Mutex // guards fleet
	fleet *peering.Fleet
}

// New returns a component that has heard of no peer.
func New(base stall.Base, _ component.Settings, config Config) *Peers {
	config.Node = base.Node.ID()
	return &Peers{Base: base, config: config, fleet: peering.New(config.Config, base.Node.Watched())}
}

func (p *Peers) locked(use func(now time.Duration)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.fleet.Digest()
	use(p.Node.Watched())
	if p.fleet.Digest() != before {
		p.config.Changed()
	}
}

func (p *Peers) update(change func(now time.Duration)) {
	p.locked(change)
	p.config.Heard()
	p.Cell.Wake()
}

// Receive takes the digest of a peer that is in reach.
func (p *Peers) Receive(name string, digest []byte) {
	p.update(func(now time.Duration) { p.fleet.Receive(now, name, digest) })
}

// Lose says that a peer is out of reach.
func (p *Peers) Lose(name string) { p.update(func(now time.Duration) { p.fleet.Lose(now, name) }) }

// SetReach is [peering.Fleet.SetReach].
func (p *Peers) SetReach(deaf, joinFails bool) {
	p.update(func(time.Duration) { p.fleet.SetReach(deaf, joinFails) })
}

// SetTwins is [peering.Fleet.SetTwins]. The next tick shows the change.
func (p *Peers) SetTwins(addresses []string) {
	p.locked(func(time.Duration) { p.fleet.SetTwins(addresses) })
}

// Leave makes the digest say that the node is leaving on purpose.
func (p *Peers) Leave() { p.locked(p.fleet.Leave) }

// Digest returns the encoded digest that the node's peers should get.
func (p *Peers) Digest() []byte {
	var digest *peering.Digest
	p.locked(func(time.Duration) { digest = p.fleet.Digest() })
	return digest.Encode()
}

// Awaited is [peering.Fleet.Awaited].
func (p *Peers) Awaited() (names []string) {
	p.locked(func(time.Duration) { names = p.fleet.Awaited() })
	return names
}

// Note stores a failure of the gossip in the component's history. A nil error says that the failure has ended.
func (p *Peers) Note(operation string, err error) { p.Cell.NoteOutcome(operation, err) }

// Turn implements [rules.Peers].
func (p *Peers) Turn(now rules.Stamp, own rules.Standing) (turn rules.Turn) {
	p.locked(func(time.Duration) { turn = p.fleet.Turn(now, own) })
	return turn
}

func (p *Peers) read() (verdict messages.Verdict, details *messages.PeersDetails) {
	p.locked(func(now time.Duration) { verdict, details = p.fleet.Verdict(now) })
	details.Address = p.config.Address
	return verdict, details
}

// Tune implements [component.Component]. Liveness brings the thresholds with each question.
func (*Peers) Tune(time.Duration, rules.Options) {}

// Moved implements [component.Component].
func (*Peers) Moved() bool { return true }

// Advance implements [component.Component].
func (p *Peers) Advance(rules.Stamp) {
	stores := p.Board.StoreStates(p.Node.Watched())
	p.locked(func(now time.Duration) { p.fleet.CompareStores(now, stores) })
}

// Judge implements [component.Component].
func (p *Peers) Judge(time.Duration) (messages.Verdict, time.Duration) {
	verdict, _ := p.read()
	return verdict, rules.Never
}

// Details implements [component.Component].
func (p *Peers) Details(time.Duration) messages.Details {
	_, details := p.read()
	return details
}
