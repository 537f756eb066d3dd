package actors_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/router"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
)

func TestAnActorThatNeverRepliesIsNamed(t *testing.T) {
	s := newSimStage(t)
	answer := ignore
	s.askEvery(time.Second, s.spawn("pricer", pricerProps(func(ctx actor.Context) { answer(ctx) })), &quote{content})
	s.sim.Advance(10 * time.Second)

	assert.Equal(t, messages.Verdict{
		Status: messages.Degraded, Reason: messages.ReasonUnanswered,
		Message: `The actor "pricer" has left 100% of the recent actors_test.quote requests unanswered.`,
	}, s.at(pricers).Verdict)
	assert.Equal(t, &messages.Unanswered{PID: "pricer", Message: "actors_test.quote", FailureShare: 1}, s.details(pricers).Unanswered)
	assert.Contains(t, s.report().Diagnosis.Summary, `The actor "pricer" has left`)
	assert.NotContains(t, string(must(json.Marshal(s.report()))), content)
	assert.False(t, s.restartsWithin(time.Hour))

	answer = reply
	s.sim.Advance(time.Minute)
	assert.Equal(t, messages.Up, s.report().Status)
}

func TestUnansweredRequestsAreFoundAmongHealthyOnes(t *testing.T) {
	for name, test := range map[string]struct {
		play func(*simStage)
		pid  string
	}{
		"one actor of many": {pid: "pricer-3", play: func(s *simStage) {
			for i := range 10 {
				s.askEvery(time.Second, s.spawn(fmt.Sprint("pricer-", i), pricerProps(func(ctx actor.Context) {
					if i != 3 {
						reply(ctx)
					}
				})), &quote{})
			}
		}},
		"one type of request": {pid: "pricer", play: func(s *simStage) {
			pid := s.spawn("pricer", pricerProps(func(ctx actor.Context) {
				if _, isStock := ctx.Message().(*stock); isStock {
					reply(ctx)
				}
			}))
			s.askEvery(10*time.Millisecond, pid, &stock{})
			s.askEvery(2*time.Second, pid, &quote{})
		}},
		"actors that live for one request": {pid: "manager/", play: func(s *simStage) {
			s.askEvery(time.Second, s.spawn("manager", clerkProps(func(ctx actor.Context) {
				ctx.Forward(ctx.Spawn(pricerProps(func(ctx actor.Context) { ctx.Stop(ctx.Self()) })))
			})), &quote{})
		}},
		"a routee": {pid: "pool/router/", play: func(s *simStage) {
			made := 0
			s.askEvery(time.Second, s.spawn("pool", router.NewRoundRobinPool(3, actor.WithProducer(func() actor.Actor {
				made++
				if made == 2 {
					return &pricer{behaviour{ignore}}
				}
				return &pricer{behaviour{reply}}
			}))), &quote{})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSimStage(t)
			test.play(s)
			s.sim.Advance(30 * time.Second)
			assert.Equal(t, []string{pricers}, s.report().Causes, "whoever only forwards a request is not to blame")
			unanswered := s.details(pricers).Unanswered
			require.NotNil(t, unanswered)
			assert.Contains(t, unanswered.PID, test.pid)
			assert.Equal(t, "actors_test.quote", unanswered.Message)
		})
	}
}

func TestRequestsForAnActorThatHasStopped(t *testing.T) {
	s := newSimStage(t)
	pid := s.spawn("pricer", pricerProps(reply))
	s.askEvery(100*time.Millisecond, pid, &quote{content})
	s.staysUp(time.Minute)
	s.system.Root.Stop(pid)
	s.sim.Advance(5 * time.Second)

	assert.Equal(t, "DEGRADED dead_letters", findingOf(s.at(whole).Verdict))
	assert.Contains(t, s.at(whole).Message, `The actor "pricer" is not running, and actors_test.quote messages go on arriving`)
	assert.NotContains(t, string(must(json.Marshal(s.report()))), content)
	assert.False(t, s.restartsWithin(time.Hour), "the host has stopped it on purpose")

	s.spawn("pricer", pricerProps(reply))
	s.sim.Advance(2 * time.Second)
	assert.Equal(t, messages.Up, s.report().Status)
}

func crashesOnDemand(ctx actor.Context) {
	if _, isCrash := ctx.Message().(crash); isCrash {
		panic("a bug")
	}
	reply(ctx)
}

func supervising(directive actor.Directive) actor.SupervisorStrategy {
	return actor.NewOneForOneStrategy(3, time.Hour, func(any) actor.Directive { return directive })
}

