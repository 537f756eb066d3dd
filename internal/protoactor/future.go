package protoactor

import (
	"errors"
	"reflect"
	"strings"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
)

// IsFuture reports whether a PID, of this node or another, belongs to a future. It returns false for nil.
func IsFuture(pid *actor.PID) bool { return pid != nil && strings.HasPrefix(pid.Id, "future$") }

// IsLocal reports whether a PID belongs to the system. That includes a PID that was made before the system had an
// address.
func IsLocal(system *actor.ActorSystem, pid *actor.PID) bool {
	return pid.Address == "nonhost" || pid.Address == system.ProcessRegistry.Address
}

// Futures finds the futures of one actor system.
type Futures struct {
	registry *actor.ProcessRegistryValue
	process  reflect.Type // of a future in the registry: a pointer to a struct that starts with the Future
}

// FuturesOf returns the finder of a system's futures. It returns an error if this version of Proto.Actor keeps its
// futures in another way.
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

// FutureState says what has become of a request.
type FutureState uint8

// The states of a future.
const (
	Awaited     FutureState = iota // there is no reply yet, and the sender may be blocked
	Deferred                       // there is no reply yet, and the sender has gone on, with PipeTo or ReenterAfter
	Answered                       // the reply came in time
	TimedOut                       // no reply came in time
	Undelivered                    // the request went to the dead letters
)

// Ended reports whether the request is over.
func (s FutureState) Ended() bool { return s >= Answered }

// StateOf returns what has become of a future's request, and never blocks. A future keeps its lock while it pipes its
// result to a mailbox, which may be full. So a future that is locked counts as awaited.
func StateOf(future *actor.Future) FutureState {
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
