package actors_test

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/messages"
)

func TestAPauseDegradesTheProcessAndNothingElse(t *testing.T) {
	w := newWorld(t)
	process := must(w.AddProcess(actors.Override(func(o *actors.Options) { o.FailureWindow = 20 * time.Second })))
	w.run()
	w.until(5 * time.Second)
	assert.Equal(t, "UP", w.finding("process"))

	w.engine.Jump(30 * time.Second)
	w.until(54 * time.Second)
	assert.Equal(t, "DEGRADED paused", w.finding("process"))
	assert.Equal(t, messages.Seconds(30), detailsAt[*messages.ProcessDetails](w, "process").LastPauseLength)
	assert.True(t, w.Ready() && w.Live())
	w.until(55 * time.Second)
	assert.Equal(t, "UP", w.finding("process"))

	_, err := w.AddProcess()
	require.ErrorContains(t, err, "the name is taken")
	process.Remove()
	assert.Nil(t, w.report().Find("process"))
}

// watchProcess returns a function that reads the details of this very process.
func watchProcess(t *testing.T) func() *messages.ProcessDetails {
	h := realNode(t, changed(func(o *actors.Options) { o.StallTimeout = time.Second }))
	h.Start()
	must(h.AddProcess())
	return func() *messages.ProcessDetails {
		details, _ := must(h.Health(t.Context())).Find("process").Details.(*messages.ProcessDetails)
		if details == nil { // starved too much to answer
			return &messages.ProcessDetails{}
		}
		return details
	}
}

func TestASimulatedProcessReadsNothingReal(t *testing.T) {
	w := newWorld(t)
	must(w.AddProcess())
	w.run()
	w.until(time.Minute)
	assert.Equal(t, messages.ProcessDetails{}, *detailsAt[*messages.ProcessDetails](w, "process"))
}

func TestGoroutinesThatOnlyGrowAreNamedByTheirLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := realNode(t)
		h.Start()
		must(h.AddProcess())
		process := func() *messages.Component { return must(h.Health(t.Context())).Find("process") }
		for range 1000 { // a larger pile, which does not grow
			go func() { <-t.Context().Done() }()
		}
		_, _, line, _ := runtime.Caller(0)
		leak := func() { <-t.Context().Done() }
		for range 7 * 120 {
			go leak()
			time.Sleep(time.Second / 2)
		}
		assert.Equal(t, "DEGRADED goroutines_growing", findingOf(process().Verdict))
		assert.Contains(t, process().Message, fmt.Sprint("process_test.go:", line+1))
		time.Sleep(3 * time.Minute)
		assert.Equal(t, messages.Up, process().Status, "on a plateau")
	})
}

func TestRealStarvationIsSeen(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	details := watchProcess(t)
	eventually(t, func() bool {
		if !details().LastStarved.IsZero() {
			return true
		}
		// Each takes the core for 5ms, so the last waits 1.5s.
		var hogs sync.WaitGroup
		for range 300 {
			hogs.Go(func() {
				for start := time.Now(); time.Since(start) < 5*time.Millisecond; {
					continue
				}
			})
		}
		hogs.Wait()
		return false
	}, "starved")
}

func TestRealMemoryPressureIsSeen(t *testing.T) {
	testkit.Alone(t, func(t *testing.T) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		details := watchProcess(t)
		details() // the runtime overlooks whatever came before its first reading
		// The collector must trace all of this at every cycle, and can never get under the limit.
		live := make([]*int, 1<<20)
		for i := range live {
			live[i] = new(int)
		}
		defer debug.SetMemoryLimit(debug.SetMemoryLimit(1 << 20))
		var seen atomic.Bool
		var allocator sync.WaitGroup
		defer allocator.Wait()
		defer seen.Store(true)
		allocator.Go(func() {
			for garbage := new(atomic.Pointer[[4096]byte]); !seen.Load(); {
				garbage.Store(new([4096]byte))
			}
		})
		// Asking for reports takes a share of the one core, and can keep the collector under its limit. So that comes later.
		limiter := []metrics.Sample{{Name: "/gc/limiter/last-enabled:gc-cycle"}}
		eventually(t, func() bool { metrics.Read(limiter); return limiter[0].Value.Uint64() > 0 }, "the collector hits its CPU limit")
		eventually(t, func() bool { return !details().LastMemoryPressure.IsZero() }, "memory pressure")
		runtime.KeepAlive(live)
	})
}
