package watched

import (
	"cmp"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/internal/protoactor"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	// maxDeadTargets bounds the actors whose dead letters are followed.
	maxDeadTargets = 4096
	// leastDeadTicks is the shortest window in which letters can be seen to go on arriving.
	leastDeadTicks = 4
)

// deadLetters follows the messages for actors that do not exist.
type deadLetters struct {
	total   atomic.Uint64
	some    atomic.Bool // there are targets; it spares each spawn the mutex
	mu      sync.Mutex  // guards the targets
	targets map[string]*deadTarget
}

type deadTarget struct {
	rule    rules.DeadTarget
	shownID string
	message reflect.Type // the type of the latest message
	fresh   int64        // since the last tick
}

// published runs on the sender's goroutine, for each event of the host's system.
func (s *System) published(event any) {
	letter, isDead := event.(*actor.DeadLetterEvent)
	// A reply that nobody waits for any more is no sign of a missing actor.
	if !isDead || letter.PID == nil || protoactor.IsFuture(letter.PID) || !protoactor.IsLocal(s.system, letter.PID) {
		return
	}
	message := reflect.TypeOf(letter.Message)
	if protoactor.OwnsMessage(message) {
		return
	}
	s.dead.total.Add(1)
	id := letter.PID.Id
	counted := s.dead.count(id, "", message)
	if !counted {
		s.dead.count(id, shown(s.Node, id), message) // the host's redactor must not run under the mutex
	}
}

// count notes a letter. It adds a new target only if it is given the id to show. It reports whether it is done.
func (d *deadLetters) count(id, shownID string, message reflect.Type) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.targets[id] != nil:
	case len(d.targets) >= maxDeadTargets:
		return true
	case shownID == "":
		return false
	default:
		d.targets[id] = &deadTarget{shownID: shownID}
		d.some.Store(true)
	}
	d.targets[id].fresh++
	d.targets[id].message = message
	return true
}

// forget is for an actor that has been spawned again, as after passivation.
func (d *deadLetters) forget(id string) {
	if d.some.Load() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.targets, id)
	}
}

func (d *deadLetters) clear() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.targets = map[string]*deadTarget{}
}

// judge takes the letters of one tick, and describes the target that has been asked for longest.
func (d *deadLetters) judge(now, failureWindow time.Duration) messages.DeadLetters {
	d.mu.Lock()
	defer d.mu.Unlock()
	letters, oldest, crowded := messages.DeadLetters{Total: d.total.Load()}, rules.Never, len(d.targets) > maxDeadTargets/2
	for id, t := range d.targets {
		fresh := t.fresh
		if fresh > 0 {
			t.rule.Count(now, failureWindow, fresh)
			t.fresh = 0
		}
		switch since, recent := t.rule.AskedSince(), t.rule.Recent(now, failureWindow); {
		case recent == 0, crowded && fresh == 0 && since == rules.Never: // stray letters must leave room for a real target
			delete(d.targets, id)
		case since != rules.Never && cmp.Or(cmp.Compare(since, oldest), cmp.Compare(t.shownID, letters.PID)) < 0:
			oldest, letters.PID, letters.Message, letters.Recent = since, t.shownID, messageName(t.message), recent
		}
	}
	d.some.Store(len(d.targets) > 0)
	return letters
}

// askedSince is since when messages have gone on arriving for an actor, or Never.
func (d *deadLetters) askedSince(id string) time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	if t := d.targets[id]; t != nil {
		return t.rule.AskedSince()
	}
	return rules.Never
}
