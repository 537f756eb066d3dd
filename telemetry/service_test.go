package telemetry_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/nodehealth/nodehealth/internal/testkit/manual"
	"github.com/nodehealth/nodehealth/messages"
)

var mostlyFailing = messages.Verdict{Status: messages.Degraded, Reason: messages.ReasonMostlyFailing}

func TestTheMetricsOfAService(t *testing.T) {
	r := newRig(t)
	r.report = &messages.Report{Components: messages.Components{
		leaf("process", messages.KindProcess, up, &messages.ProcessDetails{Descriptors: 9, DescriptorLimit: 1024, MemoryBytes: 5, MemoryLimitBytes: 8, Goroutines: 30}),
		parent("routes", up, leaf("api", messages.KindRoutes, up, &messages.RoutesDetails{InFlight: 2, Routes: map[string]messages.RouteDetails{
			"/a": {Verdict: up, Requests: 7}, "/b": {Verdict: mostlyFailing, Requests: 5, Failed: 4},
		}})),
		parent("jobs", up, leaf("billing", messages.KindJob, up, &messages.JobDetails{Running: 1, Runs: 3, Failed: 1, LastSuccess: second(0)}),
			leaf("new", messages.KindJob, up, &messages.JobDetails{})),
		parent("listeners", up, leaf("api", messages.KindListener, up, &messages.ListenerDetails{Accepted: 6})),
	}}
	want := map[string]series{
		"nodehealth.route.requests": {
			"routes/api node-1 ended /a": 7, "routes/api node-1 failed /a": 0, "routes/api node-1 ended /b": 1, "routes/api node-1 failed /b": 4,
		},
		"nodehealth.route.trouble":    {"routes/api node-1 mostly_failing /b DEGRADED": 1},
		"nodehealth.routes.in_flight": {"routes/api node-1": 2},
		"nodehealth.job.runs": {
			"jobs/billing node-1 ended": 2, "jobs/billing node-1 failed": 1, "jobs/new node-1 ended": 0, "jobs/new node-1 failed": 0,
		},
		"nodehealth.job.running":               {"jobs/billing node-1": 1, "jobs/new node-1": 0},
		"nodehealth.job.last_success":          {"jobs/billing node-1": float64(second(0).Unix())},
		"nodehealth.listener.accepted":         {"listeners/api node-1": 6},
		"nodehealth.process.descriptors":       {"node-1 used": 9, "node-1 limit": 1024},
		"nodehealth.process.memory":            {"node-1 used": 5, "node-1 limit": 8},
		"nodehealth.process.descriptors.usage": {"node-1": 9},
		"nodehealth.process.descriptors.limit": {"node-1": 1024},
		"nodehealth.process.memory.usage":      {"node-1": 5},
		"nodehealth.process.memory.limit":      {"node-1": 8},
		"nodehealth.process.goroutines":        {"node-1": 30},
	}
	got := collect(t.Context(), t, r.reader)
	var data metricdata.ResourceMetrics
	require.NoError(t, r.reader.Collect(t.Context(), &data))
	documented := map[string][]string{}
	for _, row := range manual.Table(t, page, "### Metrics that only some nodes have") {
		documented[row[0]] = row
	}
	for name, series := range want {
		assert.Equal(t, series, got[name], name)
		require.Contains(t, documented, name)
	}
	for _, m := range data.ScopeMetrics[0].Metrics {
		if want[m.Name] != nil {
			assertAsDocumented(t, documented[m.Name], m)
		}
	}
}

func TestRoutesAreCappedAndThoseInTroubleKept(t *testing.T) {
	r := newRig(t)
	routes := map[string]messages.RouteDetails{"/z": {Verdict: mostlyFailing}}
	for i := range 255 {
		routes[fmt.Sprint("/", i)] = messages.RouteDetails{Verdict: up}
	}
	server := &messages.RoutesDetails{Routes: routes}
	r.report = &messages.Report{Components: messages.Components{
		parent("routes", up, leaf("a", messages.KindRoutes, up, server), leaf("b", messages.KindRoutes, up, server)),
	}}
	got := collect(t.Context(), t, r.reader)
	assert.Len(t, got["nodehealth.route.requests"], 500)
	assert.Len(t, got["nodehealth.route.trouble"], 2)
}
