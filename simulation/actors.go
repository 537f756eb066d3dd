package simulation

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/nodehealth/nodehealth/internal/protoactor"
	"github.com/nodehealth/nodehealth/internal/seam"
)

// NewActorSystem returns an actor system that runs in the simulation. So does every actor that is spawned
// from the system's Root, and each of its descendants, unless the actor has a dispatcher of its own. The system logs
// nothing, unless an option gives it a logger. NewActorSystem panics if the version of Proto.Actor is not supported.
//
// An actor's ctx.RequestFuture works on simulated time, with Result, Wait, PipeTo and ReenterAfter. Outside an
// actor, use [Simulation.RequestFuture]. Receive timeouts, Proto.Actor's scheduler, and the futures of StopFuture
// and PoisonFuture stay on real time.
func (s *Simulation) NewActorSystem(options ...actor.ConfigOption) *actor.ActorSystem {
	if err := protoactor.Supported(); err != nil {
		panic(err)
	}
	system := seam.NewSystem(options...)
	s.world.GuardFutures()
	protoactor.OnSpawn(system, func(props *actor.Props) {
		protoactor.DefaultDispatcher(props, s.world.Engine)
		protoactor.Decorate(props, protoactor.SimulateRequests(s.world.Engine))
	})
	return system
}

// RequestFuture is system.Root.RequestFuture on simulated time. On the test's own goroutine, the future's Result
// runs the simulation until the reply or the timeout has come.
func (s *Simulation) RequestFuture(system *actor.ActorSystem, pid *actor.PID, message any, timeout time.Duration) *actor.Future {
	future := protoactor.NewSimulatedFuture(s.world.Engine, system, timeout)
	system.Root.RequestWithCustomSender(pid, message, future.PID())
	return future
}