func TestAnActorThatIsGivenUpAndStillAskedGetsATrial(t *testing.T) {
	for name, props := range map[string]*actor.Props{
		"after a loop":    pricerProps(crashesOnDemand),
		"after one panic": pricerProps(crashesOnDemand, actor.WithGuardian(supervising(actor.StopDirective))),
		"for its child": pricerProps(func(ctx actor.Context) { ctx.Forward(ctx.Spawn(clerkProps(crashesOnDemand))) },
			actor.WithSupervisor(supervising(actor.EscalateDirective)), actor.WithGuardian(supervising(actor.StopDirective))),
	} {
		t.Run(name, func(t *testing.T) {
			s := newSimStage(t)
			pid := s.spawn("pricer", props)
			s.askEvery(5*time.Second, pid, &quote{})
			s.staysUp(time.Minute)
			for range 11 {
				s.system.Root.Send(pid, crash{})
			}
			require.False(t, s.restartsWithin(14*time.Minute))
			assert.Equal(t, "DEGRADED crash_loop", findingOf(s.at(pricers).Verdict))
			assert.Contains(t, s.at(pricers).Message, "Messages still arrive for it.")
			require.True(t, s.restartsWithin(20*time.Minute))
			assert.True(t, s.clock().Trial)
			assert.Equal(t, "it was stopped by its supervisor, and messages still arrive for it", s.clock().Fact)
		})
	}
}

func TestAnActorThatIsGivenUpRestartsNothingOtherwise(t *testing.T) {
	t.Run("it crashes at its start", func(t *testing.T) {
		s := newSimStage(t, actors.Kind("broken", actor.ReceiveFunc(crashesAtStart)))
		s.askEvery(5*time.Second, s.spawn("pricer", actor.PropsFromFunc(crashesAtStart)), &quote{})
		assert.False(t, s.restartsWithin(time.Hour))
		assert.Equal(t, "DEGRADED crash_loop", findingOf(s.at("actors/broken").Verdict))
		assert.Equal(t, "actors/broken", s.report().Causes[0])
	})
	t.Run("nobody asks it any more", func(t *testing.T) {
		s := newSimStage(t)
		pid := s.system.Root.Spawn(pricerProps(crashesOnDemand))
		stop := s.askEvery(5*time.Second, pid, &quote{})
		s.sim.Advance(time.Minute)
		for range 11 {
			s.system.Root.Send(pid, crash{})
		}
		s.sim.Advance(5 * time.Minute)
		stop()
		assert.False(t, s.restartsWithin(time.Hour))
		assert.Equal(t, "DEGRADED crash_loop", findingOf(s.at(pricers).Verdict))

		s.system.Root.Spawn(pricerProps(crashesOnDemand))
		s.sim.Advance(5 * time.Second)
		assert.Equal(t, messages.Up, s.report().Status, "it has a successor")
	})
}

func crashesAtStart(ctx actor.Context) {
	if _, started := ctx.Message().(*actor.Started); started {
		panic("bad state")
	}
}

// askEachOther spawns a clerk that asks a pricer for each order, and a pricer that asks the clerk back.
func (s *stage) askEachOther(timeout time.Duration) (orders *actor.PID) {
	ask := func(name string, question any) func(actor.Context) {
		return func(ctx actor.Context) {
			if _, isStock := ctx.Message().(*stock); isStock {
				reply(ctx)
			} else if _, err := ctx.RequestFuture(s.system.NewLocalPID(name), question, timeout).Result(); err == nil {
				reply(ctx)
			}
		}
	}
	s.spawn("pricer", pricerProps(ask("orders", &stock{content})))
	return s.spawn("orders", clerkProps(ask("pricer", &quote{content})))
}

const theCycle = `"orders" awaits "pricer" (actors_test.quote), and "pricer" awaits "orders" (actors_test.stock)`

func TestACycleOfRequestsThatTimeOutIsNamed(t *testing.T) {
	for _, timeout := range []time.Duration{10 * time.Millisecond, time.Second} {
		t.Run(timeout.String(), func(t *testing.T) {
			s := newSimStage(t)
			orders := s.askEachOther(timeout)
			s.sim.Advance(300 * time.Millisecond) // so that no tick falls into a short cycle
			stop := s.askEvery(2*time.Second, orders, &order{})
			assert.False(t, s.restartsWithin(time.Hour))
			for _, path := range []string{clerks, pricers} {
				assert.Equal(t, messages.Verdict{
					Status: messages.Degraded, Reason: messages.ReasonRequestCycle, Message: "Requests time out in a cycle: " + theCycle + ".",
				}, s.at(path).Verdict)
			}
			assert.Contains(t, s.report().Diagnosis.Summary, theCycle)
			stop()
			s.sim.Advance(70 * time.Second)
			assert.Equal(t, messages.Up, s.report().Status)
		})
	}
}

