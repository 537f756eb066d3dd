package simulation_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/simulation"
)

// An actor asks another, which takes a minute. No real time passes.
func ExampleSimulation_NewActorSystem() {
	sim := simulation.New(1)
	defer sim.Close()
	system := sim.NewActorSystem()

	pricer := system.Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		if _, asked := ctx.Message().(string); asked {
			_ = sim.Sleep(context.Background(), time.Minute)
			ctx.Respond(42)
		}
	}))
	orders := system.Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		if patience, asked := ctx.Message().(time.Duration); asked {
			price, err := ctx.RequestFuture(pricer, "tea", patience).Result()
			ctx.Respond(fmt.Sprint(price, " ", err))
		}
	}))

	for _, patience := range []time.Duration{time.Hour, time.Second} {
		answer, err := sim.RequestFuture(system, orders, patience, time.Hour).Result()
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(sim.Elapsed(), answer)
	}
	// Output:
	// 1m0s 42 <nil>
	// 1m1s <nil> future: timeout
}

// askOnAPool has one actor ask another, in a system that the simulation has not made, and returns the error.
func askOnAPool(sim *simulation.Simulation, system *actor.ActorSystem, options ...actor.PropsOption) error {
	err, options := context.Canceled, append(options, actor.WithDispatcher(sim.NewPool()))
	callee := system.Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		if ctx.Sender() != nil {
			ctx.Respond("pong")
		}
	}, options...))
	system.Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) { err = ctx.RequestFuture(callee, "ping", time.Hour).Wait() }, options...))
	sim.Advance(time.Second)
	return err
}

func TestWatchedActorsOnAPoolCanAskEachOther(t *testing.T) {
	sim := simulation.New(1)
	defer sim.Close()
	health, err := actors.New("node-1", actors.WithClock(sim.Clock()), actors.WithLogger(slog.New(slog.DiscardHandler)))
	require.NoError(t, err)
	kind, err := health.AddActors("kind")
	require.NoError(t, err)
	assert.NoError(t, askOnAPool(sim, seam.NewSystem(), kind.Watch()))

	system := seam.NewSystem()
	_, err = health.WatchSystem(system)
	require.NoError(t, err)
	assert.NoError(t, askOnAPool(sim, system))
}

func TestAnActorThatBlocksOnARealFutureEndsTheTestWithAdvice(t *testing.T) {
	const inChild = "NODEHEALTH_TEST_REAL_FUTURE"
	if os.Getenv(inChild) != "" {
		_ = askOnAPool(simulation.New(1), seam.NewSystem())
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$", "-test.timeout", "1m")
	child.Env = append(os.Environ(), inChild+"=1")
	output, err := child.CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(output), "Make the actor system with sim.NewActorSystem()")
	assert.Contains(t, string(output), "actors_test.go")
}

func TestASimulatedFutureCanBePipedAndAwaitedBySeveral(t *testing.T) {
	sim := simulation.New(1)
	defer sim.Close()
	system, ended := sim.NewActorSystem(), 0
	mute := system.Root.Spawn(actor.PropsFromFunc(func(actor.Context) {}))
	future := sim.RequestFuture(system, mute, "ping", time.Minute)
	future.PipeTo(system.Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		if ctx.Message() == any(actor.ErrTimeout) {
			ended++
		}
	})))
	for range 2 {
		sim.Go(func() {
			assert.ErrorIs(t, future.Wait(), actor.ErrTimeout)
			ended++
		})
	}
	sim.Advance(time.Minute - 1)
	assert.Zero(t, ended)
	sim.Advance(1)
	assert.Equal(t, 3, ended)

	assert.ErrorIs(t, sim.RequestFuture(system, system.NewLocalPID("gone"), "ping", time.Minute).Wait(), actor.ErrDeadLetter)
}
