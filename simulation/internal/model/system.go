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

// defaultTimeout is that of a request whose step gives none.
const defaultTimeout = 5 * time.Second

// flow is a stream of requests from outside the actors, each of which goes from actor to actor.
type flow struct {
	step   scenario.Step
	system *actor.ActorSystem
	stop   func()
	ended  bool
	open   []*actor.Future // for which actors wait
}

// question is one request of a flow, at one of its actors.
type question struct {
	*flow
	via []string // the kinds that are still to be asked
}

func (h *Host) addSystem() error {
	if len(h.node.System) == 0 {
		return nil
	}
	system := seam.NewSystem(actor.WithDeadLetterRequestLogging(false))
	if _, err := h.Health.WatchSystem(system); err != nil {
		return err
	}
	for _, spec := range h.node.System {
		if _, err := h.addKind(spec, system); err != nil {
			return err
		}
	}
	return nil
}

// keepAsking replaces the flow of requests to an actor.
func (a *hostActor) keepAsking(step scenario.Step) {
	if a.flow != nil {
		a.flow.end()
		a.flow = nil
	}
	if step.Result == scenario.ResultNone {
		return
	}
	f, world := &flow{step: step, system: a.system, stop: func() {}}, a.host.World
	ask := func() {
		future := protoactor.NewSimulatedFuture(world.Engine, a.system, f.timeout())
		a.root().RequestWithCustomSender(a.pid, question{f, step.Via}, future.PID())
	}
	a.flow = f
	for range cmp.Or(step.Count, 1) {
		ask()
	}
	if step.Every > 0 {
		f.stop = world.Every(step.Every, ask)
	}
}

func (f *flow) timeout() time.Duration { return cmp.Or(f.step.Timeout, defaultTimeout) }

// end lets the actors that wait go on. The requests that are still queued are then answered at once.
func (f *flow) end() {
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
		future := ctx.RequestFuture(a.host.actors[q.via[0]].members[0].pid, question{q.flow, q.via[1:]}, q.timeout())
		q.open = append(q.open, future)
		_ = future.Wait() // it answers its own caller either way
		q.open = slices.DeleteFunc(q.open, func(other *actor.Future) bool { return other == future })
	case q.step.Result == scenario.ResultLost:
		return
	case q.step.Takes > 0:
		_ = a.host.World.Delay(context.Background(), q.step.Takes) // only the time can end it
	}
	ctx.Respond(struct{}{})
}
