package peering

import (
	"cmp"
	"hash/fnv"
	"slices"
	"time"

	"github.com/nodehealth/nodehealth/internal/rules"
)

// Digest is all that a node tells its peers. It has no text and no time of day, and is never changed in place.
type Digest struct {
	Run     uint32 // drawn at random for each process
	Stretch uint16 // counts the times that Working has begun, so that a gap shows even if its own digest is lost
	Flags   Flags
	Stalls  []Stall // those that are suspected, or hold

	Failing []Hash // the paths of its stores that are DOWN
	Vouched []Hash // of stores that fail for a peer, those that have answered it since it heard so
}

// Flags are the yes-or-no part of a digest.
type Flags uint16

// The flags.
const (
	Working Flags = 1 << iota // it is ready, and no stall is suspected
	Young                     // the process began less than a stall timeout ago
	Leaving                   // it drains, or has closed its gossip; the rest of the digest stays as it was
	Deaf                      // nothing that its peers send reaches it
	Tried                     // it has been restarted for a stall lately, so others go before it
	Passes                    // it wants no turn now
	Asks                      // it will take a turn, unless it hears of too many others
	Takes                     // it fails liveness

	knownFlags = Takes<<1 - 1
)

func (f Flags) has(some Flags) bool { return f&some != 0 }

func (f Flags) with(flag Flags, set bool) Flags {
	if set {
		return f | flag
	}
	return f &^ flag
}

// Hash stands for a name or a place, which then neither leaves the node nor takes room. Zero is none.
type Hash uint32

func hashOf(text string) Hash {
	if text == "" {
		return 0
	}
	hash := fnv.New32a()
	hash.Write([]byte(text))
	return Hash(max(hash.Sum32(), 1))
}

// Key is a [rules.StallID].
type Key struct{ Work, Place Hash }

func keyOf(id rules.StallID) Key {
	return Key{hashOf(string(id.Kind) + "/" + id.Source), hashOf(id.Place)}
}

// same is [rules.StallID.Same].
func (k Key) same(other Key) bool {
	return k.Work == other.Work && (k.Place == other.Place || k.Place == 0 || other.Place == 0)
}

// Stall is one of a node's, with the latest trial that the node knows for it.
type Stall struct {
	Key     Key
	Holds   bool
	Timeout time.Duration // how long the work must go well to be called cured
	Trial   Trial
	Age     time.Duration // of the trial's outcome when the digest was made, and so a lower bound
}

// Compare is the order in which nodes take turns. Every node works it out alike.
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

// sameNews leaves the ages out, which would otherwise have a node gossip at every tick.
func (d *Digest) sameNews(other *Digest) bool {
	return d.Run == other.Run && d.Stretch == other.Stretch && d.Flags == other.Flags &&
		slices.Equal(d.Failing, other.Failing) && slices.Equal(d.Vouched, other.Vouched) &&
		slices.EqualFunc(d.Stalls, other.Stalls, func(a, b Stall) bool { a.Age = b.Age; return a == b })
}
