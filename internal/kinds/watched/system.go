package watched

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/eventstream"
	"github.com/asynkron/protoactor-go/extensions"

	"github.com/nodehealth/nodehealth/internal/component"
	"github.com/nodehealth/nodehealth/internal/protoactor"
	"github.com/nodehealth/nodehealth/internal/rules"
	"github.com/nodehealth/nodehealth/internal/stall"
	"github.com/nodehealth/nodehealth/messages"
)

// SystemKind describes a system's own component, and the kinds of actor that the system finds.
var SystemKind = &component.Kind{
	Noun: "actor system", Section: rules.SectionActors, Reports: messages.KindActors,
	Accepts: component.Critical | component.NotCritical | component.WaitsOn | component.ActorKinds, Thresholds: Kind.Thresholds,
}

// System is the component of a whole actor system. It puts each actor that is spawned under a kind, and follows the
// requests. Its own verdict is about what belongs to no kind: dead letters, other nodes, and unwatched actors.
type System struct {
	stall.Base

	// Attach sets these.
	system       *actor.ActorSystem
	hooks        *hooks
	kinds        *Kinds
	simulation   protoactor.Simulation // nil on real time
	subscription *eventstream.Subscription
	unbounded    actor.MailboxProducer // watched; it is made once, so that a spawn does not allocate it
	attached     atomic.Bool

	requests requests
	dead     deadLetters
	search   unwatchedSearch

	// Under the cell's mutex.
	rule    rules.ActorSystem
	options rules.Options
}

// NewSystem returns a component that watches nothing until [System.Attach] is called.
func NewSystem(base stall.Base, settings component.Settings) *System {
	s := &System{Base: base, options: settings.Options}
	s.dead.targets, s.requests.remote.open = map[string]*deadTarget{}, map[remotePID]*remoteFuture{}
	return s
}

// hooks are put into an actor system once, and stay there, since taking them out would race with the host's spawns.
type hooks struct {
	watcher     atomic.Pointer[System]
	forgetProps func()
}

var (
	hooksID = extensions.NextExtensionID()
	hooking sync.Mutex
)

func (*hooks) ExtensionID() extensions.ExtensionID { return hooksID }

func hooksOf(system *actor.ActorSystem) *hooks {
	if h, has := system.Extensions.Get(hooksID).(*hooks); has {
		return h
	}
	h := &hooks{}
	system.Extensions.Register(h)
	h.forgetProps = protoactor.OnSpawn(system, func(props *actor.Props) {
		if s := h.current(); s != nil {
			s.watch(props)
		}
	})
	protoactor.OnRemoteSend(system, func(target *actor.PID, message any) {
		if s := h.current(); s != nil {
			s.sentAway(target, message)
		}
	})
	return h
}

func (h *hooks) current() *System {
	s := h.watcher.Load()
	if s != nil && s.Cell.Removed() {
		h.watcher.CompareAndSwap(s, nil)
		return nil
	}
	return s
}

// Attach begins to watch a system. simulation is nil on real time.
func (s *System) Attach(system *actor.ActorSystem, kinds *Kinds, simulation protoactor.Simulation) error {
	if err := protoactor.Supported(); err != nil {
		return err
	}
	futures, err := protoactor.FuturesOf(system)
	if err != nil {
		return err
	}
	hooking.Lock()
	defer hooking.Unlock()
	h := hooksOf(system)
	if h.current() != nil {
		return errors.New("it is watched already")
	}
	s.system, s.kinds, s.simulation, s.requests.futures = system, kinds, simulation, futures
	s.hooks, s.unbounded = h, s.watching(nil)
	s.search.noteEarlier(system)
	s.subscription = system.EventStream.Subscribe(s.published)
	s.attached.Store(true)
	s.Board.AddAwaiter(s)
	h.watcher.Store(s)
	h.forgetProps()
	return nil
}

// watch changes the Props of an actor that is about to be spawned. A router passes them on to its routees.
func (s *System) watch(props *actor.Props) {
	producer := s.unbounded
	if hosts := protoactor.MailboxOf(props); hosts != nil {
		producer = s.watching(hosts)
	}
	actor.WithMailbox(producer)(props)
	if s.simulation != nil {
		protoactor.Decorate(props, protoactor.SimulateRequests(s.simulation))
	}
}

// ofSystem is how the system watches an actor whose Props have no Watch of their own.
var ofSystem Watching

// watching takes nil for the default mailbox.
func (s *System) watching(hosts actor.MailboxProducer) actor.MailboxProducer {
	return func() actor.Mailbox {
		m := newMailbox(hosts, &ofSystem)
		m.watcher = s
		return m
	}
}

// Progress notes that an actor is making progress within a long message.
func (s *System) Progress(id string) {
	if m, watched := protoactor.MailboxAt(s.system, id).(*watchedMailbox); watched && m.kind != nil {
		m.kind.Progress(id)
	}
}

// Dismiss forgets the dead letters of an actor that has stopped.
func (s *System) Dismiss(id string) { s.dead.forget(id) }

// Detach ends the watch. The cell must have been removed.
func (s *System) Detach() {
	wasAttached := s.attached.Swap(false)
	if wasAttached {
		s.system.EventStream.Unsubscribe(s.subscription)
		s.Board.RemoveAwaiter(s)
		s.requests.clear()
		s.dead.clear()
		s.hooks.forgetProps()
	}
}

// Tune implements [component.Component].
func (s *System) Tune(_ time.Duration, o rules.Options) { s.options = o }

// Moved implements [component.Component].
func (*System) Moved() bool { return true }

// Advance implements [component.Component].
func (s *System) Advance(now rules.Stamp) {
	if !s.attached.Load() {
		return
	}
	s.hooks.forgetProps()
	s.settleRequests(now.At)
	s.rule.Remote.Judge(now.At, s.options.FailureWindow, s.options.StallTimeout)
	s.rule.DeadLetters = s.dead.judge(now.At, max(s.options.FailureWindow, leastDeadTicks*s.Node.Timeline().Tick))
	s.rule.Unwatched = s.searchUnwatched(now.At)
}

// Judge implements [component.Component].
func (s *System) Judge(time.Duration) (messages.Verdict, time.Duration) {
	return s.rule.Verdict(), rules.Never
}

// Details implements [component.Component].
func (s *System) Details(time.Duration) messages.Details {
	details := &messages.ActorsDetails{DeadLetters: new(s.rule.DeadLetters), WorstPID: s.rule.DeadLetters.PID}
	describeReplies(details, &s.rule.Remote)
	if s.rule.Unwatched.Count > 0 {
		details.Unwatched = new(s.rule.Unwatched)
	}
	return details
}

// IsSymptom implements [component.Component].
func (*System) IsSymptom(time.Duration, messages.Verdict) bool { return false }