func TestACycleThroughAForwarderIsNamed(t *testing.T) {
	s := newSimStage(t)
	back := s.spawn("pricer", pricerProps(func(ctx actor.Context) {
		_ = ctx.RequestFuture(s.system.NewLocalPID("orders"), &stock{}, 3*time.Second).Wait()
	}))
	manager := s.spawn("manager", actor.PropsFromFunc(func(ctx actor.Context) {
		if ctx.Sender() != nil {
			ctx.Forward(back)
		}
	}))
	s.system.Root.Send(s.spawn("orders", clerkProps(func(ctx actor.Context) {
		if _, isOrder := ctx.Message().(*order); isOrder {
			_ = ctx.RequestFuture(manager, &quote{}, 3*time.Second).Wait()
		}
	})), &order{})
	s.sim.Advance(10 * time.Second)
	assert.Equal(t, theCycle, s.details(clerks).Cycle)
}

func TestActorsThatAwaitEachOtherRestartTheNodeOnTime(t *testing.T) {
	s := newSimStage(t)
	s.system.Root.Send(s.askEachOther(time.Hour), &order{})
	require.False(t, s.restartsWithin(179*time.Second))
	require.True(t, s.restartsWithin(6*time.Second))
	assert.Contains(t, []string{
		`"orders" awaits "pricer" (actors_test.quote), which awaits "orders" (actors_test.stock), in a cycle`,
		`"pricer" awaits "orders" (actors_test.stock), which awaits "pricer" (actors_test.quote), in a cycle`,
	}, s.clock().Fact)
}

func TestNotCriticalKeepsADeadlockFromRestartingTheNode(t *testing.T) {
	s := newSimStage(t, actors.NotCritical())
	s.system.Root.Send(s.askEachOther(-1), &order{})
	assert.False(t, s.restartsWithin(time.Hour))
	assert.Equal(t, "DEGRADED stuck", findingOf(s.at(clerks).Verdict))
}

func TestAMailboxThatOnlyGrows(t *testing.T) {
	s := newSimStage(t)
	pid := s.spawn("pricer", pricerProps(s.taking(100*time.Millisecond)))
	stop := s.sim.Every(50*time.Millisecond, func() { s.system.Root.Send(pid, &quote{}) })
	s.sim.Advance(80 * time.Second)

	assert.Equal(t, "DEGRADED overloaded", findingOf(s.at(pricers).Verdict))
	backlog := s.details(pricers).Backlog
	assert.Equal(t, messages.TrendFallingBehind, backlog.Trend)
	assert.InDelta(t, 760, backlog.Length, 10)
	assert.InDelta(t, 76, float64(backlog.Wait), 1)
	assert.Regexp(t, `^The actor "pricer" is working, but its mailbox has 7\d\d messages and is growing. A message waits about 1m1\ds.$`, s.at(pricers).Message)
	assert.False(t, s.restartsWithin(20*time.Minute))

	stop()
	s.sim.Advance(time.Minute)
	assert.Equal(t, messages.TrendCatchingUp, s.details(pricers).Backlog.Trend)
	s.sim.Advance(25 * time.Minute)
	assert.Equal(t, messages.Up, s.report().Status)
}

func TestAnActorThatAwaitsABusyOneIsMoving(t *testing.T) {
	s := newSimStage(t)
	busy := s.spawn("pricer", pricerProps(s.taking(time.Second)))
	for range 420 {
		s.system.Root.Send(busy, &quote{})
	}
	orders := s.spawn("orders", clerkProps(func(ctx actor.Context) { ctx.Respond(ctx.RequestFuture(busy, &quote{}, time.Hour).Wait()) }))
	served := s.sim.RequestFuture(s.system, orders, &order{}, time.Hour)
	require.False(t, s.restartsWithin(125*time.Second))
	assert.Regexp(t, `^The actor "orders" awaits "pricer", which is working and 30\d messages behind.$`, s.at(clerks).Message)
	assert.False(t, s.restartsWithin(10*time.Minute))
	assert.NoError(t, served.Wait())
	assert.Equal(t, messages.Up, s.report().Status)
}

func TestAnActorThatAwaitsALostReplyGetsATrial(t *testing.T) {
	s := newSimStage(t)
	mute := s.spawn("pricer", pricerProps(ignore))
	s.sim.Every(time.Second, func() { s.system.Root.Send(mute, &stock{}) }) // its other work must not hide the loss
	s.system.Root.Send(s.spawn("orders", clerkProps(func(ctx actor.Context) { _ = ctx.RequestFuture(mute, &quote{}, -1).Wait() })), &order{})
	require.False(t, s.restartsWithin(15*time.Minute))
	assert.Equal(t, `"orders" awaits "pricer" (actors_test.quote), which has taken the request, and has not replied`, s.clock().Fact)
	assert.True(t, s.restartsWithin(16*time.Minute))
}

