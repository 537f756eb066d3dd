package actors_test

import (
	"context"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation"
)

// The messages of the tests of a whole system. The text of each stands for content, which must never be shown.
type (
	order struct{}
	quote struct{ text string }
	stock struct{ text string }
	crash struct{}
)

const content = "the content of a message"

// The actors have types of their own, so that each is a kind. What they do is up to the test.
type (
	behaviour struct{ do func(actor.Context) }
	clerk     struct{ behaviour }
	pricer    struct{ behaviour }
)

// Receive passes over Proto.Actor's own messages.
func (b *behaviour) Receive(ctx actor.Context) {
	switch ctx.Message().(type) {
	case actor.SystemMessage, actor.AutoReceiveMessage:
	default:
		b.do(ctx)
	}
}

const (
	clerks  = "actors/actors_test.clerk"
	pricers = "actors/actors_test.pricer"
	whole   = "actors/system"
)

func clerkProps(do func(actor.Context), options ...actor.PropsOption) *actor.Props {
	return actor.PropsFromProducer(func() actor.Actor { return &clerk{behaviour{do}} }, options...)
}

func pricerProps(do func(actor.Context), options ...actor.PropsOption) *actor.Props {
	return actor.PropsFromProducer(func() actor.Actor { return &pricer{behaviour{do}} }, options...)
}

func reply(ctx actor.Context) { ctx.Respond("done") }
func ignore(actor.Context)    {}

// stage is a node whose actor system is watched.
type stage struct {
	*actors.NodeHealth
	t       *testing.T
	system  *actor.ActorSystem
	watched *actors.System
}

func (s *stage) begin(options ...actors.ComponentOption) {
	s.watched = must(s.WatchSystem(s.system, options...))
	s.Start()
	s.SetState(messages.Running)
}

func (s *stage) spawn(name string, props *actor.Props) *actor.PID {
	return must(s.system.Root.SpawnNamed(props, name))
}

func (s *stage) report() *messages.Report { return must(s.Health(context.Background())) }

func (s *stage) at(path string) *messages.Component {
	s.t.Helper()
	found := s.report().Find(path)
	require.NotNil(s.t, found, path)
	return found
}

func (s *stage) details(path string) *messages.ActorsDetails {
	s.t.Helper()
	return s.at(path).Details.(*messages.ActorsDetails)
}

// clock is that of the stall of actors.
func (s *stage) clock() messages.StallClock {
	for _, clock := range s.at(messages.PathLiveness).Details.(*messages.LivenessDetails).Clocks {
		if clock.Kind == messages.StallActor {
			return clock
		}
	}
	return messages.StallClock{}
}

// simStage is a stage on simulated time, with the default options.
type simStage struct {
	stage
	sim *simulation.Simulation
}

func newSimStage(t *testing.T, options ...actors.ComponentOption) *simStage {
	sim := simulation.New(1)
	s := &simStage{stage{t: t, system: sim.NewActorSystem(), NodeHealth: must(actors.New("node-1", actors.WithClock(sim.Clock()), quiet))}, sim}
	t.Cleanup(func() {
		_ = s.Close()
		assert.NoError(t, sim.Close())
	})
	s.begin(options...)
	return s
}

// askEvery keeps asking an actor, with a timeout of five seconds.
func (s *simStage) askEvery(period time.Duration, pid *actor.PID, message any) (stop func()) {
	return s.sim.Every(period, func() { s.sim.RequestFuture(s.system, pid, message, 5*time.Second) })
}

// taking returns a behaviour that replies after some time.
func (s *simStage) taking(length time.Duration) func(actor.Context) {
	return func(ctx actor.Context) {
		_ = s.sim.Sleep(context.Background(), length)
		if ctx.Sender() != nil {
			reply(ctx)
		}
	}
}

// staysUp runs the simulation, and fails the test if any component has ever left UP.
func (s *simStage) staysUp(length time.Duration) {
	s.t.Helper()
	s.sim.Advance(length)
	for _, change := range s.History() {
		if change.Path != messages.PathNode && change.Path != "" {
			assert.Equal(s.t, messages.Up, change.Status, "%s: %s", change.Path, change.Message)
		}
	}
	assert.Equal(s.t, messages.Up, s.report().Status)
}

func (s *simStage) restartsWithin(limit time.Duration) bool {
	return s.sim.AdvanceUntil(limit, func() bool { return !s.Live() })
}
