package peering

import (
	"cmp"
	"hash/fnv"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
)

// Digest is everything that a node tells its peers. It has no text and no time of day, and is never changed in place.
type Digest struct {
	Run     uint32 // drawn at random for each process
	Stretch uint16 // counts how often Working was set, so that peers see a gap in it even if they miss a digest
	Flags   Flags
	Stalls  []Stall // the node's stalls that are suspected, or hold

	Failing []Hash // the paths of the node's stores that are DOWN
	Vouched []Hash // the stores that fail for a peer, and have answered this node since it heard of that
}

// Flags are the yes-or-no part of a digest.
type Flags uint16

// The flags.
const (
	Working Flags = 1 << iota // the node is ready, and no stall is suspected
	Young                     // the process began less than a stall timeout ago
	Leaving                   // the node drains, or has closed its gossip; the rest of the digest is frozen
	Deaf                      // nothing that its peers send reaches the node
	Tried                     // the node was lately restarted for a stall, so other nodes go first
	Passes                    // the node wants no turn to restart now
	Asks                      // the node will take a turn, unless it hears that too many others ask
	Takes                     // the node is taking its turn: it fails liveness

	knownFlags = Takes<<1 - 1
)

func (f Flags) has(some Flags) bool { return f&some != 0 }

func (f Flags) with(flag Flags, set bool) Flags {
	if set {
		return f | flag
	}
	return f &^ flag
}

// Hash stands for a name or a line of code. The text itself stays on the node, and the digest stays small. Zero stands
// for the empty text.
type Hash uint32

func hashOf(text string) Hash {
	if text == "" {
		return 0
	}
	hash := fnv.New32a()
	hash.Write([]byte(text))
	return Hash(max(hash.Sum32(), 1))
}

// Key is the hashed form of a [rules.StallID].
type Key struct{ Work, Place Hash }

func keyOf(id rules.StallID) Key {
	return Key{hashOf(string(id.Kind) + "/" + id.Source), hashOf(id.Place)}
}

// same reports whether two keys may be of the same stall, as [rules.StallID.Same] does.
func (k Key) same(other Key) bool {
	return k.Work == other.Work && (k.Place == other.Place || k.Place == 0 || other.Place == 0)
}

// Stall is one stall of a node, with the latest trial that the node knows of for that stall.
type Stall struct {
	Key     Key
	Holds   bool
	Timeout time.Duration // how long the work must go well to be called cured
	Trial   Trial
	Age     time.Duration // the age of the trial's outcome when the digest was made; it is older by now
}

// Compare gives the order in which nodes take turns. Every node works out the same order.
func (d *Digest) Compare(other *Digest) int {
	return cmp.Or(cmp.Compare(d.Flags&Tried, other.Flags&Tried), cmp.Compare(d.Run, other.Run))
}

func (d *Digest) stall(key Key) (Stall, bool) {
	for _, s := range d.Stalls {
		if s.Key.same(key) {
			return s, true
		}
	}
	return Stall{}, false
}

func (d *Digest) holds() bool {
	return slices.ContainsFunc(d.Stalls, func(s Stall) bool { return s.Holds })
}

// sameNews compares two digests without their ages. The ages always change, and would make a node gossip at every tick.
func (d *Digest) sameNews(other *Digest) bool {
	return d.Run == other.Run && d.Stretch == other.Stretch && d.Flags == other.Flags &&
		slices.Equal(d.Failing, other.Failing) && slices.Equal(d.Vouched, other.Vouched) &&
		slices.EqualFunc(d.Stalls, other.Stalls, func(a, b Stall) bool { a.Age = b.Age; return a == b })
}
