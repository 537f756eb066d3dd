package checker

import "time"

// blame is why some work has not moved.
type blame struct {
	stuck bool // for a reason of its own, at some time since it last moved

	away   storeSet
	leftAt time.Duration // when a store last went away
	rounds int           // that the stores' comings and goings can have let succeed
}

// Stuck notes that some work, which is blocked, would not move even if all its stores answered. The name
// is the path of a group or an actor, or else the kind of stall. Other blocked work waits for a store.
func (c *Checker) Stuck(name string) {
	for _, w := range c.liveness.works {
		if w.name == name {
			w.blame.stuck = true
		}
	}
}

// onOutageAlone is when promise 1 applies. Its limit is "outages of several stores that take turns through
// all six rounds".
func (b blame) onOutageAlone() bool { return !b.stuck && b.rounds < 6 }

// noteTurns counts a round for each store that comes back. It counts both of a checkpoint's if all are
// back, or if another has only just left, since a round that takes no more than a tick has no second.
func (w *work) noteTurns() {
	var away storeSet
	for _, s := range w.mayWaitOn() {
		if s.present && (s.away || s.retried() && w.retries()) {
			away |= s.bit
		}
	}
	b := &w.blame
	w.noteIf(&b.leftAt, away&^b.away != 0)
	if b.away&^away != 0 {
		b.rounds++
		if away == 0 || w.now-b.leftAt <= w.tick {
			b.rounds++
		}
	}
	b.away = away
}
