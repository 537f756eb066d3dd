package actors_test

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
)

func stallsAfter(timeout time.Duration) actors.ComponentOption {
	return actors.Override(func(o *actors.Options) { o.StallTimeout = timeout })
}

// stuckWork adds, for each sort of work, some that does not move.
func stuckWork(t *testing.T) map[string]func(*world, actors.ComponentOption) {
	return map[string]func(*world, actors.ComponentOption){
		"commands": func(w *world, option actors.ComponentOption) { must(w.AddCommands("export", option)).Begin() },
		"a critical context, while another flows": func(w *world, option actors.ComponentOption) {
			must(w.AddCommands("export", actors.Critical(), option)).Begin()
			orders := must(w.AddCommands("orders"))
			w.engine.Every(time.Second, func() { orders.Begin(); orders.End() })
		},
		"a pool": func(w *world, option actors.ComponentOption) {
			must(w.AddPool("drivers", func(context.Context, func()) error { return nil }, option))
		},
		"a reconcile": func(w *world, option actors.ComponentOption) {
			must(w.AddLeaseGroup("orders", 1, w.fake(w.AddLeaseStore, "leases").Store, option)).BeginReconcile()
		},
		"an actor": func(w *world, option actors.ComponentOption) {
			w.send(w.spawn("export", must(w.AddActors("export", actors.Critical(), option)).Watch(), w.obedient), blockUntil{})
		},
		"a condition": func(w *world, option actors.ComponentOption) {
			require.NoError(t, must(w.AddCondition("cache", actors.Critical(), option)).Set(messages.Verdict{Status: messages.Down}))
		},
		"a job": func(w *world, option actors.ComponentOption) {
			job := must(w.AddJob("export", option))
			w.engine.Go(func() {
				_ = job.Do(context.Background(), func(ctx context.Context) error { return w.engine.Await(ctx, nil) })
			})
		},
		"a listener": func(w *world, option actors.ComponentOption) { must(w.AddListener("api", &net.TCPListener{}, option)) },
		"a route": func(w *world, option actors.ComponentOption) {
			server := must(w.AddRoutes("api", option))
			left, leave := context.WithCancel(context.Background())
			leave()
			w.engine.Go(func() {
				_ = server.Do(left, "GET /", func(*actors.Request) error { return w.engine.Await(context.Background(), nil) })
			})
			w.engine.Settle()
		},
		"a supervisor": func(w *world, option actors.ComponentOption) {
			must(w.AddSupervisor("ingest", actors.Critical(), option))
		},
	}
}

func TestEachPieceOfWorkStallsAtItsOwnTimeout(t *testing.T) {
	for name, stick := range stuckWork(t) {
		for _, timeout := range []time.Duration{10 * time.Second, 3 * time.Minute, time.Hour} {
			w := newWorld(t)
			stick(w, stallsAfter(timeout))
			w.run()
			assert.Equal(t, timeout, w.failsLivenessAt(2*time.Hour), name)
		}
	}
}

func TestCriticalWorkIsHeldByAnOutage(t *testing.T) {
	w := newWorld(t)
	w.fake(w.AddStore, "events").fail()
	must(w.AddCommands("export", actors.Critical())).Begin()
	must(w.AddSupervisor("ingest", actors.Critical()))
	require.NoError(t, must(w.AddCondition("cache", actors.Critical())).Set(messages.Verdict{Status: messages.Down}))
	w.run()
	assert.Zero(t, w.failsLivenessAt(time.Hour))
	assert.Equal(t, "DEGRADED held", w.finding("liveness"))
}

func TestACriticalSupervisorMayBeAsSlowAsItsRunTimeout(t *testing.T) {
	w := newWorld(t)
	ingest := must(w.AddSupervisor("ingest", actors.Critical(), actors.Override(func(o *actors.Options) { o.RunTimeout = 10 * time.Minute })))
	must(w.AddCondition("never set", actors.Critical()))
	stop := w.engine.Every(9*time.Minute, ingest.Progress)
	w.run()
	w.until(40 * time.Minute)
	for _, change := range w.History() {
		assert.NotEqual(t, messages.PathLiveness, change.Path)
	}
	stop()
	assert.Equal(t, 46*time.Minute, w.failsLivenessAt(time.Hour))
}

func TestWorkThatReportsProgressIsMoving(t *testing.T) {
	w := newWorld(t)
	commands, kind := must(w.AddCommands("export")), must(w.AddActors("export", actors.Critical()))
	group := must(w.AddLeaseGroup("orders", 1, w.fake(w.AddLeaseStore, "leases").Store))
	pool := must(w.AddPool("drivers", func(context.Context, func()) error { return errRefused }))
	pid := w.spawn("export", kind.Watch(), w.obedient)
	commands.Begin()
	group.BeginReconcile()
	w.send(pid, blockUntil{})
	stop := w.engine.Every(20*time.Second, func() { commands.Progress(); group.Progress(); pool.Progress(); kind.Progress(pid) })
	w.run()
	require.Zero(t, w.failsLivenessAt(10*time.Minute))
	assert.Equal(t, "DEGRADED overloaded", w.finding("liveness"))
	stop()
	w.until(13*time.Minute + 2*time.Second)
	assert.Equal(t, []messages.StallKind{messages.StallDrivers, messages.StallReconcile, messages.StallKernel, messages.StallActor},
		detailsAt[*messages.LivenessDetails](w, "liveness").Stalls)
}

