package watched

import (
	"reflect"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/protoactor"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
)

// MessageFrame is the start of the name of the stack frame that marks where an actor's message begins.
var MessageFrame = evidence.MethodsOf[watchedActor]() + "Invoke"

// labelKey is the key of the pprof label that names an actor.
const labelKey = "nodehealth.actor"

// watchedActor counts the messages of one of the host's actors. It runs on that actor's goroutine, and
// so reads no clock and allocates nothing.
type watchedActor struct {
	// Senders read these. They come first and the counters last, so that the two lie in different cache lines.
	mailbox  actor.Mailbox
	watcher  *System // nil unless its whole system is watched
	kind     *Actors // nil if it is left out
	rest     atomic.Uint32
	capacity int32 // zero unless the mailbox is bounded

	actor.Context // a mailbox may expect its invoker to be one
	settings      *Watching
	id, shownID   string
	queue         *stall.SharedQueue  // nil if its dispatcher has none
	process       *actor.ActorProcess // nil until it is told to stop
	graphActor    atomic.Pointer[waitgraph.Actor]

	*tracking // under the cell's mutex; nil until the cell first reads it

	lastPanic    atomic.Pointer[actorPanic]
	stopped      atomic.Bool
	suspended    atomic.Bool
	restarting   component.Flag // the actor has panicked, and not started since
	pingAnswered atomic.Bool
	doubted      component.Flag // the actor has left a request unanswered

	childFailsAtStart atomic.Bool

	position int32 // among the newcomers, under their mutex

	// Each goes up on entering a message and again on leaving it. A panic leaves through EscalateFailure.
	user, system atomic.Uint32
	invoker      actor.MessageInvoker
	mail         *atomic.Int32 // the length of the default mailbox, which goes straight on to its next message; else nil
	typeWord     uintptr
	messageType  atomic.Value  // the type of the latest message
	goroutine    atomic.Uint64 // the goroutine of the latest message
	cycle        atomic.Pointer[cycleMark]
	// enteredAfter is the order of a request from before the latest message. A dispatcher's worker also runs other
	// actors, so only the goroutine's later requests are this message's.
	enteredAfter atomic.Uint64
}

// tracking is what the cell keeps of an actor. An actor that lives between two ticks never has one.
type tracking struct {
	rule                 rules.Actor
	backlog              *rules.Backlog // nil while its mailbox is short
	key                  uint64         // among the actors of its kind
	began                time.Duration  // when it was first seen in its present message
	seenUser, seenSystem uint32
	queued               bool // the actor may be waiting for its dispatcher
	inMessage            bool
}

// InvokeUserMessage counts a message, and notes the goroutine that runs it.
//
//go:noinline
func (w *watchedActor) InvokeUserMessage(message any) {
	w.noteType(message)
	if w.user.Load()&1 == 1 { // the actor comes straight from the message before
		w.noteRequests(w.goroutine.Load())
		w.user.Add(2)
	} else {
		w.noteGoroutine()
		w.user.Add(1)
		w.rouse()
	}
	w.invoker.InvokeUserMessage(message)
	// The atomic adds are most of the cost of watching, so one add leaves this message and enters the next.
	if w.mail == nil || w.mail.Load() <= 0 || w.suspended.Load() {
		w.user.Add(1)
	}
	w.leaveCycle()
}

// leaveUserMessage ends a message that was left open for the next, or that has panicked.
func (w *watchedActor) leaveUserMessage() {
	if w.user.Load()&1 == 1 {
		w.user.Add(1)
	}
}

// InvokeSystemMessage is watched too, since Started and continuations run the host's code.
//
//go:noinline
func (w *watchedActor) InvokeSystemMessage(message any) {
	invoker := w.enterSystemMessage(message)
	if invoker != nil {
		invoker.InvokeSystemMessage(message)
		w.leaveSystemMessage()
	}
}

// enterSystemMessage returns nil for a message that is not the actor's.
func (w *watchedActor) enterSystemMessage(message any) actor.MessageInvoker {
	w.leaveUserMessage()
	if _, isPing := message.(ping); isPing {
		w.pingAnswered.Store(true)
		return nil
	}
	w.noteType(message)
	w.noteGoroutine()
	w.system.Add(1)
	w.rouse()
	w.noteSupervision(message)
	return w.invoker
}

func (w *watchedActor) leaveSystemMessage() {
	w.system.Add(1)
	w.leaveCycle()
	if !w.suspended.Load() {
		w.restarting.Set(false)
	}
	w.noteIfStopped()
}

func (w *watchedActor) leaveCycle() {
	if w.cycle.Load() != nil {
		w.checkCycle()
	}
}

// checkCycle is kept out of line, so that leaveCycle is small enough to be inlined.
//
//go:noinline
func (w *watchedActor) checkCycle() { w.cycle.Swap(nil).check() }

