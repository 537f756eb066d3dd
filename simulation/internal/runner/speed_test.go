package runner_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/simulation/internal/runner"
	"github.com/nodehealth/nodehealth/simulation/internal/scenario"
)

const oneOfEach = `
node:
  stores: [events]
  secondaryStores: [search]
  leaseGroups: [orders]
  topics: [payments]
  subscriptions: [billing/invoices]
  actors: [{name: accounts, critical: true}]
  supervisors: [ingest]
  conditions: [cache]
steps:
  - {at: 0s, do: commands.flow}
  - {at: 0s, do: store.calls, target: events, operation: append, result: ok}
  - {at: 0s, do: subscription.rates, target: billing/invoices, produce: 100, consume: 100}
  - {at: 0s, do: condition.set, target: cache, status: UP}
  - {at: 2s, until: 744h, expect: {live: true}}
`

// busyNode has one of each component. live moves it on by an hour, of which one minute is an outage.
func busyNode(b *testing.B) (session *runner.Session, live func()) {
	s := parse(b, oneOfEach)
	session, err := runner.Open(s, runner.Config{})
	require.NoError(b, err)
	b.Cleanup(session.Close)
	take := func(step scenario.Step) { require.NoError(b, session.Step(b.Context(), step)) }
	for _, step := range s.Steps {
		take(step)
	}
	return session, func() {
		take(scenario.Step{At: session.Now(), Do: scenario.StoreHang, Target: "search"})
		for range 60 {
			take(scenario.Step{At: session.Now() + time.Minute, Do: scenario.SupervisorRun, Target: "ingest", Result: scenario.ResultOK})
			take(scenario.Step{At: session.Now(), Do: scenario.StoreHeal, Target: "search"})
		}
		require.True(b, session.Health.Ready() && session.Health.Live())
	}
}

func BenchmarkSimulatedHour(b *testing.B) {
	_, live := busyNode(b)
	for b.Loop() {
		live()
	}
	b.ReportMetric(float64(b.N)*time.Hour.Seconds()/b.Elapsed().Seconds(), "simulated-s/s")
}

// BenchmarkSimulatedWeek reports the live heap after each of two stretches. The bounded histories are
// still filling in the first days.
func BenchmarkSimulatedWeek(b *testing.B) {
	for b.Loop() {
		session, live := busyNode(b)
		for _, mark := range []struct {
			days int
			unit string
		}{{1, "KB-day-1"}, {4, "KB-day-4"}, {7, "KB-day-7"}} {
			for session.Now() < time.Duration(mark.days)*24*time.Hour {
				live()
			}
			b.ReportMetric(liveHeap()/1000, mark.unit)
		}
		session.Close()
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the first only ages what sync.Pools hold
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
