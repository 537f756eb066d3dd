package peers

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/memberlist"
)

const (
	// deafAfter is how many rounds of probing must pass with nothing heard before the node counts as deaf. About one
	// ping and one knock arrive in each round.
	deafAfter = 10
	// seedsEvery is how many rounds pass before a node that has peers joins its seeds again. Joining again merges two
	// fleets that formed apart.
	seedsEvery = 30
	// seedsAtOnce keeps a name that stands for a thousand peers from costing a thousand exchanges.
	seedsAtOnce = 3
)

// A knock is one packet with its sender's name and address. memberlist never contacts a member that it has given up,
// and a node that restarts with no seed knows nobody to contact. So members knock at old addresses, and a node that
// gets a knock from a stranger joins the stranger.
type knock struct {
	name    string
	address netip.AddrPort
}

func (k knock) encode() []byte { return fmt.Appendf(nil, "%s/%s", k.name, k.address) }

func parseKnock(message []byte) (k knock, valid bool) {
	name, text, _ := strings.Cut(string(message), "/")
	address, err := netip.ParseAddrPort(text)
	return knock{name, address}, err == nil
}

// knockAt may knock at one of the addresses, and prefers those late in the list. Every member knocks, so each member
// knocks only so often that an address gets about the wanted number of knocks in all.
func (g *Gossip) knockAt(addresses []netip.AddrPort, wanted, members int) {
	if n := len(addresses); n > 0 && rand.IntN(max(members, 1)) < n*wanted {
		g.knock(addresses[n-1-rand.IntN(1+rand.IntN(n))])
	}
}

func (g *Gossip) knock(at netip.AddrPort) {
	_ = g.list.SendToAddress(memberlist.Address{Addr: at.String()}, knock{g.members.self, g.address}.encode()) // the next knock may get through
}

func (g *Gossip) knockAtTwins() {
	suspects, proven := g.members.twins.nextRound()
	for _, address := range suspects {
		g.knock(address)
	}
	g.members.component.SetTwins(proven)
}

// knockAtAwaited knocks at the peers that are restarting. It runs often, because a node that comes back with no memory
// must hear from its peers before it stalls again.
func (g *Gossip) knockAtAwaited() {
	awaited, members := g.members.awaited()
	rand.Shuffle(len(awaited), func(i, j int) { awaited[i], awaited[j] = awaited[j], awaited[i] })
	g.knockAt(awaited, 3, members)
}

// makeRounds returns the step that knocks at former members, and notices when the node is deaf. The step also knocks at
// a present member, which may have restarted before anyone missed it.
func (g *Gossip) makeRounds() func() {
	silence := 0
	return func() {
		present, departed := g.members.addresses()
		if len(present) > 0 {
			g.knockAt(present[rand.IntN(len(present)):][:1], 1, 1)
		}
		g.knockAt(departed, 1, len(present))
		silence++
		heard := g.members.heard.Swap(false)
		if heard || len(present) == 0 {
			silence = 0
		}
		g.members.component.SetReach(silence >= deafAfter, g.joinFails.Load())
	}
}

func (g *Gossip) answerKnocks() {
	for {
		select {
		case k := <-g.members.knocks:
			if !g.members.knows(k.name) {
				_ = g.join(k.address) // the stranger will knock again
			}
		case <-g.open.Done():
			return
		}
	}
}

func (g *Gossip) join(address netip.AddrPort) error {
	_, err := g.list.Join([]string{address.String()})
	if cause := errors.Unwrap(err); cause != nil { // memberlist's own text is a list of one, on three lines
		return cause
	}
	return err
}

// joinSeeds returns the step that joins the seeds: in every round while the node is alone, and seldom after that.
func (g *Gossip) joinSeeds(seeds []seed) func() {
	rounds := 0
	return func() {
		present, _ := g.members.addresses()
		rounds++
		if len(present) > 0 && rounds%seedsEvery != 1 {
			g.joinFails.Store(false)
			return
		}
		strangers, err := resolve(g.open, seeds)
		strangers = slices.DeleteFunc(strangers, func(a netip.AddrPort) bool { return a == g.address || slices.Contains(present, a) })
		rand.Shuffle(len(strangers), func(i, j int) { strangers[i], strangers[j] = strangers[j], strangers[i] })
		for _, address := range strangers[:min(len(strangers), seedsAtOnce)] {
			err = errors.Join(err, g.join(address))
		}
		present, _ = g.members.addresses()
		if len(present) > 0 || g.open.Err() != nil {
			err = nil
		}
		failedBefore := g.joinFails.Swap(err != nil)
		if err == nil || !failedBefore || rounds%seedsEvery == 1 {
			g.members.component.Note("join", err)
		}
	}
}

// resolve uses Go's resolver and not memberlist's, which would join every address that a name has.
func resolve(ctx context.Context, seeds []seed) (addresses []netip.AddrPort, problems error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for _, s := range seeds {
		if s.ip().IsValid() {
			addresses = append(addresses, s.addrPort())
			continue
		}
		ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", s.host)
		for _, ip := range ips {
			addresses = append(addresses, netip.AddrPortFrom(ip.Unmap(), s.port))
		}
		problems = errors.Join(problems, err)
	}
	return addresses, problems
}
