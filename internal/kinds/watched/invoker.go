package watched

import (
	"cmp"
	"context"
	"reflect"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
)

// The starts of the names of the frames by which an actor's goroutine is known.
var (
	MessageFrame  = evidence.MethodsOf[watchedActor]() + "Invoke"
	LabelledFrame = evidence.MethodsOf[watchedActor]() + "withLabels"
)

// watchedActor counts the messages of one of the host's actors. It runs on that actor's goroutine, and
// so reads no clock and allocates nothing.
type watchedActor struct {
	// Each goes up on entering a message and again on leaving it. A panic leaves through EscalateFailure.
	user, system atomic.Uint32
	invoker      actor.MessageInvoker
	lastType     reflect.Type
	messageType  atomic.Value // lastType, for other goroutines
	stopped      atomic.Bool
	suspended    atomic.Bool
	restarting   atomic.Bool // it has panicked, and not started since
	inLabels     atomic.Bool
	pingAnswered atomic.Bool
	lastPanic    atomic.Pointer[actorPanic]

	actor.Context // a mailbox may expect its invoker to be one
	kind          *Actors
	settings      *Watching
	mailbox       actor.Mailbox
	id, shownID   string
	process       actor.Process
	queue         *stall.SharedQueue // nil if its dispatcher has none
	labels        context.Context    // nil unless it has its own
	label         string             // its own, if so

	// Under the cell's mutex.
	rule       rules.Actor
	stillSince time.Duration // by its rule, or later if it is in a queue that moves
	queued     bool          // it may be waiting for its dispatcher
}

// InvokeUserMessage is a frame by which the actor's goroutine is known in a traceback.
//
//go:noinline
func (w *watchedActor) InvokeUserMessage(message any) {
	w.noteType(message)
	w.user.Add(1)
	if w.labels != nil || w.kind.crowded.Load() {
		w.withLabels(w.invoker.InvokeUserMessage, message)
	} else {
		w.invoker.InvokeUserMessage(message)
	}
	w.user.Add(1)
}

// InvokeSystemMessage is watched too, since Started and continuations run the host's code.
//
//go:noinline
func (w *watchedActor) InvokeSystemMessage(message any) {
	if _, isPing := message.(ping); isPing {
		w.pingAnswered.Store(true)
		return
	}
	w.noteType(message)
	w.system.Add(1)
	if w.labels != nil || w.kind.crowded.Load() {
		w.withLabels(w.invoker.InvokeSystemMessage, message)
	} else {
		w.invoker.InvokeSystemMessage(message)
	}
	w.system.Add(1)
	if !w.suspended.Load() && w.restarting.Load() {
		w.restarting.Store(false)
	}
	w.noteIfStopped()
}

// withLabels on a stack tells the actor from the goroutines that it started, which inherit its labels.
func (w *watchedActor) withLabels(invoke func(any), message any) {
	w.inLabels.Store(true)
	defer w.inLabels.Store(false)
	pprof.SetGoroutineLabels(cmp.Or(w.labels, w.kind.labels))
	defer pprof.SetGoroutineLabels(context.Background())
	invoke(message)
}

// EscalateFailure is called while the stack of the panic still stands.
func (w *watchedActor) EscalateFailure(reason, message any) {
	_, starting := message.(*actor.Started)
	_, restarted := message.(*actor.Restart)
	latest := &actorPanic{count: 1, message: typeOf(message), place: sync.OnceValue(evidence.Here().Place)}
	// An actor with children is restarted only in the message that tells of the last one's end.
	latest.atStart = starting || restarted || w.restarting.Load() && w.system.Load()&1 == 1
	if earlier := w.lastPanic.Load(); earlier != nil {
		latest.count += earlier.count
	}
	w.lastPanic.Store(latest)
	w.restarting.Store(true)
	w.user.Add(w.user.Load() & 1)
	w.system.Add(w.system.Load() & 1)
	w.kind.panicked(w, latest, reason)
	w.invoker.EscalateFailure(reason, message)
	w.noteIfStopped()
}

func (w *watchedActor) counts() rules.ActorCounts {
	counts := rules.ActorCounts{User: w.user.Load(), System: w.system.Load(), Mail: w.mailbox.UserMessageCount(), Suspended: w.suspended.Load()}
	counts.Looping = w.restarting.Load() && w.lastPanic.Load().atStart && (counts.Suspended || counts.System&1 == 1)
	return counts
}

func (w *watchedActor) piece() evidence.Piece {
	return evidence.Piece{Name: w.id, Receiver: evidence.Address(w), Labelled: w.inLabels.Load(), Label: w.label}
}

func typeOf(message any) reflect.Type {
	if envelope, ok := message.(*actor.MessageEnvelope); ok {
		message = envelope.Message
	}
	return reflect.TypeOf(message)
}

func (w *watchedActor) noteType(message any) {
	if kind := typeOf(message); kind != w.lastType && kind != nil {
		w.lastType = kind
		w.messageType.Store(kind)
	}
}

// noteIfStopped asks the registry, since an actor with children stops some messages after its Stop.
func (w *watchedActor) noteIfStopped() {
	if w.Context == nil {
		return
	}
	if process, _ := w.ActorSystem().ProcessRegistry.GetLocal(w.id); process != w.process {
		w.stopped.Store(true)
	}
}

// inside names the type of the message that the actor is in, or nothing.
func (w *watchedActor) inside() string {
	kind, known := w.messageType.Load().(reflect.Type)
	if !known || (w.user.Load()|w.system.Load())&1 == 0 {
		return ""
	}
	return kind.String()
}
