package protoactor

import (
	"errors"
	"reflect"
	"strings"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
)

// IsFuture reports whether a PID, of this node or another, is that of a future. It may be called on nil.
func IsFuture(pid *actor.PID) bool { return pid != nil && strings.HasPrefix(pid.Id, "future$") }

// IsLocal reports whether a PID belongs to the system. A PID that was made before the system had an address does.
func IsLocal(system *actor.ActorSystem, pid *actor.PID) bool {
	return pid.Address == "nonhost" || pid.Address == system.ProcessRegistry.Address
}

// Futures finds the futures of one actor system.
type Futures struct {
	registry *actor.ProcessRegistryValue
	process  reflect.Type // of a future in the registry: a pointer to a struct that starts with the Future
}

// FuturesOf returns an error if this version of Proto.Actor keeps its futures in another way.
func FuturesOf(system *actor.ActorSystem) (Futures, error) {
	sample := actor.NewFuture(system, -1)
	process, _ := system.ProcessRegistry.GetLocal(sample.PID().Id)
	process.Stop(sample.PID())
	if value := reflect.ValueOf(process); !IsFuture(sample.PID()) || value.Kind() != reflect.Pointer || value.Pointer() != reflect.ValueOf(sample).Pointer() {
		return Futures{}, errors.New("this version of Proto.Actor is not supported: its futures cannot be followed")
	}
	return Futures{system.ProcessRegistry, reflect.TypeOf(process)}, nil
}

// Find returns the future with a local PID, or nil if that future has ended.
func (f Futures) Find(pid *actor.PID) *actor.Future {
	process, _ := f.registry.GetLocal(pid.Id)
	if reflect.TypeOf(process) != f.process {
		return nil
	}
	return (*actor.Future)(reflect.ValueOf(process).UnsafePointer())
}

// Outcome says what has become of a request.
type Outcome uint8

// The outcomes.
const (
	Awaited     Outcome = iota // it has no reply yet, and its sender may be blocked
	Deferred                   // it has no reply yet, and its sender has gone on, with PipeTo or ReenterAfter
	Answered                   // it got its reply in time
	TimedOut                   // it got no reply in time
	Undelivered                // it went to the dead letters
)

// Ended reports whether the request is over.
func (o Outcome) Ended() bool { return o >= Answered }

// OutcomeOf never blocks. A future keeps its lock while it pipes its result to a mailbox, which may be full, so a
// future that is locked counts as awaited.
func OutcomeOf(future *actor.Future) Outcome {
	lock, ok := (*futureCond.in(future)).L.(tryLocker)
	if !ok || !lock.TryLock() {
		return Awaited
	}
	defer lock.Unlock()
	if !*futureDone.in(future) {
		if len(*futurePipes.in(future))+len(*futureCompletions.in(future)) > 0 {
			return Deferred
		}
		return Awaited
	}
	switch err := *futureErr.in(future); {
	case err == nil:
		return Answered
	case errors.Is(err, actor.ErrTimeout):
		return TimedOut
	default:
		return Undelivered
	}
}

type tryLocker interface {
	sync.Locker
	TryLock() bool
}