func TestALongQueueThatMovesIsOverloaded(t *testing.T) {
	w := newWorld(t)
	var queue []func()
	submit := func(_ context.Context, job func()) error {
		if len(queue) == 4000 {
			return errRefused
		}
		queue = append(queue, job)
		return nil
	}
	stopLoad := w.engine.Every(5*time.Millisecond, func() { _ = submit(t.Context(), func() {}) })
	w.engine.Every(2*time.Second/32+time.Microsecond, func() {
		if len(queue) > 0 {
			queue[0]()
			queue = queue[1:]
		}
	})
	must(w.AddPool("drivers", submit))
	w.run()
	require.Zero(t, w.failsLivenessAt(30*time.Minute))
	assert.Equal(t, "DEGRADED overloaded", w.finding("liveness"))
	assert.True(t, w.Ready())
	stopLoad()
	w.until(35 * time.Minute)
	assert.Equal(t, "UP", w.finding("liveness"))
}

// backOff restarts an actor five simulated minutes after each panic.
type backOff struct{ *world }

func (b backOff) HandleFailure(_ *actor.ActorSystem, supervisor actor.Supervisor, child *actor.PID, _ *actor.RestartStatistics, _, _ any) {
	b.engine.Once(5*time.Minute, func() { supervisor.RestartChildren(child) })
}

func TestACrashLoopIsShownWithItsLineAndRestartsNothing(t *testing.T) {
	broken, line := true, lineBelow(3)
	receive := func(ctx actor.Context) {
		if _, starting := ctx.Message().(*actor.Started); starting && broken {
			panic("a corrupt snapshot")
		}
	}
	w := newWorld(t)
	kind := must(w.AddActors("accounts", actors.Critical()))
	w.run()

	looping := w.spawn("looping", func(props *actor.Props) { props.Configure(kind.Watch(), actor.WithGuardian(backOff{w})) }, receive)
	w.send(looping, "deposit")
	assert.Zero(t, w.failsLivenessAt(time.Hour))
	assert.Equal(t, "DEGRADED crash_loop", w.finding("actors/accounts"))
	assert.Contains(t, w.report().Find("actors/accounts").Message, line)
	broken = false
	w.until(70 * time.Minute)
	require.Equal(t, "UP", w.finding("actors/accounts"))

	broken = true
	w.spawn("back", kind.Watch(), receive)
	dismissed := w.spawn("dismissed", kind.Watch(), receive)
	assert.Zero(t, w.failsLivenessAt(2*time.Hour))
	assert.Equal(t, "DEGRADED crash_loop", w.finding("actors/accounts"))
	assert.Contains(t, w.report().Find("actors/accounts").Message, line)
	assert.Equal(t, "back, dismissed", detailsAt[*messages.ActorsDetails](w, "actors/accounts").GivenUp)

	broken = false
	w.spawn("back", kind.Watch(), receive)
	kind.Dismiss(dismissed)
	assert.Equal(t, "UP", w.finding("actors/accounts"))
}

func TestAMailboxThatReplacesTheWatchIsNamed(t *testing.T) {
	for mailboxFirst, want := range map[bool]string{true: "UP", false: "DEGRADED unwatched"} {
		w := newWorld(t)
		options := []actor.PropsOption{must(w.AddActors("accounts")).Watch(), actor.WithMailbox(actor.Unbounded())}
		if mailboxFirst {
			options[0], options[1] = options[1], options[0]
		}
		w.run()
		w.spawn("account-1", func(props *actor.Props) { props.Configure(options...) }, w.obedient)
		assert.Equal(t, want, w.finding("actors/accounts"))
	}
}

func TestASilentTaskIsOverdueByName(t *testing.T) {
	w := newWorld(t)
	ingest := must(w.AddSupervisor("ingest"))
	busy, silent := must(ingest.BeginTask("partition-0")), must(ingest.BeginTask("partition-1"))
	w.engine.Every(time.Second, busy.Progress)
	stopLoop := w.engine.Every(time.Minute, func() { _ = ingest.Run(t.Context(), func(context.Context, *actors.Run) error { return nil }) })
	w.run()
	w.until(3 * time.Minute)
	assert.Equal(t, "DOWN task_overdue", w.finding("supervisors/ingest"))
	assert.Contains(t, w.report().Find("supervisors/ingest").Message, "partition-1")
	assert.Equal(t, "partition-1", detailsAt[*messages.SupervisorDetails](w, "supervisors/ingest").OverdueTasks)

	silent.End(nil)
	assert.Equal(t, "UP", w.finding("supervisors/ingest"))
	stopLoop()
	w.until(6 * time.Minute)
	assert.Equal(t, "DOWN run_overdue", w.finding("supervisors/ingest"), "a named task does not vouch for the loop")

	_, err := ingest.BeginTask("a/b")
	assert.ErrorContains(t, err, "with no /")
}

func TestAPartitionThatComesAndGoesIsStillFoundStuck(t *testing.T) {
	for moves, want := range map[int64]string{0: "DEGRADED stuck", 1: "UP"} {
		w := newWorld(t)
		must(w.AddSubscription("views", "balances", func(context.Context) (reading messages.SubscriptionReading, _ error) {
			if turn := int64(w.engine.Monotonic() / (45 * time.Second)); turn%2 == 0 {
				reading.Partitions = []messages.PartitionReading{{Partition: 3, Position: 7 + moves*turn, Lag: 5}}
			}
			return reading, nil
		}))
		w.run()
		w.until(100 * time.Second)
		assert.Equal(t, want, w.finding("subscriptions/views/balances"))
	}
}