func (w *watchedActor) isInside() bool { return (w.user.Load()|w.system.Load())&1 == 1 }

// labelled gives the actor's goroutine a pprof label during each message.
type labelled struct {
	actor.MessageInvoker
	label *evidence.Label
}

func (l *labelled) InvokeUserMessage(message any) {
	defer l.label.Add().Restore()
	l.MessageInvoker.InvokeUserMessage(message)
}

func (l *labelled) InvokeSystemMessage(message any) {
	defer l.label.Add().Restore()
	l.MessageInvoker.InvokeSystemMessage(message)
}

// noteGoroutine writes only what has changed, since an atomic write costs far more than a read. An actor has a new
// goroutine once for each batch of its mail.
func (w *watchedActor) noteGoroutine() {
	id := evidence.GoroutineID()
	if w.goroutine.Load() != id {
		w.goroutine.Store(id)
	}
	w.noteRequests(id)
}

func (w *watchedActor) noteRequests(goroutine uint64) {
	if w.watcher == nil {
		return
	}
	if latest := w.watcher.requests.shards[goroutine%shards].latest.Load(); w.enteredAfter.Load() != latest {
		w.enteredAfter.Store(latest)
	}
}

// EscalateFailure is called while the stack of the panic still stands.
func (w *watchedActor) EscalateFailure(reason, message any) {
	latest := &actorPanic{count: 1, message: typeOf(message), place: sync.OnceValue(evidence.Here().Place)}
	// An actor with children is restarted only in the message that tells of the last one's end.
	latest.atStart = startsActor(message) || w.restarting.Load() && w.system.Load()&1 == 1
	if earlier := w.lastPanic.Load(); earlier != nil {
		latest.count += earlier.count
	}
	w.lastPanic.Store(latest)
	w.restarting.Store(true)
	w.leaveUserMessage()
	w.system.Add(w.system.Load() & 1)
	w.leaveCycle()
	w.kind.panicked(w, latest, reason)
	w.invoker.EscalateFailure(reason, message)
	w.noteIfStopped()
}

func startsActor(message any) bool {
	_, starting := message.(*actor.Started)
	_, restarted := message.(*actor.Restart)
	return starting || restarted
}

func (w *watchedActor) counts() rules.ActorCounts {
	counts := rules.ActorCounts{User: w.user.Load(), System: w.system.Load(), Mail: w.mailbox.UserMessageCount(), Suspended: w.suspended.Load()}
	counts.Looping = w.restarting.Load() && w.lastPanic.Load().atStart && (counts.Suspended || counts.System&1 == 1)
	return counts
}

func typeOf(message any) reflect.Type { return reflect.TypeOf(actor.UnwrapEnvelopeMessage(message)) }

// noteType compares only the word that holds the type, since a comparison of two reflect.Types takes two calls.
func (w *watchedActor) noteType(message any) {
	if typeWord(message) != w.typeWord {
		w.noteNewType(message)
	}
}

func typeWord(message any) uintptr { return *(*uintptr)(unsafe.Pointer(&message)) }

func (w *watchedActor) noteNewType(message any) {
	message = actor.UnwrapEnvelopeMessage(message)
	if typeWord(message) != w.typeWord && message != nil {
		w.typeWord = typeWord(message)
		w.messageType.Store(reflect.TypeOf(message))
	}
}

// noteSupervision sees the system messages that bear on how the actor ends.
func (w *watchedActor) noteSupervision(message any) {
	switch message := message.(type) {
	case *actor.Stop:
		growStack(0)
		if w.process == nil && w.Context != nil {
			w.process = protoactor.ProcessAt(w.ActorSystem(), w.id)
		}
	case *actor.Failure: // of a child; the actor may pass it on to its own supervisor
		w.childFailsAtStart.Store(startsActor(message.Message))
	}
}

// growStack has Go grow the first stack of a goroutine now. An actor that stops outgrows that stack anyway, and the
// growth takes longer for each frame that is on the stack by then.
//
//go:noinline
func growStack(i int) byte {
	var frame [1024]byte
	frame[i] = 1
	return frame[i/2]
}

// noteIfStopped asks the registry, since an actor with children stops some messages after its Stop.
func (w *watchedActor) noteIfStopped() {
	if w.process == nil || protoactor.ProcessAt(w.ActorSystem(), w.id) == w.process {
		return
	}
	wasStopped := w.stopped.Swap(true)
	if !wasStopped {
		w.kind.farewell(w)
	}
}

// inside names the type of the message that the actor is in, or nothing.
func (w *watchedActor) inside() string {
	kind, known := w.messageType.Load().(reflect.Type)
	if !known || !w.isInside() {
		return ""
	}
	return kind.String()
}
