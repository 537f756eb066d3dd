package actors_test

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/router"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/messages"
)

func (s *stage) kinds() map[string]int {
	counts := map[string]int{}
	for _, kind := range s.at(messages.PathActors).Components {
		counts[kind.Name] = kind.Details.(*messages.ActorsDetails).Count
	}
	return counts
}

type generic[T any] struct{ behaviour }

func TestActorsAreGroupedIntoKinds(t *testing.T) {
	s := newSimStage(t,
		actors.Kind("prices", &pricer{}, actors.NotCritical(), actors.Override(func(o *actors.Options) { o.FailureWindow = time.Second })),
		actors.LeaveOut(&clerk{}))
	own := must(s.AddActors("own"))
	must(s.AddActors("actors_test.ignore"))

	s.system.Root.Send(s.spawn("left-out", clerkProps(func(ctx actor.Context) { ctx.Spawn(pricerProps(crashesOnDemand)) })), &order{})
	s.spawn("pool", router.NewRoundRobinPool(3, actor.WithFunc(ignore)))
	s.spawn("generic", actor.PropsFromProducer(func() actor.Actor { return &generic[messages.Report]{} }))
	s.spawn("watched", pricerProps(reply, own.Watch()))
	s.staysUp(2 * time.Minute)

	assert.Equal(t, map[string]int{
		"system": 0, "prices": 1, "own": 1, "actors_test.ignore": 0, "actors_test.ignore-2": 3, "actors_test.generic[messages.Report]": 1,
	}, s.kinds())
	assert.False(t, s.details("actors/prices").Critical)
	assert.True(t, s.details("actors/actors_test.ignore-2").Critical)
	assert.Nil(t, s.details(whole).Unwatched, "neither a router's own actor nor one that is left out")

	s.system.Root.Send(s.spawn("crashing", pricerProps(crashesOnDemand)), crash{})
	s.sim.Advance(time.Millisecond)
	assert.Equal(t, messages.ReasonPanicked, s.at("actors/prices").Reason)
	s.sim.Advance(2 * time.Second)
	assert.Equal(t, messages.Up, s.at("actors/prices").Status, "by its own failureWindow")
}

func TestPropsThatAreChangedBetweenSpawnsTakeEffect(t *testing.T) {
	s := newRealStage(t, time.Hour)
	s.begin()
	props := clerkProps(reply)
	for range 5 {
		s.system.Root.Spawn(props)
	}
	s.system.Root.Spawn(props.Configure(actor.WithFunc(ignore)))
	assert.Equal(t, map[string]int{"system": 0, "actors_test.clerk": 5, "actors_test.ignore": 1}, s.kinds())
}

func TestWatchSystemRefusesBadInput(t *testing.T) {
	s := newSimStage(t)
	_, err := s.WatchSystem(nil)
	require.ErrorContains(t, err, "the actor system is nil")
	_, err = s.WatchSystem(s.system)
	require.ErrorContains(t, err, "watched already")
	_, err = realNode(t).WatchSystem(s.system)
	require.ErrorContains(t, err, "watched already")

	other := seam.NewSystem()
	for problem, options := range map[string][]actors.ComponentOption{
		"Required does not apply":      {actors.Required()},
		"LeaveOut has a nil sample":    {actors.LeaveOut(nil)},
		"a name must be":               {actors.Kind("a/b", &clerk{})},
		"the name is taken":            {actors.Kind("a", &clerk{}), actors.Kind("a", &pricer{})},
		"clerk is given to Kind or":    {actors.Kind("a", &clerk{}), actors.LeaveOut(&clerk{})},
		`"a": LeaveOut does not apply`: {actors.Kind("a", &clerk{}, actors.LeaveOut(&pricer{}))},
	} {
		_, err = s.WatchSystem(other, options...)
		require.ErrorContains(t, err, problem)
	}
	_, err = s.AddActors("a", actors.LeaveOut(&clerk{}))
	require.ErrorContains(t, err, "LeaveOut does not apply")
	assert.Equal(t, map[string]int{"system": 0}, s.kinds(), "a call that fails leaves nothing behind")

	must(s.WatchSystem(other))
	assert.Contains(t, s.kinds(), "system-2")
}

