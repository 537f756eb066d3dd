// Package peers lets the nodes of a fleet share a small digest of their verdicts, so that a stall which they all have
// does not restart them all. One node restarts first. If the restart cures that node, the rest follow, a quarter at a
// time. If it does not, the rest stay live, and one more node is restarted now and then.
//
// Peers can only put a restart off, and only for a bounded time. They never cause a restart, and never make a node
// unready. [Start] adds the component "peers" to the report. That component also says when the node is cut off, and
// when a store fails for this node alone.
//
// The gossip uses hashicorp/memberlist. A program that does not import this package does not link memberlist.
package peers

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/nodehealth/nodehealth/actors"
	kind "github.com/nodehealth/nodehealth/internal/kinds/peers"
	"github.com/nodehealth/nodehealth/internal/rules/peering"
)

// farewell is how long Close waits for each of its two last messages to be sent.
const farewell = time.Second

// Gossip is one node's connection to its peers. [Start] returns one.
type Gossip struct {
	list    *memberlist.Memberlist
	members *members
	address netip.AddrPort
	remove  func()

	open      context.Context // ends in Close
	cancel    context.CancelFunc
	loops     sync.WaitGroup
	joinFails atomic.Bool

	publishing sync.Mutex // memberlist must get no digest once the node has left
	left       bool
}

// Start binds the gossip's port, and joins the peers in the background. It is not an error if no peer answers: the node
// then decides alone, and its report says so. Each node of a fleet needs an id of its own.
//
// Call Start early, because the peers of a node that restarts are waiting to hear from it. Call [Gossip.Close] after
// the node has drained.
func Start(health *actors.NodeHealth, config Config) (*Gossip, error) {
	return start(health, config, func(*memberlist.Config) {})
}

func start(health *actors.NodeHealth, config Config, adjust func(*memberlist.Config)) (_ *Gossip, err error) {
	s, err := config.parse()
	if err != nil {
		return nil, err
	}
	if health == nil {
		return nil, errors.New("gossip needs a health runtime")
	}
	g := &Gossip{remove: func() {}}
	g.open, g.cancel = context.WithCancel(context.Background())
	network, err := listen(g.open, s)
	if err != nil {
		g.cancel()
		return nil, err
	}
	defer func() {
		if err != nil {
			g.cancel()
			network.abandon()
			g.remove()
		}
	}()
	g.address, err = advertised(network, s)
	if err != nil {
		return nil, err
	}
	changed := make(chan struct{}, 1)
	component, remove, err := kind.Add(health, kind.Config{
		Config:  peering.Config{Run: rand.Uint32(), MaxDelay: config.MaxDelay, ReturnWithin: config.ReturnWithin},
		Address: g.address.String(),
		Changed: func() {
			select {
			case changed <- struct{}{}:
			default:
			}
		},
	})
	if err != nil {
		return nil, err
	}
	g.remove = remove
	g.members = &members{self: health.ID(), address: g.address, component: component, knocks: make(chan knock, 1), present: map[string]netip.AddrPort{}}
	c := g.configure(network, s)
	adjust(c)
	g.list, err = memberlist.Create(c)
	if err != nil {
		return nil, fmt.Errorf("gossip: %w", err)
	}
	// The digest is also published on a timer, because memberlist drops an update that it gets while it refutes a
	// rumour of the node's death.
	g.every(c.ProbeInterval/4, changed, g.publish)
	g.every(c.ProbeInterval/4, nil, g.knockAtAwaited)
	g.every(c.ProbeInterval, nil, g.makeRounds())
	g.every(c.ProbeInterval, nil, g.knockAtTwins)
	g.every(c.ProbeInterval, nil, g.joinSeeds(s.seeds))
	g.loops.Go(g.answerKnocks)
	return g, nil
}

func advertised(network *transport, s settings) (netip.AddrPort, error) {
	if s.advertise.IsValid() {
		return s.advertise, nil
	}
	ip, port, err := network.FinalAdvertiseAddr("", 0)
	if err != nil {
		return netip.AddrPort{}, fmt.Errorf("gossip needs one address to bind, or one to advertise: %w", err)
	}
	return addressOf(&memberlist.Node{Addr: ip, Port: uint16(port)}), nil
}

func (g *Gossip) configure(network *transport, s settings) *memberlist.Config {
	c := memberlist.DefaultLANConfig()
	c.Name, c.Transport, c.SecretKey, c.Logger = g.members.self, network, s.key, silent
	c.AdvertiseAddr, c.AdvertisePort = g.address.Addr().String(), int(g.address.Port())
	c.Delegate, c.Events, c.Conflict, c.Ping = g.members, g.members, g.members, g.members
	c.GossipInterval = 100 * time.Millisecond // a short interval costs nothing while there is no news
	c.EnableCompression = false               // it would cost CPU for each packet, and hashes do not shrink
	c.DeadNodeReclaimTime = time.Nanosecond   // a node may come back at another address
	if s.key == nil {
		c.CIDRsAllowed, _ = memberlist.ParseCIDRs([]string{"127.0.0.0/8", "::1/128"})
	}
	return c
}

// every runs step at once, and then at each period and each signal, until Close.
func (g *Gossip) every(period time.Duration, signal <-chan struct{}, step func()) {
	g.loops.Go(func() {
		ticker := time.NewTicker(period)
		defer ticker.Stop()
		for g.open.Err() == nil {
			step()
			select {
			case <-ticker.C:
			case <-signal:
			case <-g.open.Done():
			}
		}
	})
}

func (g *Gossip) publish() {
	g.publishing.Lock()
	defer g.publishing.Unlock()
	if !g.left && g.members.stale() {
		_ = g.list.UpdateNode(time.Nanosecond) // its only error says that the update has not been spread yet
	}
}

// Addr returns the IP:PORT at which the other nodes reach this one. They can list it in [Config.Join].
func (g *Gossip) Addr() string { return g.address.String() }

// Close tells the peers that the node leaves on purpose, frees the port, and removes the component. From then on
// the node decides alone. It takes two seconds at most, and a second call does nothing.
func (g *Gossip) Close() error {
	g.publishing.Lock()
	wasLeft := g.left
	g.left = true
	g.publishing.Unlock()
	if wasLeft {
		return nil
	}
	// The node first spreads a digest that says it is leaving, and only then leaves. memberlist's own message would
	// replace a digest that is still being spread. If either message is lost, the peers find the node unreachable.
	g.members.component.Leave()
	_ = g.list.UpdateNode(farewell)
	_ = g.list.Leave(farewell)
	g.cancel()
	err := g.list.Shutdown()
	g.loops.Wait()
	g.remove()
	return err
}
