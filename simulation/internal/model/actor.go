package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// actorKind is one kind of watched Proto.Actor actor.
type actorKind struct {
	*component
	*actors.Actors
	system  *actor.ActorSystem
	members []*hostActor
}

type hostActor struct {
	*actorKind
	id      string
	pid     *actor.PID
	current *block  // the message that blocks the actor, or will once its turn comes; or nil
	mail    int     // how many errands the actor has not finished
	asked   *asking // the requests that are sent to the actor, or nil
	crash
}

// block is a message that lasts until it is released.
type block struct {
	*piece
	panics bool
}

// lastStraw is a message after whose panic the supervisor gives the actor up.
type lastStraw struct{}

// errand is a message that takes some time.
type errand time.Duration

func addActors(c *component) (_ part, err error) {
	k := &actorKind{component: c, system: c.host.World.System()}
	if c.Kind == scenario.SystemActors {
		k.system = c.host.system
	}
	k.Actors, err = c.host.Health.AddActors(c.Name, c.options...)
	if err != nil {
		return nil, err
	}
	if earlier, replaced := c.part.(*actorKind); replaced {
		earlier.dispose()
	}
	for index := range c.Size() {
		// A name of its own keeps the report the same from run to run.
		a := &hostActor{actorKind: k, id: "host/" + c.Name}
		if index > 0 {
			a.id = fmt.Sprint(a.id, "/", index)
		}
		if err := a.spawn(); err != nil {
			return nil, err
		}
		k.members = append(k.members, a)
	}
	return k, nil
}

func (a *hostActor) spawn() (err error) {
	dispatcher, mailbox := actor.Dispatcher(a.host.World.Engine), actor.Unbounded()
	if a.OnDispatcher {
		dispatcher, mailbox = a.host.queues[Dispatcher], a.host.queues[Dispatcher].newMailbox
	}
	props := actor.PropsFromFunc(a.receive, actor.WithGuardian(strategy{}), actor.WithDispatcher(dispatcher), a.Watch(actors.WrapMailbox(mailbox)))
	a.pid, err = a.system.Root.SpawnNamed(props, a.id)
	return err
}

// dispatchedMailbox schedules its turns on the dispatcher's pool directly, so that they are not counted as ticks.
type dispatchedMailbox struct {
	actor.Mailbox
	queue *queue
}

func (q *queue) newMailbox() actor.Mailbox { return dispatchedMailbox{actor.Unbounded()(), q} }

func (m dispatchedMailbox) RegisterHandlers(invoker actor.MessageInvoker, _ actor.Dispatcher) {
	m.Mailbox.RegisterHandlers(invoker, m.queue.Pool)
}

func (a *hostActor) receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *actor.Started:
		a.start()
	case *block:
		message.hold()
		if message.panics {
			a.panic()
		}
	case question:
		a.answer(ctx, message)
	case lastStraw:
		panic(failure{a})
	case errand:
		a.run(time.Duration(message))
	}
}

func (a *hostActor) run(takes time.Duration) {
	h := a.host
	h.sleep(context.Background(), takes)
	if q := h.queues[Dispatcher]; a.OnDispatcher && q.wedge.blocked() { // the actor is now one of the workers that are stuck
		h.stacks.blocked[a.id] = q.wedge
		q.AwaitHeal()
		delete(h.stacks.blocked, a.id)
	}
	a.mail--
}

// Mail returns how many of the messages that were sent to the kind of actor at this path are not finished.
func (h *Host) Mail(path string) (count int) {
	for _, a := range h.members(path) {
		count += a.mail
	}
	return count
}

func (h *Host) members(path string) []*hostActor { return h.components[path].part.(*actorKind).members }

func (k *actorKind) do(step scenario.Step) (err error) {
	if step.Do == scenario.ActorMiswire {
		return k.miswire()
	}
	for index, a := range k.members {
		if step.Index == nil || *step.Index == index {
			err = errors.Join(err, a.do(step))
		}
	}
	return err
}

