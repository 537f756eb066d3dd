package main

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/cmd/ledger/internal/bank"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/simulation"
)

// simulated is the ledger's own watchWork at the default options, over a model of NATS and of the
// work. So it is tried against hours of faults, where the end-to-end tests can afford seconds.
type simulated struct {
	*simulation.Simulation
	health           *actors.NodeHealth
	nats             *simulation.Store
	dispatcher, pool *simulation.Pool
	assignor         *simulation.Store // a reconcile waits for it, and the runtime does not know it
	stepsAside       int
}

func simulate(t *testing.T) *simulated {
	sim := simulation.New(1)
	t.Cleanup(func() { require.NoError(t, sim.Close()) })
	s := &simulated{Simulation: sim, nats: sim.NewStore(), assignor: sim.NewStore(), dispatcher: sim.NewPool(), pool: sim.NewPool()}
	var err error
	s.health, err = actors.New("node-1", actors.WithClock(sim.Clock()), actors.WithLogger(slog.New(slog.DiscardHandler)))
	require.NoError(t, err)
	events, err := s.health.AddStore("events", s.nats.Call)
	require.NoError(t, err)
	leases, err := s.health.AddLeaseStore("leases", s.nats.Call)
	require.NoError(t, err)
	balances, err := s.health.AddSecondaryStore("balances", s.nats.Call)
	require.NoError(t, err)
	report, err := watchWork(s.health, stores{events, leases, balances}, workings{
		system: seam.NewSystem(), dispatcher: s.dispatcher, submit: s.pool.Submit, stepAside: func() { s.stepsAside++ },
		readLag: func(ctx context.Context) (messages.SubscriptionReading, error) {
			return messages.SubscriptionReading{}, s.nats.Call(ctx)
		},
	})
	require.NoError(t, err)
	s.health.Start()
	s.health.SetState(messages.Running)

	loop := func(step func(context.Context)) {
		sim.Go(func() {
			for ctx := context.Background(); sim.Sleep(ctx, time.Second) == nil; {
				step(ctx)
			}
		})
	}
	loop(func(ctx context.Context) {
		defer report.group.BeginReconcile()()
		if s.nats.Call(ctx) == nil && s.assignor.Call(ctx) == nil {
			_ = report.group.SetOwned(actors.Share("node-1", nil, bank.Partitions))
			report.group.SetRunning(true)
		}
	})
	loop(func(ctx context.Context) {
		report.commands.Begin()
		defer report.commands.End()
		_ = s.nats.Call(ctx)
	})
	sim.Advance(time.Minute)
	require.True(t, s.health.Ready())
	return s
}

func (s *simulated) restartedWithin(limit time.Duration) bool {
	return s.AdvanceUntil(limit, func() bool { return !s.health.Live() })
}

func TestTheWiringRidesOutHoursWithoutNATS(t *testing.T) {
	s := simulate(t)
	for _, outage := range []func(){s.nats.Hang, s.nats.Fail} {
		outage()
		require.False(t, s.restartedWithin(6*time.Hour))
		require.False(t, s.health.Ready())
		s.nats.Heal()
		require.False(t, s.restartedWithin(time.Minute))
		require.True(t, s.health.Ready())
	}
}

func TestTheWiringRestartsAStalledLedgerOnTime(t *testing.T) {
	for kind, stall := range map[messages.StallKind]func(*simulated){
		messages.StallDispatcher: func(s *simulated) { s.dispatcher.Wedge() },
		messages.StallDrivers:    func(s *simulated) { s.pool.Wedge() },
		messages.StallReconcile:  func(s *simulated) { s.assignor.Hang() },
	} {
		t.Run(string(kind), func(t *testing.T) {
			s := simulate(t)
			stall(s)
			require.False(t, s.restartedWithin(s.health.Options().StallTimeout-time.Second))
			require.Equal(t, kind == messages.StallReconcile, s.stepsAside == 1, "only a hung reconcile makes it step aside")
			require.True(t, s.restartedWithin(7*time.Second))
			require.Contains(t, s.health.AppendLiveChecks(nil), messages.Check{Name: string(kind), Reason: messages.ReasonStalled})
		})
	}
}
