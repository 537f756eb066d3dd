//go:build unix

package benchmarks

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/probes"
)

func BenchmarkReport(b *testing.B) {
	for _, count := range []int{1000, 10_000, 100_000} {
		each(b, count, []contender{
			{"nodehealth", withNodehealth, 100_000},
			{"one-changed", afterAChange(false), 100_000},
			{"all-changed", afterAChange(true), 100_000},
			{"fresh", freshReport, 1000},
			{"alexliesenfeld", withAlexliesenfeld(), 10_000},
			{"sundheit", withSundheit, 1000},
		}, func(b *testing.B, s served) {
			before := cpuTime(b)
			serve(b, s.details, "/debug/health/report")
			b.ReportMetric(float64(cpuTime(b)-before)/float64(b.N), "cpu-ns/op") // which other processes disturb less
		})
	}
}

// afterAChange makes each request the first since a condition has changed its status, and if asked, since every
// store has had a call. The change is part of what is timed.
func afterAChange(ofAll bool) library {
	return func(b *testing.B, count int) served {
		node, stores := newNodeOfStores(b, count, period)
		diagnostics, err := probes.Diagnostics(node, probes.GuardedByHost())
		require.NoError(b, err)
		var calls []*actors.Operation
		if ofAll {
			for _, store := range stores {
				calls = append(calls, store.Operation("read"))
			}
		}
		flip := flipping(b, node)
		return served{stop: func() { _ = node.Close() }, details: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			for _, call := range calls {
				call.Record(nil)
			}
			flip()
			diagnostics.ServeHTTP(w, r)
		})}
	}
}

// flipping returns a function that changes a condition's status, and waits until the aggregator has told of it.
func flipping(b *testing.B, node *actors.NodeHealth) func() {
	condition, err := node.AddCondition("flipped")
	require.NoError(b, err)
	told := make(chan messages.Status, 1)
	node.Subscribe(func(event messages.Event) {
		if change := event.Change; change != nil && change.Path == "conditions/flipped" && change.Status != messages.Down {
			told <- change.Status
		}
	})
	now, next := messages.Up, messages.Degraded
	return func() {
		now, next = next, now
		require.NoError(b, condition.Set(messages.Verdict{Status: now}))
		require.Equal(b, now, <-told)
	}
}

// freshReport is what a host pays that calls Health and encodes the report itself.
func freshReport(b *testing.B, count int) served {
	node := newNode(b, count, period)
	return served{stop: func() { _ = node.Close() }, details: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		report, err := node.Health(r.Context())
		if err != nil || json.NewEncoder(w).Encode(report) != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})}
}
