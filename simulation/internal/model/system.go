package model

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/internal/protoactor"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

// defaultTimeout is the timeout of a request whose step gives none.
const defaultTimeout = 5 * time.Second

// asking is a stream of requests from outside the actors, each of which goes from actor to actor.
type asking struct {
	step   scenario.Step
	system *actor.ActorSystem
	stop   func()
	ended  bool
	open   []*actor.Future // the futures that actors are waiting for
}

// question is one of those requests, as one actor receives it.
type question struct {
	*asking
	via []string // the kinds that are still to be asked
}

func (h *Host) addSystem() error {
	kinds := h.node.Paths(scenario.SystemActors)
	if len(kinds) == 0 {
		return nil
	}
	h.system = seam.NewSystem(actor.WithDeadLetterRequestLogging(false))
	if _, err := h.Health.WatchSystem(h.system); err != nil {
		return err
	}
	return h.add(kinds...)
}

// keepAsking replaces the stream of requests to an actor.
func (a *hostActor) keepAsking(step scenario.Step) {
	if a.asked != nil {
		a.asked.end()
		a.asked = nil
	}
	if step.Result == scenario.ResultNone {
		return
	}
	f, world := &asking{step: step, system: a.system, stop: func() {}}, a.host.World
	ask := func() {
		future := protoactor.NewSimulatedFuture(world.Engine, a.system, f.timeout())
		a.system.Root.RequestWithCustomSender(a.pid, question{f, step.Via}, future.PID())
	}
	a.asked = f
	for range cmp.Or(step.Count, 1) {
		ask()
	}
	if step.Every > 0 {
		f.stop = world.Every(step.Every, ask)
	}
}

func (f *asking) timeout() time.Duration { return cmp.Or(f.step.Timeout, defaultTimeout) }

// end lets the actors that wait go on. The requests that are still queued are then answered at once.
func (f *asking) end() {
	f.ended = true
	f.stop()
	for _, future := range f.open {
		f.system.Root.Stop(future.PID())
	}
}

func (a *hostActor) answer(ctx actor.Context, q question) {
	switch {
	case q.ended:
	case len(q.via) > 0:
		future := ctx.RequestFuture(a.host.members(scenario.Actors.Path(q.via[0]))[0].pid, question{q.asking, q.via[1:]}, q.timeout())
		q.open = append(q.open, future)
		_ = future.Wait() // the actor answers its own caller either way
		q.open = slices.DeleteFunc(q.open, func(other *actor.Future) bool { return other == future })
	case q.step.Result == scenario.ResultLost:
		return
	case q.step.Takes > 0:
		a.host.sleep(context.Background(), q.step.Takes)
	}
	ctx.Respond(struct{}{})
}
