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

// kind is a kind of watched Proto.Actor actors.
type kind struct {
	host    *Host
	spec    scenario.Actor
	system  *actor.ActorSystem
	handle  *actors.Actors
	members []*hostActor
}

type hostActor struct {
	*kind
	work    WorkName
	id      string
	pid     *actor.PID
	current *block // the message that it is inside, or will be, if it is blocked
	mail    int    // the errands that it has not finished
	flow    *flow  // of requests to it, or nil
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

func (h *Host) addActor(name string) (remove func(), err error) {
	spec, err := declared(h.node.Actors, name, func(a scenario.Actor) string { return a.Name })
	if err != nil {
		return nil, err
	}
	return h.addKind(spec, h.World.System())
}

func (h *Host) addKind(spec scenario.Actor, system *actor.ActorSystem) (remove func(), err error) {
	k, name := &kind{host: h, spec: spec, system: system}, spec.Name
	options, err := h.wiring(k.spec.Wiring)
	if err != nil {
		return nil, err
	}
	k.handle, err = h.Health.AddActors(name, options...)
	if err != nil {
		return nil, err
	}
	if removed := h.actors[name]; removed != nil {
		removed.dispose()
	}
	h.actors[name] = k
	for index := range k.spec.Size() {
		// A name of its own keeps the report the same from run to run.
		a := &hostActor{kind: k, work: ActorOf(name, index), id: "host/" + name}
		if index > 0 {
			a.id = fmt.Sprint(a.id, "/", index)
		}
		if err := a.spawn(); err != nil {
			return nil, err
		}
		k.members = append(k.members, a)
	}
	return k.handle.Remove, nil
}

func (a *hostActor) spawn() (err error) {
	dispatcher, mailbox := actor.Dispatcher(a.host.World.Engine), actor.Unbounded()
	if a.spec.OnDispatcher {
		dispatcher, mailbox = a.host.dispatcher, func() actor.Mailbox { return dispatchedMailbox{actor.Unbounded()(), a.host.dispatcher} }
	}
	props := actor.PropsFromFunc(a.receive, actor.WithGuardian(strategy{}), actor.WithDispatcher(dispatcher), a.handle.Watch(actors.WrapMailbox(mailbox)))
	a.pid, err = a.root().SpawnNamed(props, a.id)
	return err
}

func (k *kind) root() *actor.RootContext { return k.system.Root }

// dispatchedMailbox keeps its turns on the dispatcher from being counted as ticks.
type dispatchedMailbox struct {
	actor.Mailbox
	queue *queue
}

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
	_ = h.World.Delay(context.Background(), takes)                        // only the time can end it
	if wedge := h.dispatcher.wedge; a.spec.OnDispatcher && wedge != nil { // it is one of the workers that are stuck
		h.stacks.blocked[a.id] = wedge
		h.dispatcher.AwaitHeal()
		delete(h.stacks.blocked, a.id)
	}
	a.mail--
}

// Mail is how many of the messages that were sent to a kind of actor are not finished.
func (h *Host) Mail(name string) (count int) {
	for _, a := range h.actors[name].members {
		count += a.mail
	}
	return count
}

func (k *kind) do(step scenario.Step) (err error) {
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
			a.root().Send(a.pid, errand(step.Takes))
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
		a.root().Stop(a.pid)
	case scenario.ActorGiveUp:
		a.restarts, a.backOff = maxRestarts, 0
		a.release(false)
		a.root().Send(a.pid, lastStraw{})
	case scenario.ActorMend:
		return a.mend()
	case scenario.ActorDismiss:
		a.handle.Dismiss(a.pid)
	default:
		return unknownAction(step)
	}
	return nil
}

func (a *hostActor) block() *block {
	if a.current == nil {
		a.current = &block{piece: a.host.newPiece(a.id, a.work, func() { a.handle.Progress(a.pid) })}
		a.root().Send(a.pid, a.current)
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

// miswire spawns an actor whose mailbox replaces the watch.
func (k *kind) miswire() error {
	props := actor.PropsFromFunc(func(actor.Context) {}, actor.WithDispatcher(k.host.World.Engine), k.handle.Watch(), actor.WithMailbox(actor.Unbounded()))
	pid, err := k.root().SpawnNamed(props, "host/"+k.spec.Name+"/miswired")
	k.system.ProcessRegistry.Remove(pid)
	return err
}

// dispose frees the actors' names, since a kind that is added anew needs them, and so does a later run.
func (k *kind) dispose() {
	for _, a := range k.members {
		a.release(false)
		a.cancelRestart()
		k.system.ProcessRegistry.Remove(a.pid)
	}
}
