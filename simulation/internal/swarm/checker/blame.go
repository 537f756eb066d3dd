package checker

import (
	"time"

	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation/internal/model"
)

// blame is why some work has not moved.
type blame struct {
	stuck  bool // for a reason of its own, at some time since it last moved
	loaded bool // it is a queue that gives out work, at a pace that ticks can follow

	away   storeSet
	leftAt time.Duration // when a store last went away
	rounds int           // that the stores' comings and goings can have let succeed
}

// Stuck notes that some work, which is blocked, would not move even if all its stores answered. Other work
// that the host blocks waits for a store.
func (c *Checker) Stuck(name model.Work) {
	if commands := c.executor.context(name); commands != nil {
		name = commands.clock.name
	}
	for _, w := range c.liveness.works {
		if w.name == name {
			w.blame.stuck = true
		}
	}
}

// beyondTheProcess is when promise 1 applies. Its limit is "outages of several stores that happen to take turns
// through all six rounds".
func (b blame) beyondTheProcess() bool { return b.loaded || !b.stuck && b.rounds < 6 }

// noteTurns counts a round for each store that comes back. It counts both of a checkpoint's if all are
// back, or if another has only just left, since a round that takes no more than a tick has no second.
func (w *work) noteTurns() {
	var away storeSet
	waits := w.mayWaitOn()
	for _, s := range w.stores {
		if waits&s.bit != 0 && s.present && (s.away || s.calls.retried() && !w.isQueue()) {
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
	switch w.kind {
	case messages.StallRuntime, messages.StallRestart, messages.StallSupervisor, messages.StallCondition:
		b.stuck = true // no outage blocks these
	default:
	}
}