func (a *hostActor) do(step scenario.Step) error {
	switch step.Do {
	case scenario.ActorBlock:
		a.block().change(step.Wait)
	case scenario.ActorUnblock:
		a.release(false)
	case scenario.ActorSend:
		for range cmp.Or(step.Count, 1) {
			a.mail++
			a.system.Root.Send(a.pid, errand(step.Takes))
		}
	case scenario.ActorPanic, scenario.ActorCrash:
		a.backOff, a.broken = step.BackOff, a.broken || step.Do == scenario.ActorCrash
		a.block()
		a.release(true)
	case scenario.ActorRequests:
		a.keepAsking(step)
	case scenario.ActorStop:
		a.givenUp = true
		a.release(false)
		a.system.Root.Stop(a.pid)
	case scenario.ActorGiveUp:
		a.restarts, a.backOff = maxRestarts, 0
		a.release(false)
		a.system.Root.Send(a.pid, lastStraw{})
	case scenario.ActorMend:
		return a.mend()
	case scenario.ActorDismiss:
		a.Dismiss(a.pid)
	}
	return nil
}

func (a *hostActor) block() *block {
	if a.current == nil {
		a.current = &block{piece: a.newPiece(a.id, func() { a.Progress(a.pid) })}
		a.system.Root.Send(a.pid, a.current)
	}
	return a.current
}

func (a *hostActor) release(panics bool) {
	if a.current != nil {
		a.current.panics = panics
		a.current.release()
		a.current = nil
	}
}

// miswire spawns an actor with the mistake of giving a mailbox after Watch, which undoes the watch.
func (k *actorKind) miswire() error {
	props := actor.PropsFromFunc(func(actor.Context) {}, actor.WithDispatcher(k.host.World.Engine), k.Watch(), actor.WithMailbox(actor.Unbounded()))
	pid, err := k.system.Root.SpawnNamed(props, "host/"+k.Name+"/miswired")
	k.system.ProcessRegistry.Remove(pid)
	return err
}

// dispose frees the actors' names. A kind that is added again needs them, and so does a later run, since runs share an actor system.
func (k *actorKind) dispose() {
	for _, a := range k.members {
		a.release(false)
		a.cancelRestart()
		k.system.ProcessRegistry.Remove(a.pid)
	}
}

const (
	simulatedPanic = "a simulated panic"
	// maxRestarts is how many restarts Proto.Actor's default strategy allows in a row.
	maxRestarts = 10
)

// crash is how an actor panics, and what its supervisor does about it.
type crash struct {
	broken   bool          // the actor panics at each start
	backOff  time.Duration // before each restart
	restarts int           // since the actor last started without a panic
	givenUp  bool
	restart  func() // restarts the actor at once; nil unless the supervisor is backing off
	stop     func() // cancels the back-off
}

// failure is a panic value that tells the supervisor which actor has failed.
type failure struct{ actor *hostActor }

func (failure) Error() string { return simulatedPanic }

func (a *hostActor) start() {
	if a.broken {
		a.panic()
	}
	a.restarts = 0
}

func (a *hostActor) panic() {
	if a.broken || a.backOff > 0 {
		panic(failure{a})
	}
	panic(simulatedPanic)
}

// strategy acts as Proto.Actor's default supervision does or, for an actor with a back-off, as its back-off strategy
// does, but on simulated time. It has no state, since an actor system keeps a guardian for each strategy that it has seen.
type strategy struct{}

func (strategy) HandleFailure(_ *actor.ActorSystem, supervisor actor.Supervisor, child *actor.PID, _ *actor.RestartStatistics, reason, _ any) {
	f, known := reason.(failure)
	switch a := f.actor; {
	case known && a.backOff > 0:
		a.restart = func() {
			a.cancelRestart()
			supervisor.RestartChildren(child)
		}
		a.stop = a.host.World.Once(a.backOff, a.restart)
	case known && a.restarts >= maxRestarts:
		a.givenUp = true
		supervisor.StopChildren(child)
	case known:
		a.restarts++
		fallthrough
	default:
		supervisor.RestartChildren(child)
	}
}

func (a *hostActor) cancelRestart() {
	if a.restart != nil {
		a.stop()
		a.restart = nil
	}
}

// mend ends a crash loop at once.
func (a *hostActor) mend() error {
	a.broken = false
	if a.restart != nil {
		a.restart()
	}
	if !a.givenUp {
		return nil
	}
	a.givenUp, a.current, a.mail = false, nil, 0
	return a.spawn()
}
