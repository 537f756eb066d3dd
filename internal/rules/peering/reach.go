package peering

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

// showAbsent is how long a peer that fell silent keeps the node DEGRADED. The time is bounded because a peer that is
// cut off looks the same as a peer that was killed for good.
const showAbsent = time.Hour

// reach is what the gossip knows about its own trouble.
type reach struct{ deaf, joinFails bool }

// SetReach records the gossip's trouble. The node is deaf if it can send to its peers, and nothing arrives from them.
// joinFails says that the node was given addresses to join, and none of them answers.
func (f *Fleet) SetReach(deaf, joinFails bool) { f.reach = reach{deaf, joinFails} }

// SetTwins takes the addresses of the other running nodes that have this node's id.
func (f *Fleet) SetTwins(addresses []string) { f.twins = addresses }

// Awaited names the peers that are about to be restarted, or have not come back yet. The gossip keeps calling them,
// because a restarted peer that knows no seed address must be found before it can stall again.
func (f *Fleet) Awaited() (names []string) {
	for _, p := range f.peers {
		if p.digest.Flags.has(Asks) && p.present() || p.restart.down() && p.restart.stage < back {
			names = append(names, p.name)
		}
	}
	return names
}

// Verdict judges the component "peers". The component is never DOWN, because a node can serve without its peers.
func (f *Fleet) Verdict(now time.Duration) (messages.Verdict, *messages.PeersDetails) {
	var inReach, unreachable, restarting, stalled []*peer
	lost := 0
	for _, p := range f.peers {
		if p.present() {
			inReach = append(inReach, p)
		}
		if p.present() && p.digest.holds() {
			stalled = append(stalled, p)
		}
		switch {
		case p.restart.down():
			restarting = append(restarting, p)
		case p.digest.Flags.has(Leaving):
		case p.absent != rules.Never && now >= p.absent+showAbsent:
			lost++
		case p.absent != rules.Never || p.digest.Flags.has(Deaf):
			lost, unreachable = lost+1, append(unreachable, p)
		}
	}
	details := &messages.PeersDetails{
		InReach: listOf(inReach), Unreachable: listOf(unreachable), Restarting: listOf(restarting), Stalled: listOf(stalled),
		FailingHere: slices.Clone(f.stores.failingHere), Dropped: maps.Clone(f.dropped),
	}
	degraded := func(reason messages.Reason, format string, args ...any) (messages.Verdict, *messages.PeersDetails) {
		return messages.Verdict{Status: messages.Degraded, Reason: reason, Message: fmt.Sprintf(format, args...)}, details
	}
	switch {
	case len(f.twins) > 0:
		where := rules.PeersInWords(messages.PeerList{Count: len(f.twins), Names: f.twins})
		return degraded(messages.ReasonDuplicateID, "The node's id, %q, is also in use at %s.", f.config.Node, where)
	case f.reach.deaf:
		return degraded(messages.ReasonIsolated, "Nothing that the peers send reaches this node.")
	case len(inReach) == 0 && lost > 0:
		return degraded(messages.ReasonIsolated, "The node has lost touch with every peer.")
	case len(inReach) == 0 && len(restarting) == 0 && f.reach.joinFails:
		return degraded(messages.ReasonIsolated, "No peer answers at the addresses that the node was given to join.")
	case len(details.FailingHere) > 0:
		return degraded(messages.ReasonFailsHere, "%s", rules.FailingHereInWords(details.FailingHere))
	case len(unreachable) > 0:
		return degraded(messages.ReasonPeerUnreachable, "The node cannot reach %s, which gave no notice of leaving.", rules.PeersInWords(details.Unreachable))
	default:
		return messages.Verdict{Status: messages.Up}, details
	}
}
