package actors_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/sim/engine"
	"github.com/nodehealth/nodehealth/internal/waitgraph"
)

// starved is a simulation in which a capture of stacks outlasts so many of Close's waits.
type starved struct {
	*engine.Engine
	waits int
	ended chan struct{}
}

func (s *starved) Watch(ctx context.Context, length time.Duration, more func() bool, show func(waitgraph.Film)) {
	_ = s.Await(context.Background(), s.ended) // that context has no end
	s.Engine.Watch(ctx, length, more, show)
}

func (s *starved) AwaitBriefly(done <-chan struct{}) bool {
	s.waits--
	if s.waits == 0 {
		close(s.ended)
	}
	return s.Engine.AwaitBriefly(done)
}

func TestCloseOutwaitsASlowCaptureOfStacks(t *testing.T) {
	e := newEngine(t, 1)
	s := &starved{Engine: e, waits: 5, ended: make(chan struct{})}
	w := worldOn(t, e, actors.WithClock(s))
	group := must(w.AddLeaseGroup("accounts", 1, w.fake(w.AddLeaseStore, "leases").Store))
	w.run()
	defer group.BeginReconcile()()
	w.until(14 * time.Minute)
	require.Equal(t, "DEGRADED unclear", w.finding("liveness"), "missing evidence restarts nothing on time")
	w.until(32 * time.Minute)
	require.False(t, w.Live(), "nor does it hold a trial back")
	require.NoError(t, w.Close())
	require.LessOrEqual(t, s.waits, 0)
}
