// Package wakeup spawns the runtime's own actors, and wakes them. Wake-ups coalesce, so a mailbox stays short
// however fast the host reports.
package wakeup

import (
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/seam"
)

// alwaysRestart keeps the runtime's actors alive however often they panic. Their state lives outside
// them, so a restart loses nothing.
var alwaysRestart = actor.NewRestartingStrategy()

// Receiver is one of the runtime's actors.
type Receiver interface {
	// Woken looks at the actor's state. Any number of wake-ups are as good as one.
	Woken()
}

// Message is something to do on an actor's turn.
type Message interface{ Run() }

// Func makes a [Message] of a function. It allocates, so it is for rare messages.
type Func func()

// Run implements [Message].
func (f Func) Run() { f() }

type wakeUp struct{}

// System is the actor system of one runtime's own actors.
type System struct {
	Scheduler seam.Scheduler
	// Panicked is told of a panic in one of the actors, which is a bug in the runtime. It must not block.
	Panicked func(path string, value any, stack []byte)
}

// Address reaches one of the runtime's actors, and counts its wake-ups for the runtime stall.
type Address struct {
	// Set by Spawn.
	system   *System
	path     string
	receiver Receiver
	pid      *actor.PID

	queued       atomic.Bool // a wakeUp is in the mailbox
	wakes, acked atomic.Uint32

	// Only the ticker uses these.
	seenAcked uint32
	progress  rules.Progress
}

// Spawn starts the actor.
func (a *Address) Spawn(system *System, path string, receiver Receiver) {
	a.system, a.path, a.receiver = system, path, receiver
	options := append(system.Scheduler.ActorOptions(path), actor.WithGuardian(alwaysRestart))
	a.pid = a.root().Spawn(actor.PropsFromProducer(func() actor.Actor { return a }, options...))
}

func (a *Address) root() *actor.RootContext { return a.system.Scheduler.System().Root }

// Receive implements [actor.Actor].
func (a *Address) Receive(ctx actor.Context) {
	defer a.tellOfPanic()
	delay(a.system.Scheduler)
	switch message := ctx.Message().(type) {
	case wakeUp:
		// The flag is cleared first, so that a report made during the work brings another wake-up. If the work panics,
		// the wake-up stays unacknowledged, and the ticker repeats it.
		a.queued.Store(false)
		wakes := a.wakes.Load()
		a.receiver.Woken()
		a.acked.Store(wakes)
	case Message:
		message.Run()
	}
}

// tellOfPanic reports a panic with its stack, which Proto.Actor's own log leaves out. It then panics again, so that the
// actor is restarted.
func (a *Address) tellOfPanic() {
	if value := recover(); value != nil {
		a.system.Panicked(a.path, value, debug.Stack())
		panic(value)
	}
}

// Wake has the actor look at its state soon.
func (a *Address) Wake() {
	first := !a.queued.Load() && a.queued.CompareAndSwap(false, true)
	if first {
		a.wakes.Add(1)
		a.root().Send(a.pid, wakeUp{})
	}
}

// Queued reports whether a wake-up is waiting.
func (a *Address) Queued() bool { return a.queued.Load() }

// Awake reports whether a wake-up is waiting or under way.
func (a *Address) Awake() bool { return a.Queued() || a.acked.Load() != a.wakes.Load() }

// Send has the actor handle a message.
func (a *Address) Send(message Message) { a.root().Send(a.pid, message) }

// Stop ends the actor.
func (a *Address) Stop() { a.root().Stop(a.pid) }

// Prod wakes the actor if it is due, or has not acknowledged its last wake-up. It returns the time since which the
// actor has owed an acknowledgement, or Never. Only the ticker calls Prod.
func (a *Address) Prod(now time.Duration, due bool) (stillSince time.Duration) {
	acked := a.acked.Load()
	owes := due || acked != a.wakes.Load()
	if owes {
		a.Wake()
	}
	a.progress.Observe(now, owes, acked != a.seenAcked)
	a.seenAcked = acked
	return a.progress.StillSince()
}

// Frame is the start of the name of the stack frame in which the runtime's actors handle a message.
var Frame = evidence.MethodsOf[Address]() + "Receive"
