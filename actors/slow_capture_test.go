package actors_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/evidence"
	"github.com/nodehealth/nodehealth/internal/seam"
	"github.com/nodehealth/nodehealth/internal/sim/engine"
)

// starved is a simulation in which a capture of stacks outlasts so many of Close's waits.
type starved struct {
	*engine.Engine
	seam.NoStacks
	waits int
	ended chan struct{}
}

func (s *starved) Look(works []evidence.Work, maxAge time.Duration) []evidence.Sighting {
	_ = s.Await(context.Background(), s.ended) // that context has no end
	return s.NoStacks.Look(works, maxAge)
}

func (s *starved) Caller() evidence.Caller { return s.NoStacks.Caller() }

func (s *starved) AwaitBriefly(done <-chan struct{}) bool {
	if s.waits--; s.waits == 0 {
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
	w.until(4 * time.Minute)
	require.False(t, w.Live(), "a capture that hangs holds no verdict back")
	require.NoError(t, w.Close())
	require.LessOrEqual(t, s.waits, 0)
}