func TestASystemCanBeRemovedAndWatchedAgain(t *testing.T) {
	released := 0
	s := newSimStage(t, actors.OnRemove(func() { released++ }))
	manager := s.spawn("manager", clerkProps(func(ctx actor.Context) { ctx.Forward(ctx.Spawn(pricerProps(reply))) }))
	s.watched.Remove()
	require.NoError(t, s.sim.RequestFuture(s.system, manager, &order{}, time.Second).Wait())
	assert.Nil(t, s.report().Find(messages.PathActors))
	assert.Equal(t, 1, released)

	must(s.WatchSystem(s.system))
	require.NoError(t, s.sim.RequestFuture(s.system, manager, &order{}, time.Second).Wait())
	assert.Equal(t, map[string]int{"system": 0, "actors_test.pricer": 1}, s.kinds())
}

func TestASystemTakesProgressAndDismissals(t *testing.T) {
	s := newSimStage(t)
	slow := s.spawn("pricer", pricerProps(s.taking(time.Hour)))
	s.system.Root.Send(slow, &quote{})
	s.sim.Every(20*time.Second, func() { s.watched.Progress(slow) })
	s.staysUp(10 * time.Minute)

	broken := s.spawn("broken", actor.PropsFromFunc(crashesAtStart))
	s.sim.Advance(2 * time.Minute)
	require.Equal(t, messages.Degraded, s.report().Status)
	s.watched.Dismiss(broken)
	s.sim.Advance(time.Second)
	assert.Equal(t, messages.Up, s.report().Status)
}

// newRealStage runs on real goroutines. Call begin once the system is set up.
func newRealStage(t *testing.T, stallTimeout time.Duration) *stage {
	node := realNode(t, changed(func(o *actors.Options) { o.StallTimeout = stallTimeout }))
	return &stage{t: t, NodeHealth: node, system: seam.NewSystem()}
}

func TestActorsThatAreNotWatchedAreShown(t *testing.T) {
	s := newRealStage(t, time.Second)
	earlier := s.spawn("earlier", clerkProps(func(ctx actor.Context) { must(ctx.SpawnNamed(pricerProps(reply), "child")) }))
	s.begin()
	eventually(t, func() bool { return s.details(whole).Unwatched != nil }, "the actor from before the watch")
	assert.Equal(t, &messages.UnwatchedActors{Count: 1, Earlier: 1, PID: "earlier"}, s.details(whole).Unwatched)
	assert.Equal(t, messages.Up, s.at(whole).Status)

	s.system.Root.Send(earlier, &order{})
	must(actor.NewRootContext(s.system, nil).SpawnNamed(pricerProps(reply), "other-root"))
	s.system.Root.WithSpawnMiddleware()
	s.spawn("unhooked", pricerProps(reply))
	eventually(t, func() bool { return s.details(whole).Unwatched.Count == 4 }, "the later actors")
	assert.Equal(t, "DEGRADED unwatched", findingOf(s.at(whole).Verdict))
	assert.Contains(t, s.at(whole).Message, `The actor "earlier/child" is not watched.`)
}

// tally counts the calls of the host's own hooks.
type tally struct {
	mu    sync.Mutex
	calls map[string]int
}

func (c *tally) add(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls[name]++
}

func (c *tally) spawns(name string) actor.SpawnMiddleware {
	return func(next actor.SpawnFunc) actor.SpawnFunc {
		return func(system *actor.ActorSystem, id string, props *actor.Props, parent actor.SpawnerContext) (*actor.PID, error) {
			c.add(name + " " + id)
			return next(system, id, props.Clone(actor.WithMailbox(actor.Bounded(8, c))), parent)
		}
	}
}

func (c *tally) MailboxStarted()   { c.add("mailbox") }
func (*tally) MessagePosted(any)   {}
func (*tally) MessageReceived(any) {}
func (*tally) MailboxEmpty()       {}
func (*tally) Throughput() int     { return 100 }

func (c *tally) Schedule(work func()) {
	c.add("dispatcher")
	work()
}

