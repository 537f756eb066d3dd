package evidence

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime/pprof"
	"runtime/trace"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/waitgraph"
)

func film(t *testing.T, during func()) (film waitgraph.Film) {
	for film.Err = errCanariesLate; errors.Is(film.Err, errCanariesLate); {
		camera.Watch(t.Context(), 30*time.Millisecond, func() bool {
			during()
			return false
		}, func(shown waitgraph.Film) { film = shown })
	}
	return film
}

func find(t require.TestingT, film waitgraph.Film, work []waitgraph.Work) waitgraph.Goroutine {
	i := slices.IndexFunc(film.Goroutines, func(g waitgraph.Goroutine) bool { return g.ID == work[0].Goroutine })
	require.GreaterOrEqual(t, i, 0)
	return film.Goroutines[i]
}

func TestAFilmTellsAGoroutineThatWakesFromOneWithTheSameStack(t *testing.T) {
	j := newJam(t)
	fed, starved := make(chan bool), make(chan bool)
	defer close(fed)
	defer close(starved)
	var both [][]waitgraph.Work
	for _, items := range []chan bool{fed, starved} {
		both = append(both, j.start(func() {
			for range items {
				camera.Succeeded()
			}
		}))
	}
	busy, idle := both[0], both[1]
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		seen := film(t, func() {
			fed <- true
			fed <- true
		})
		require.NoError(c, seen.Err)
		moving, stuck := find(c, seen, busy), find(c, seen, idle)
		assert.True(c, moving.Woke && moving.Exchanged && moving.Succeeded)
		assert.False(c, moving.Timed, "only another goroutine woke it")
		assert.False(c, stuck.Woke || stuck.Exchanged || stuck.Succeeded)
		require.NotNil(c, stuck.Stack)
		assert.Equal(c, waitgraph.OnReceive, stuck.Stack.Wait)
		assert.Equal(c, 2, camera.Census().Counts[stuck.Stack.Place], "a census knows the place as a film does")
	}, time.Minute, time.Millisecond)
}

func TestAFilmShowsThatATimerWokeAGoroutine(t *testing.T) {
	paced := newJam(t).start(func() {
		for ticks := time.Tick(time.Millisecond); t.Context().Err() == nil; {
			<-ticks
		}
	})
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		seen := find(c, film(t, func() { time.Sleep(10 * time.Millisecond) }), paced)
		assert.True(c, seen.Woke && seen.Timed)
	}, time.Minute, time.Millisecond)
}

func TestAFilmIsNotReadOnceItsViewerHasLeft(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	camera.Watch(ctx, time.Millisecond, func() bool {
		leave()
		return false
	}, func(waitgraph.Film) { assert.Fail(t, "the film was shown") })

	var recorded bytes.Buffer
	require.NoError(t, trace.Start(&recorded))
	trace.Stop()
	assert.ErrorIs(t, camera.develop(recorded.Bytes(), ctx.Err).Err, context.Canceled)
	assert.NoError(t, camera.develop(recorded.Bytes(), t.Context().Err).Err)
}

func TestTheHostsOwnTracingGoesOn(t *testing.T) {
	var hosts bytes.Buffer
	assert.NoError(t, film(t, func() {
		assert.NoError(t, trace.Start(&hosts), "a trace can begin during a film")
		trace.Stop()
	}).Err)
	assert.NotZero(t, hosts.Len())

	recorder := trace.NewFlightRecorder(trace.FlightRecorderConfig{})
	require.NoError(t, recorder.Start())
	defer recorder.Stop()
	assert.NoError(t, film(t, func() {}).Err, "a film can be taken beside the host's flight recorder")

	require.NoError(t, trace.Start(io.Discard))
	defer trace.Stop()
	assert.ErrorIs(t, film(t, func() {}).Err, errTracingTaken)
	written, err := recorder.WriteTo(io.Discard)
	assert.NoError(t, err)
	assert.NotZero(t, written)
}

func TestStacksThatAreMisreadAreNoEvidence(t *testing.T) {
	known := slices.Clone(parkings)
	studio.checked, parkings[0].function = false, "sync.(*Mutex).RenamedInANewRelease"
	misread := film(t, func() {})
	parkings = known
	assert.ErrorIs(t, misread.Err, errMisread)
	assert.Empty(t, misread.Goroutines)
	assert.NoError(t, film(t, func() {}).Err)
}

func TestALabelIsAddedToThoseOfTheGoroutine(t *testing.T) {
	labels := func() string {
		var profile strings.Builder
		require.NoError(t, pprof.Lookup("goroutine").WriteTo(&profile, 1))
		return profile.String()
	}
	label := NewLabel("actor", "42")
	pprof.Do(t.Context(), pprof.Labels("tenant", "acme"), func(context.Context) {
		before := label.Add()
		assert.Contains(t, labels(), `{"actor":"42", "tenant":"acme"}`)
		before.Restore()
		assert.Contains(t, labels(), `{"tenant":"acme"}`)
		assert.Zero(t, testing.AllocsPerRun(10, func() { label.Add().Restore() }))
	})
}
