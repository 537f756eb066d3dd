package httpwatch_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/backends/httpwatch"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/messages"
)

// timed returns the rig's mux, watched, with an http.TimeoutHandler on one side.
func (r *rig) timed(side string, timeout time.Duration) http.Handler {
	next := http.Handler(r.mux)
	if side == "inside" {
		next = http.TimeoutHandler(next, timeout, "")
	}
	watched, err := httpwatch.Handler(r.NodeHealth, "api", next, httpwatch.RoutesOf(r.mux))
	require.NoError(r.t, err)
	if side == "outside" {
		return http.TimeoutHandler(watched, timeout, "")
	}
	return watched
}

// Any other goroutine of this package that is busy might hold the lock. So the test runs alone, and starts no client.
func TestADeadlockBehindATimeoutHandler(t *testing.T) {
	testkit.Aside(t, func(t *testing.T) {
		var lock sync.Mutex
		lock.Lock()
		release := sync.OnceFunc(lock.Unlock)
		defer release()
		rigs, began := map[string]*rig{}, time.Now()
		for _, side := range []string{"outside", "inside"} {
			for _, timeout := range []time.Duration{200 * time.Millisecond, time.Hour} {
				r := newRig(t)
				r.mux.HandleFunc("/orders", func(http.ResponseWriter, *http.Request) { lock.Lock(); defer lock.Unlock() })
				handler := r.timed(side, timeout)
				r.work.Go(func() { send(handler, "/orders") })
				rigs[fmt.Sprint("a timeout of ", timeout, " ", side)] = r
			}
		}
		awaitLive := func(name string, want bool) {
			for ; rigs[name].Live() != want; time.Sleep(10 * time.Millisecond) {
				require.Less(t, time.Since(began), time.Minute, "with %s: %s", name, rigs[name].report().Find("liveness").Message)
			}
		}
		for name, r := range rigs {
			awaitLive(name, false)
			assert.Greater(t, time.Since(began), stallTimeout, name)
			clocks := r.report().Find("liveness").Details.(*messages.LivenessDetails).Clocks
			i := slices.IndexFunc(clocks, func(c messages.StallClock) bool { return c.Source == "/orders of api" })
			require.GreaterOrEqual(t, i, 0, name)
			assert.Regexp(t, `^it waits on a mutex at timeout_test.go:\d+`, clocks[i].Fact, name)
		}
		release()
		for name := range rigs {
			awaitLive(name, true)
		}
	})
}

// A wait on a mutex would stop simulated time, so these wait on channels.
func TestWhatATimeoutHandlerLeavesBehind(t *testing.T) {
	for _, side := range []string{"outside", "inside"} {
		play := func(name string, play func(r *rig)) {
			t.Run(name+", with the timeout "+side, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { play(newRigAtDefaults(t)) }) })
		}
		play("a send with no reader stalls on time", func(r *rig) {
			results := make(chan int)
			r.mux.HandleFunc("/orders", func(http.ResponseWriter, *http.Request) { results <- 1 })
			handler := r.timed(side, 5*time.Second)
			time.Sleep(time.Minute)
			require.Equal(r.t, http.StatusServiceUnavailable, send(handler, "/orders"))
			time.Sleep(170 * time.Second)
			assert.True(r.t, r.Live())
			time.Sleep(16 * time.Second)
			assert.False(r.t, r.Live())
			<-results
			time.Sleep(time.Minute)
			assert.Equal(r.t, messages.Up, r.report().Status)
		})
		play("a handler that ends late is forgotten", func(r *rig) {
			r.mux.HandleFunc("/slow", func(http.ResponseWriter, *http.Request) { time.Sleep(40 * time.Second) })
			send(r.timed(side, 5*time.Second), "/slow")
			r.staysLiveFor(10 * time.Minute)
			assert.Equal(r.t, messages.Up, r.report().Status)
			assert.Zero(r.t, r.routes().InFlight)
		})
		play("one that ends late passes its clock on to no other", func(r *rig) {
			r.mux.HandleFunc("/slow", func(http.ResponseWriter, *http.Request) { time.Sleep(20 * time.Second) })
			handler := r.timed(side, 700*time.Millisecond)
			for began := time.Now(); time.Since(began) < 5*time.Minute; {
				send(handler, "/slow")
				require.Equal(r.t, messages.Up, r.report().Find("liveness").Status)
			}
			time.Sleep(time.Minute)
		})
		play("a long poll is not taken for the handler of an earlier request", func(r *rig) {
			news := make(chan int)
			r.mux.HandleFunc("/busy", status(http.StatusServiceUnavailable))
			r.mux.HandleFunc("/poll", func(http.ResponseWriter, *http.Request) { <-news })
			handler := r.timed(side, 2*time.Hour)
			r.work.Go(func() { send(handler, "/busy"); send(handler, "/poll") })
			r.staysLiveFor(10 * time.Minute)
			assert.Equal(r.t, messages.Up, r.report().Status)
			close(news)
		})
		play("nor is the handler of a server that is not watched", func(r *rig) {
			results := make(chan int)
			unwatched := http.TimeoutHandler(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { results <- 1 }), time.Second, "")
			r.work.Go(func() { send(unwatched, "/") })
			r.mux.HandleFunc("/slow", func(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() })
			send(r.timed(side, time.Second), "/slow")
			r.staysLiveFor(10 * time.Minute)
			<-results
		})
	}
}

func (r *rig) staysLiveFor(stretch time.Duration) {
	for began := time.Now(); time.Since(began) < stretch; time.Sleep(10 * time.Second) {
		require.True(r.t, r.Live())
	}
}
