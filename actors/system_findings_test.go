package actors_test

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/messages"
)

// endFutures ends those that the test's actors still wait for.
func (s *stage) endFutures() {
	for _, bucket := range s.system.ProcessRegistry.LocalPIDs.LocalPIDs {
		for _, id := range bucket.Keys() {
			if strings.HasPrefix(id, "future") {
				s.system.Root.Stop(s.system.NewLocalPID(id))
			}
		}
	}
}

func (s *stage) awaitFinding(finding messages.Finding, fact string) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		clock := s.clock()
		assert.Equal(c, finding, clock.Finding)
		assert.Regexp(c, fact, clock.Fact)
	}, time.Minute, 10*time.Millisecond)
}

func TestARealCycleIsNamedWithEachMessageAndLine(t *testing.T) {
	t.Parallel()
	testkit.Alone(t, func(t *testing.T) {
		s := newRealStage(t, time.Second)
		s.begin()
		defer s.endFutures()
		s.system.Root.Send(s.askEachOther(time.Hour), &order{})
		eventually(t, func() bool { return !s.Live() }, "a restart")
		assert.False(t, s.clock().Trial)
		const line = `system_verdicts_test.go:\d+`
		s.awaitFinding(messages.FindingInside, `^"\w+" awaits "\w+" \(actors_test.\w+\) at `+line+`, which awaits "\w+" \(actors_test.\w+\) at `+line+`, in a cycle$`)
		require.Len(t, s.clock().Chain, 2)
		assert.True(t, s.clock().Chain[0].Cycle && s.clock().Chain[1].Cycle)
		assert.Contains(t, s.report().Diagnosis.Summary, "in a cycle")
	})
}

func TestAChildWithNoOptionsDeadlocks(t *testing.T) {
	t.Parallel()
	testkit.Alone(t, func(t *testing.T) {
		s := newRealStage(t, time.Second)
		s.begin()
		var held sync.Mutex
		held.Lock()
		defer held.Unlock()
		s.system.Root.Send(s.spawn("manager", clerkProps(func(ctx actor.Context) {
			ctx.Forward(must(ctx.SpawnNamed(pricerProps(func(actor.Context) { held.Lock() }), "child")))
		})), &order{})
		eventually(t, func() bool { return !s.Live() && len(s.report().Evidence) > 0 }, "a restart")
		assert.False(t, s.clock().Trial)
		assert.Regexp(t, `manager/child" .* at system_findings_test.go:\d+, waiting on a mutex`, s.report().Diagnosis.Summary)
	})
}

// hungConnection returns a connection from which nothing can be read until the test ends.
func hungConnection(t *testing.T) net.Conn {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	conn := must(net.Dial("tcp", listener.Addr().String()))
	t.Cleanup(func() {
		conn.Close()
		listener.Close()
	})
	return conn
}

func TestASenderToAFullMailboxSharesTheFindingOfItsOwner(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		flood := func(s *stage, owner func(actor.Context)) {
			s.begin(actors.Kind("prices", &pricer{}, actors.NotCritical())) // so that the clock is the sender's
			full := s.spawn("pricer", pricerProps(owner, actor.WithMailbox(actor.Bounded(4))))
			s.system.Root.Send(s.spawn("orders", clerkProps(func(ctx actor.Context) {
				for range 20 {
					ctx.Send(full, &quote{})
				}
			})), &order{})
		}
		const waits = `^"orders" waits for room in the full mailbox of "pricer" \(actors_test.quote\) at system_findings_test.go:\d+, which `

		testkit.EachAlone(t, map[string]func(*testing.T){"on the network": func(t *testing.T) {
			s, conn := newRealStage(t, time.Second), hungConnection(t)
			flood(s, func(actor.Context) { _, _ = io.Copy(io.Discard, conn) })
			s.awaitFinding(messages.FindingUnclear, waits+`waits on the network`)
		}, "deadlocked": func(t *testing.T) {
			// The sender spins, which can leave gaps in the trace. A wait on a channel would then be unclear, since it may
			// be a wait for a timer. A wait on a mutex cannot be.
			s, snag := newRealStage(t, time.Second), newSnag(t)
			flood(s, func(actor.Context) { snag.onLock() })
			eventually(t, func() bool { return !s.Live() }, "a restart")
			s.awaitFinding(messages.FindingInside, waits+`waits on a mutex`)
		}}, func(t *testing.T, test func(*testing.T)) { test(t) })
	})
}

// farAway stands for the actors of another node, which take messages and never reply.
type farAway struct{ actor.Process }

func (farAway) SendUserMessage(*actor.PID, any) {}

func reachFarAway(system *actor.ActorSystem) *actor.PID {
	system.ProcessRegistry.RegisterAddressResolver(func(*actor.PID) (actor.Process, bool) { return farAway{}, true })
	return actor.NewPID("node-2:7000", "pricer")
}

func TestAnActorThatAwaitsAnotherNodeWaitsOnTheNetwork(t *testing.T) {
	t.Parallel()
	testkit.Alone(t, func(t *testing.T) {
		s := newRealStage(t, time.Second)
		far := reachFarAway(s.system)
		s.begin()
		defer s.endFutures()
		s.system.Root.Send(s.spawn("orders", clerkProps(func(ctx actor.Context) { _ = ctx.RequestFuture(far, &quote{}, time.Hour).Wait() })), &order{})
		s.awaitFinding(messages.FindingUnclear, `^"orders" awaits "pricer" \(actors_test.quote\) at system_findings_test.go:\d+, which is across the network, on node-2:7000$`)
	})
}

func TestRequestsBetweenNodesAreFollowed(t *testing.T) {
	s := newSimStage(t)
	far, asked := reachFarAway(s.system), 0
	answer := reply
	local := s.spawn("orders", clerkProps(func(ctx actor.Context) { answer(ctx) }))
	s.sim.Every(time.Second, func() {
		asked++
		s.system.Root.RequestWithCustomSender(local, &order{}, actor.NewPID(far.Address, "future$"+time.Duration(asked).String()))
	})
	s.staysUp(5 * time.Minute)

	answer = ignore
	s.askEvery(time.Second, far, &quote{})
	s.sim.Advance(2 * time.Minute)
	assert.Equal(t, `The actor "orders" has left 100% of the recent actors_test.order requests unanswered.`, s.at(clerks).Message)
	assert.Equal(t, `The actor "pricer" on node-2:7000 has left 100% of the recent actors_test.quote requests unanswered.`, s.at(whole).Message)
}
