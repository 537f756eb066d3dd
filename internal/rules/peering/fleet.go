// Package peering is the rule by which nodes that have the same stall take turns to restart, with no leader. Like
// the other rules it has no goroutine, lock or clock. docs/reference/restarts.md describes it.
//
// Each node keeps a [Fleet]: the latest digest of each peer, the restarts that it has witnessed, and the latest
// trial for each stall. Every length of time in it is measured on the node's own clock.
//
// A node asks for a turn in its digest, from its stall's second checkpoint on. It takes the turn once it has asked for
// the length of the [Notice], if too few other nodes are asking or restarting to fill the turns. If too many ask, the
// nodes further back in line withdraw. The line is ordered by a number that each process draws, and nodes that have
// already been restarted come last.
//
// Every node watches the restarts of the others, and writes down the same account of each trial. Stalled nodes pass
// that account on, so a node that comes back with no memory learns that it has been tried. A node whose restart is put
// off for another reason lets its turn pass, and joins the line when that reason ends.
package peering

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/text"
)

const (
	// DefaultMaxDelay is the longest that peers put a restart off, unless the host says otherwise.
	DefaultMaxDelay = 24 * time.Hour
	// MaxLength bounds the durations in a [Config].
	MaxLength = 30 * 24 * time.Hour
	// MaxPeers bounds the peers that a node keeps. At the bound, a new peer replaces a peer that is out of reach. If
	// all are in reach, the new peer is ignored.
	MaxPeers = 10_000
	// KeepAbsent is how long a peer that is out of reach is kept.
	KeepAbsent = 24 * time.Hour
)

// Config is the configuration of one node.
type Config struct {
	Node string
	Run  uint32
	// MaxDelay is the longest that peers put a restart off.
	MaxDelay time.Duration
	// ReturnWithin is how long a peer may be away for its restart. Zero means three stall timeouts.
	ReturnWithin time.Duration
}

// Fleet is what one node knows about the other nodes.
type Fleet struct {
	config Config
	began  time.Duration
	healed time.Duration // when a partition last healed: the node heard a process that had run out of its reach

	self       peer
	peers      []*peer // in the order in which they were first heard
	byName     map[string]*peer
	restarting []*peer // the peers whose restart is being followed, which may include self
	records    []*record
	dropped    map[string]int64 // by [Drop]

	own    own
	stores stores
	reach  reach
	twins  []string // the addresses of other nodes with this one's id

	news     bool          // something has been heard since the last turn
	deadline time.Duration // the earliest time that the last turn was waiting for
}

// peer is one node of the fleet. The name identifies it across restarts.
type peer struct {
	name    string
	hash    Hash // the hash of the name
	digest  *Digest
	absent  time.Duration // since when the peer has been out of reach, or Never
	asked   time.Duration // since when the peer has asked for a turn, or Never
	working time.Duration // since when the peer has been working, or Never
	arrived time.Duration // when the peer was first heard; Never once it has replaced an absent peer
	young   bool          // the peer's process had just begun when it was first heard
	restart *restart
}

// New returns the fleet of a process that begins now, and has heard of nobody.
func New(config Config, now time.Duration) *Fleet {
	f := &Fleet{config: config, began: now, byName: map[string]*peer{}, news: true}
	f.dropped = map[string]int64{string(Malformed): 0, string(Oversized): 0, string(UnknownVersion): 0}
	f.self = newPeer(config.Node)
	f.self.digest = &Digest{Run: config.Run, Flags: Young}
	f.own = own{announced: rules.Never, room: rules.Never}
	return f
}

func newPeer(name string) peer {
	return peer{name: name, hash: hashOf(name), absent: rules.Never, asked: rules.Never, working: rules.Never, arrived: rules.Never}
}

// Digest returns what the node has to tell its peers. The pointer changes whenever the digest has news.
func (f *Fleet) Digest() *Digest { return f.self.digest }

// present reports whether the peer is in reach, and means to stay.
func (p *peer) present() bool { return p.absent == rules.Never && !p.digest.Flags.has(Leaving) }

func (p *peer) has(key Key) bool {
	_, has := p.digest.stall(key)
	return has && p.present()
}

// Receive decodes a peer's digest and takes it in. A digest that cannot be used is counted and dropped.
func (f *Fleet) Receive(now time.Duration, name string, data []byte) {
	digest, drop := Decode(data)
	if drop == "" && !text.ValidName(name) {
		drop = Malformed
	}
	if drop == "" {
		f.Hear(now, name, digest)
		return
	}
	f.dropped[string(drop)]++
	// The peer's earlier digest is out of date, but the peer is not unreachable. So it counts as a peer that has left.
	if p := f.byName[name]; p != nil {
		last := *p.digest
		last.Flags |= Leaving
		f.Hear(now, name, &last)
	}
}

// Hear takes the digest of a peer, and marks the peer as in reach.
func (f *Fleet) Hear(now time.Duration, name string, digest *Digest) {
	p := f.byName[name]
	if p == nil {
		if name == f.config.Node {
			return
		}
		f.makeRoom()
		if len(f.peers) >= MaxPeers {
			return
		}
		p = new(newPeer(name))
		p.digest, p.arrived, p.young = &Digest{Run: digest.Run}, now, digest.Flags.has(Young)
		f.peers, f.byName[name] = append(f.peers, p), p
	}
	if p.arrived == now && !p.young || p.absent != rules.Never && p.digest.Run == digest.Run {
		f.healed = now
	}
	f.news, p.absent = true, rules.Never
	for _, s := range digest.Stalls {
		isNews := f.learn(s.Key, s.Timeout, s.Trial, now-s.Age)
		if isNews {
			f.recogniseOwnRestart(now, s)
		}
	}
	f.follow(now, p, digest)
}

// Lose says that a peer is out of reach.
func (f *Fleet) Lose(now time.Duration, name string) {
	p := f.byName[name]
	if p == nil || p.absent != rules.Never {
		return
	}
	f.news, p.absent, p.working = true, now, rules.Never
	if p.digest.Flags.has(Asks) { // the peer may have been killed before it could say that it took its turn
		f.beginRestart(now, p, p.digest)
	}
	if p.restart != nil {
		p.restart.enter(now, away)
	}
}

// makeRoom forgets the peer that has been out of reach for longest, if the fleet is full.
func (f *Fleet) makeRoom() {
	if len(f.peers) < MaxPeers {
		return
	}
	oldest := slices.MinFunc(f.peers, func(a, b *peer) int { return cmp.Compare(a.absent, b.absent) })
	if oldest.absent != rules.Never {
		f.forget(oldest)
	}
}

func (f *Fleet) forget(p *peer) {
	p.restart = nil
	delete(f.byName, p.name)
	f.peers = slices.DeleteFunc(f.peers, func(other *peer) bool { return other == p })
}

// reached reports whether a time has come. If it has not, reached makes sure that the rule runs again at that time.
func (f *Fleet) reached(now, at time.Duration) bool {
	if now < at {
		f.deadline = min(f.deadline, at)
	}
	return now >= at
}

// lasted reports whether length has passed since a start, which may be Never. It sets a deadline as reached does.
func (f *Fleet) lasted(now, since, length time.Duration) bool {
	return since != rules.Never && f.reached(now, since+length)
}

// keepWhile returns the time since which a condition has held, or Never. The argument since is the previous result.
func keepWhile(holds bool, since, now time.Duration) time.Duration {
	if !holds {
		return rules.Never
	}
	return min(since, now)
}
