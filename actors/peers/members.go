package peers

import (
	"bytes"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/memberlist"

	kind "github.com/nodehealth/nodehealth/internal/kinds/peers"
	"github.com/nodehealth/nodehealth/internal/rules/peering"
)

// maxDeparted is how many addresses of former members are kept. The oldest go first.
const maxDeparted = 1024

// members implements every delegate of memberlist. memberlist calls these methods under its own lock, so they must not
// call memberlist.
type members struct {
	self      string
	address   netip.AddrPort // of this node
	twins     twins
	component *kind.Peers
	knocks    chan knock  // from nodes that are no members
	heard     atomic.Bool // a ping or a knock has arrived since the last round

	mu       sync.Mutex // guards the rest
	present  map[string]netip.AddrPort
	departed []departure // the oldest first
	told     []byte      // the node's own digest, as memberlist has it
}

type departure struct {
	name    string
	address netip.AddrPort
	at      time.Time
}

func addressOf(node *memberlist.Node) netip.AddrPort {
	ip, _ := netip.AddrFromSlice(node.Addr)
	return netip.AddrPortFrom(ip.Unmap(), node.Port)
}

// NotifyJoin implements [memberlist.EventDelegate].
func (m *members) NotifyJoin(node *memberlist.Node) { m.NotifyUpdate(node) }

// NotifyUpdate implements [memberlist.EventDelegate].
func (m *members) NotifyUpdate(node *memberlist.Node) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if node.Name == m.self {
		m.told = bytes.Clone(node.Meta)
		return
	}
	m.present[node.Name] = addressOf(node)
	m.departed = slices.DeleteFunc(m.departed, func(d departure) bool { return d.name == node.Name || d.address == addressOf(node) })
	m.component.Receive(node.Name, node.Meta)
}

// NotifyLeave implements [memberlist.EventDelegate].
func (m *members) NotifyLeave(node *memberlist.Node) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if node.Name == m.self {
		return
	}
	delete(m.present, node.Name)
	m.departed = append(m.departed[max(len(m.departed)-maxDeparted+1, 0):], departure{node.Name, addressOf(node), time.Now()})
	m.component.Lose(node.Name)
}

// NotifyConflict implements [memberlist.ConflictDelegate].
func (m *members) NotifyConflict(known, other *memberlist.Node) {
	m.component.Note("join", fmt.Errorf("the nodes at %s and %s both have the id %.140q", known.Address(), other.Address(), known.Name))
	if known.Name == m.self {
		m.twins.suspect(addressOf(other), false)
	}
}

// NodeMeta implements [memberlist.Delegate]. The digest travels as the node's metadata, so that memberlist spreads and
// repairs it.
func (m *members) NodeMeta(int) []byte { return m.component.Digest() }

// NotifyMsg implements [memberlist.Delegate].
func (m *members) NotifyMsg(message []byte) {
	m.heard.Store(true)
	k, valid := parseKnock(message)
	switch {
	case !valid:
	case k.name == m.self && k.address != m.address:
		m.twins.suspect(k.address, true)
	case !m.knows(k.name):
		select {
		case m.knocks <- k:
		default: // the stranger will knock again
		}
	}
}

// GetBroadcasts implements [memberlist.Delegate].
func (*members) GetBroadcasts(int, int) [][]byte { return nil }

// LocalState implements [memberlist.Delegate].
func (*members) LocalState(bool) []byte { return nil }

// MergeRemoteState implements [memberlist.Delegate].
func (*members) MergeRemoteState([]byte, bool) {}

// AckPayload implements [memberlist.PingDelegate]. It is called for each ping that comes in.
func (m *members) AckPayload() []byte {
	m.heard.Store(true)
	return nil
}

// NotifyPingComplete implements [memberlist.PingDelegate].
func (*members) NotifyPingComplete(*memberlist.Node, time.Duration, []byte) {}

func (m *members) knows(name string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	_, known := m.present[name]
	return known || name == m.self
}

func (m *members) stale() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return !bytes.Equal(m.told, m.component.Digest())
}

// addresses returns the addresses of the present members, and of the former members with the oldest first.
func (m *members) addresses() (present, departed []netip.AddrPort) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, d := range m.departed {
		if time.Since(d.at) < peering.KeepAbsent {
			departed = append(departed, d.address)
		}
	}
	return slices.Collect(maps.Values(m.present)), departed
}

// awaited returns the addresses of the peers that are restarting, and the number of members.
func (m *members) awaited() (addresses []netip.AddrPort, members int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range m.component.Awaited() {
		if address, present := m.present[name]; present {
			addresses = append(addresses, address)
		} else if i := slices.IndexFunc(m.departed, func(d departure) bool { return d.name == name }); i >= 0 {
			addresses = append(addresses, m.departed[i].address)
		}
	}
	return addresses, len(m.present)
}
