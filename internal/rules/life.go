package rules

import (
	"slices"

	"github.com/nodehealth/nodehealth/messages"
)

// Life packs everything that the plain probes must see at once into one word. The word has the lifecycle state, some
// flags, and an epoch that changes whenever the stall clocks start or stop.
type Life uint64

const stateMask Life = 1<<3 - 1

// The flags of a [Life].
const (
	Started   Life = 1 << (iota + 3) // the runtime is started, and not closed
	Standby                          // the node serves reads, and has joined no group
	Failed                           // there was a fatal error
	StartedUp                        // the node has been RUNNING
)

// epochShift is the number of bits below the epoch.
const epochShift = 16

// States are the states of the lifecycle, in order.
var States = [...]messages.State{messages.New, messages.Starting, messages.Running, messages.Stopping, messages.Stopped}

const running Life = 2

// State returns the lifecycle state.
func (l Life) State() messages.State { return States[l&stateMask] }

// Has reports whether a flag is set.
func (l Life) Has(flag Life) bool { return l&flag != 0 }

// Epoch counts the starts and stops of the stall clocks.
func (l Life) Epoch() uint64 { return uint64(l >> epochShift) }

// Armed reports whether the stall clocks run.
func (l Life) Armed() bool { return l&(stateMask|Started) == running|Started }

// Draining reports whether the node is STOPPING or STOPPED.
func (l Life) Draining() bool { return l&stateMask > running }

// With sets or clears a flag.
func (l Life) With(flag Life, set bool) Life {
	if set {
		return l.followedBy(l | flag)
	}
	return l.followedBy(l &^ flag)
}

// Entering moves forward to a state. An earlier state changes nothing, so a late RUNNING cannot undo STOPPING.
func (l Life) Entering(state messages.State) Life {
	index := slices.Index(States[:], state)
	if index <= int(l&stateMask) {
		return l
	}
	next := l&^stateMask | Life(index)
	if Life(index) == running {
		next |= StartedUp
	}
	return l.followedBy(next)
}

func (l Life) followedBy(next Life) Life {
	if next.Armed() != l.Armed() {
		next += 1 << epochShift
	}
	return next
}