func TestAnActorThatHasBeenIdleIsStillWatched(t *testing.T) {
	s := newSimStage(t)
	pid := s.spawn("pricer", pricerProps(func(actor.Context) { _ = s.sim.Await(context.Background(), nil) }))
	wedged := s.sim.NewPool()
	queued := s.spawn("orders", clerkProps(ignore, actor.WithDispatcher(wedged)))
	s.staysUp(time.Minute)
	assert.Equal(t, 1, s.details(pricers).Count)

	wedged.Wedge()
	s.system.Root.Send(pid, &quote{})
	s.system.Root.Send(queued, &order{})
	assert.True(t, s.restartsWithin(185*time.Second))
	assert.Equal(t, messages.ReasonStuck, s.at(pricers).Reason)
	assert.Equal(t, messages.ReasonStuck, s.at(clerks).Reason)
}

func TestHealthyPatternsStayUp(t *testing.T) {
	for name, play := range map[string]func(*simStage){
		"short-lived children": func(s *simStage) {
			s.askEvery(100*time.Millisecond, s.spawn("manager", clerkProps(func(ctx actor.Context) {
				child := ctx.Spawn(pricerProps(func(ctx actor.Context) {
					reply(ctx)
					ctx.Stop(ctx.Self())
				}))
				ctx.Forward(child)
				s.sim.Go(func() {
					_ = s.sim.Sleep(context.Background(), time.Second)
					s.system.Root.Send(child, &stock{}) // a stray dead letter for each
				})
			})), &order{})
		},
		"a burst of dead letters": func(s *simStage) {
			for range 1000 {
				s.sim.RequestFuture(s.system, s.system.NewLocalPID("gone"), &order{}, time.Second)
			}
		},
		"replies to nobody": func(s *simStage) {
			pid := s.spawn("pricer", pricerProps(reply))
			s.sim.Every(time.Second, func() { s.system.Root.Send(pid, &quote{}) })
		},
		"replies that come late, from elsewhere": func(s *simStage) {
			s.askEvery(time.Second, s.spawn("pricer", pricerProps(func(ctx actor.Context) {
				asker := ctx.Sender()
				s.sim.Go(func() {
					_ = s.sim.Sleep(context.Background(), 4*time.Second)
					s.system.Root.Send(asker, "done")
				})
			})), &quote{})
		},
		"a hiccup in which some requests time out": func(s *simStage) {
			asked := 0
			s.askEvery(100*time.Millisecond, s.spawn("pricer", pricerProps(func(ctx actor.Context) {
				asked++
				if asked == 1000 {
					_ = s.sim.Sleep(context.Background(), 8*time.Second)
				}
				reply(ctx)
			})), &quote{})
		},
		"reentrancy": func(s *simStage) {
			back := s.spawn("pricer", pricerProps(func(ctx actor.Context) {
				_ = s.sim.Sleep(context.Background(), 1500*time.Millisecond)
				ctx.Respond(ctx.RequestFuture(s.system.NewLocalPID("orders"), &stock{}, 3*time.Second).Wait())
			}))
			s.askEvery(2*time.Second, s.spawn("orders", clerkProps(func(ctx actor.Context) {
				if _, isStock := ctx.Message().(*stock); isStock {
					reply(ctx)
					return
				}
				ctx.ReenterAfter(ctx.RequestFuture(back, &quote{}, 3*time.Second), func(any, error) { reply(ctx) })
			})), &order{})
		},
		"passivation": func(s *simStage) {
			props := pricerProps(func(ctx actor.Context) {
				reply(ctx)
				ctx.Stop(ctx.Self())
			})
			s.sim.Every(2*time.Second, func() {
				for s.sim.RequestFuture(s.system, s.system.NewLocalPID("account"), &quote{}, time.Second).Wait() != nil {
					s.spawn("account", props)
				}
			})
		},
		"a burst that drains for five minutes": func(s *simStage) {
			pid := s.spawn("pricer", pricerProps(s.taking(100*time.Millisecond)))
			s.sim.Every(time.Second, func() {
				for i := 0; i < 150 && s.sim.Elapsed() <= 20*time.Second; i++ {
					s.system.Root.Send(pid, &quote{})
				}
			})
		},
		"a short queue that stands": func(s *simStage) {
			pid := s.spawn("pricer", pricerProps(s.taking(100*time.Millisecond)))
			for range 30 {
				s.sim.Go(func() {
					for err := error(nil); err == nil; {
						err = s.sim.RequestFuture(s.system, pid, &quote{}, 5*time.Second).Wait()
					}
				})
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSimStage(t)
			play(s)
			s.staysUp(7 * time.Minute)
		})
	}
}