func (c *tally) supervisor(name string) actor.SupervisorStrategy {
	return actor.NewOneForOneStrategy(3, time.Hour, func(any) actor.Directive {
		c.add(name)
		return actor.ResumeDirective
	})
}

// The oracle is the same host in a system that is not watched.
func TestTheHostsActorsBehaveAsBefore(t *testing.T) {
	play := func(s *stage, rootMiddleware bool, watch func()) map[string]int {
		c := &tally{calls: map[string]int{}}
		if rootMiddleware {
			s.system.Root.WithSpawnMiddleware(c.spawns("root"))
		}
		watch()
		parent := clerkProps(func(ctx actor.Context) {
			crashesOnDemand(ctx)
			ctx.Send(must(ctx.SpawnNamed(pricerProps(crashesOnDemand, actor.WithDispatcher(c)), "child")), crash{})
		},
			actor.WithDispatcher(c), actor.WithMailbox(actor.Unbounded(c)), actor.WithSpawnMiddleware(c.spawns("parent")),
			actor.WithGuardian(c.supervisor("guardian")), actor.WithSupervisor(c.supervisor("supervisor")),
			actor.WithReceiverMiddleware(func(next actor.ReceiverFunc) actor.ReceiverFunc {
				return func(ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
					c.add(fmt.Sprintf("receiver %T", envelope.Message))
					next(ctx, envelope)
				}
			}))
		for _, name := range []string{"first", "second"} { // the Props must not gather hooks
			pid := s.spawn(name, parent)
			require.NoError(t, s.system.Root.RequestFuture(pid, &order{}, time.Minute).Wait())
			s.system.Root.Send(pid, crash{})
		}
		return c.calls
	}
	for _, rootMiddleware := range []bool{false, true} {
		bare, watched := play(&stage{system: seam.NewSystem()}, rootMiddleware, func() {}), newRealStage(t, time.Minute)
		assert.Equal(t, 2, bare["supervisor"])
		assert.Equal(t, bare, play(watched, rootMiddleware, func() { watched.begin() }))
		assert.Equal(t, 2, watched.details(clerks).Count)
		assert.Equal(t, map[bool]int{false: 2, true: 0}[rootMiddleware], bare["guardian"], "Proto.Actor loses it behind root middleware")
	}
}

func TestAWatchedSystemKeepsNoMessageAndNoStoppedActor(t *testing.T) {
	s := newRealStage(t, time.Second)
	s.begin()
	var state weak.Pointer[pricer]
	var answer atomic.Pointer[weak.Pointer[stock]]
	pid := s.spawn("pricer", actor.PropsFromProducer(func() actor.Actor {
		made := &pricer{behaviour{func(ctx actor.Context) {
			message := &stock{content}
			answer.Store(new(weak.Make(message)))
			ctx.Respond(message)
		}}}
		state = weak.Make(made)
		return made
	}))
	asked := &quote{content}
	question := weak.Make(asked)
	require.NoError(t, s.system.Root.RequestFuture(pid, asked, time.Minute).Wait())
	require.NoError(t, s.system.Root.StopFuture(pid).Wait())
	eventually(t, func() bool {
		runtime.GC()
		return question.Value() == nil && answer.Load().Value() == nil && state.Value() == nil
	}, "all is collected")
	assert.Equal(t, &messages.ActorsDetails{Critical: true, Requests: &messages.ActorRequests{Answered: 1}}, s.details(pricers))
}

func TestEveryRequestIsCountedUnderLoad(t *testing.T) {
	s := newRealStage(t, time.Second)
	s.begin(actors.NotCritical())
	pid := s.spawn("pricer", pricerProps(reply))
	var askers sync.WaitGroup
	for range 8 {
		askers.Go(func() {
			for range 500 {
				assert.NoError(t, s.system.Root.RequestFuture(pid, &quote{}, time.Minute).Wait())
			}
		})
	}
	askers.Wait()
	eventually(t, func() bool {
		requests := s.details(pricers).Requests
		return requests != nil && *requests == messages.ActorRequests{Answered: 4000}
	}, "all are counted, once")
}
