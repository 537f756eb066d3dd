// Package peering is the rule by which nodes that have the same stall take turns to restart, with no leader. Like
// the other rules it has no goroutine, lock or clock. docs/peers.md describes it.
//
// Each node keeps a [Fleet]: the latest digest of each peer, the restarts that it has witnessed, and the latest
// trial for each stall. Every length of time in it is measured on the node's own clock.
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
	// MaxLength bounds the lengths of a [Config].
	MaxLength = 30 * 24 * time.Hour
	// MaxPeers bounds those that a node keeps. Past it, one that is out of reach makes room, or the new one is ignored.
	MaxPeers = 10_000
	// KeepAbsent is how long a peer that is out of reach is kept.
	KeepAbsent = 24 * time.Hour
)

// Config is one node's.
type Config struct {
	Node string
	Run  uint32
	// MaxDelay is the longest that peers put a restart off.
	MaxDelay time.Duration
	// ReturnWithin is how long a peer may be away for its restart. Zero is three stall timeouts.
	ReturnWithin time.Duration
}

// Fleet is what one node knows of the others.
type Fleet struct {
	config Config
	began  time.Duration
	healed time.Duration // when it last heard a process that had been running out of its reach

	self       peer
	peers      []*peer // in the order in which they were first heard
	byName     map[string]*peer
	restarting []*peer // those that have a restart, with self
	records    []*record
	dropped    map[Drop]int64

	own    own
	stores stores
	reach  reach
	twins  []string // the addresses of other nodes with this one's id

	news     bool          // something has been heard since the last turn
	deadline time.Duration // the first time that the last turn has waited for
}

// peer is one node, by its name.
type peer struct {
	name    string
	hash    Hash // of the name
	digest  *Digest
	absent  time.Duration // since when it has been out of reach, or Never
	asked   time.Duration // since when it has asked, or Never
	working time.Duration // since when it has been working, or Never
	arrived time.Duration // when it was first heard, or Never once it has taken somebody's place
	young   bool          // it was so then
	restart *restart
}

// New returns the fleet of a process that begins now, and has heard of nobody.
func New(config Config, now time.Duration) *Fleet {
	f := &Fleet{config: config, began: now, byName: map[string]*peer{}, dropped: map[Drop]int64{}, news: true}
	f.self = newPeer(config.Node)
	f.self.digest = &Digest{Run: config.Run, Flags: Young}
	f.own = own{announced: rules.Never, room: rules.Never}
	return f
}

func newPeer(name string) peer {
	return peer{name: name, hash: hashOf(name), absent: rules.Never, asked: rules.Never, working: rules.Never, arrived: rules.Never}
}

// Digest is what the node has to say. It is another pointer whenever that is news.
func (f *Fleet) Digest() *Digest { return f.self.digest }

// present reports whether the peer is in reach, and means to stay.
func (p *peer) present() bool { return p.absent == rules.Never && !p.digest.Flags.has(Leaving) }

func (p *peer) has(key Key) bool {
	_, has := p.digest.stall(key)
	return has && p.present()
}

// Receive takes a peer's digest as it came, and drops and counts one that cannot be used.
func (f *Fleet) Receive(now time.Duration, name string, data []byte) {
	digest, drop := Decode(data)
	if drop == "" && !text.ValidName(name) {
		drop = Malformed
	}
	if drop == "" {
		f.Hear(now, name, digest)
		return
	}
	f.dropped[drop]++
	// What it said before no longer holds, and it is not unreachable either.
	if p := f.byName[name]; p != nil {
		last := *p.digest
		last.Flags |= Leaving
		f.Hear(now, name, &last)
	}
}

// Hear takes the digest of a peer, which is thereby in reach.
func (f *Fleet) Hear(now time.Duration, name string, digest *Digest) {
	p := f.byName[name]
	if p == nil {
		if name == f.config.Node || len(f.peers) >= MaxPeers && !f.makeRoom() {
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
		if f.learn(s.Key, s.Timeout, s.Trial, now-s.Age) {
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
	if p.digest.Flags.has(Asks) { // it may have been killed before it could say that it took its turn
		f.beginRestart(now, p, p.digest)
	}
	if p.restart != nil {
		p.restart.enter(now, away)
	}
}

func (f *Fleet) makeRoom() bool {
	oldest := slices.MinFunc(f.peers, func(a, b *peer) int { return cmp.Compare(a.absent, b.absent) })
	if oldest.absent != rules.Never {
		f.forget(oldest)
	}
	return len(f.peers) < MaxPeers
}

func (f *Fleet) forget(p *peer) {
	p.restart = nil
	delete(f.byName, p.name)
	f.peers = slices.DeleteFunc(f.peers, func(other *peer) bool { return other == p })
}

// reached reports whether a time has come. If not, the rule is run again then.
func (f *Fleet) reached(now, at time.Duration) bool {
	if now < at {
		f.deadline = min(f.deadline, at)
	}
	return now >= at
}

// lasted is reached for a length of time since a start that may be Never.
func (f *Fleet) lasted(now, since, length time.Duration) bool {
	return since != rules.Never && f.reached(now, since+length)
}

// keepWhile gives since when a condition has held, or Never.
func keepWhile(holds bool, since, now time.Duration) time.Duration {
	if !holds {
		return rules.Never
	}
	return min(since, now)
}
