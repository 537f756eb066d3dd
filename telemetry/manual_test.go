package telemetry_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/trace"

	"github.com/nodehealth/nodehealth/internal/testkit/manual"
)

const page = "../docs/reference/telemetry.md"

// describe gives a metric's type and attributes in the manual's words.
func describe(data metricdata.Aggregation) (kind string, attributes attribute.Set) {
	sums := map[bool]string{true: "counter", false: "up-down counter"}
	switch d := data.(type) {
	case metricdata.Gauge[int64]:
		return "gauge", d.DataPoints[0].Attributes
	case metricdata.Gauge[float64]:
		return "gauge", d.DataPoints[0].Attributes
	case metricdata.Sum[int64]:
		return sums[d.IsMonotonic], d.DataPoints[0].Attributes
	case metricdata.Sum[float64]:
		return sums[d.IsMonotonic], d.DataPoints[0].Attributes
	case metricdata.Histogram[float64]:
		return "histogram", d.DataPoints[0].Attributes
	}
	return fmt.Sprintf("%T", data), attributes
}

func assertAsDocumented(t *testing.T, row []string, m metricdata.Metrics) {
	kind, attributes := describe(m.Data)
	var names []string
	for _, a := range attributes.ToSlice() {
		names = append(names, strings.TrimPrefix(string(a.Key), "nodehealth."))
	}
	assert.Equal(t, row[1:3], []string{kind, m.Unit}, m.Name)
	assert.ElementsMatch(t, strings.Fields("node "+strings.ReplaceAll(row[3], ",", "")), names, m.Name)
}

func TestTheRuntimeEmitsTheMetricsOfTheManual(t *testing.T) {
	var data metricdata.ResourceMetrics
	require.NoError(t, live(t).reader.Collect(t.Context(), &data))
	emitted := map[string]metricdata.Metrics{}
	for _, m := range data.ScopeMetrics[0].Metrics {
		emitted[m.Name] = m
	}
	var documented []string
	for _, row := range manual.Table(t, page, "## Metrics") {
		documented = append(documented, row[0])
		if m, ok := emitted[row[0]]; ok {
			assertAsDocumented(t, row, m)
		}
	}
	assert.ElementsMatch(t, documented, keys(emitted))
}

func TestTheRuntimesMetricsTellWhatHappened(t *testing.T) {
	all := collect(t.Context(), t, live(t).reader)
	for name, want := range map[string]series{
		"ready":                 {"node-1": 0},
		"live":                  {"node-1": 0},
		"fatal.errors":          {"node-1": 1},
		"component.status":      {"stores/events node-1 UP": 1, "stores/events node-1 DOWN": 0, "liveness node-1 DOWN": 1},
		"component.transitions": {"stores/events node-1 lost_contact DOWN": 1, "liveness node-1 stalled DOWN": 1},
		"store.calls":           {"stores/events node-1 succeeded": 2, "stores/events node-1 failed": 1, "leaseStores/leases node-1 failed": 0},
		"ownership.partitions":  {"ownership/accounts node-1 owned": 4, "ownership/accounts node-1 share": 4},
		"subscription.lag":      {"subscriptions/accounts/balances node-1": 7},
		"subscription.parked":   {"subscriptions/accounts/balances node-1": 2},
		"executor.in_flight":    {"node-1": 3},
		"actor.mailbox.depth":   {"actors/accounts node-1": 3},
		"actors":                {"actors/mute node-1": 1},
		"actor.requests":        {"actors/mute node-1 unanswered": 3, "actors/mute node-1 answered": 0},
		"actor.dead_letters":    {"actors/system node-1": 1},
		"supervisor.status":     {"supervisors/ingest node-1 DISCOVERING_INITIAL_TASKS": 1, "supervisors/ingest node-1 RUNNING": 0},
		"supervisor.errors":     {"supervisors/ingest node-1": 1},
		"stall.age":             {"node-1 dispatcher": 0},
	} {
		assert.Subset(t, all["nodehealth."+name], want, name)
	}
	assert.InDelta(t, 11, all["nodehealth.pause.time"]["node-1"], 1, "12 s, less up to two ticks")
	assert.InDelta(t, 10, all["nodehealth.stall.age"]["node-1 drivers"], 2)
	for _, probes := range []string{"stores/events node-1 failed", "stores/events node-1 succeeded", "leaseStores/leases node-1 failed"} {
		assert.Positive(t, all["nodehealth.store.probe.duration"][probes], probes)
	}
}

func TestTheRuntimeEmitsTheSpansOfTheManual(t *testing.T) {
	l := live(t)
	spans := l.spans.GetSpans()
	names := map[trace.SpanID]string{l.caller.SpanID(): "caller"}
	for _, span := range spans {
		names[span.SpanContext.SpanID()] = span.Name
	}
	emitted, nesting, incidents := map[string]bool{}, map[string]bool{}, map[string]trace.TraceID{}
	for _, span := range spans {
		emitted[span.Name] = true
		nesting[names[span.Parent.SpanID()]+" > "+span.Name] = true
		if span.Name == "nodehealth.incident" {
			incidents[fmt.Sprint(attributeOf(span, "nodehealth.component").AsString(), " ", eventsOf(span), " ",
				attributeOf(span, "nodehealth.outcome").AsString())] = span.SpanContext.TraceID()
		}
		assert.NotContains(t, fmt.Sprint(span.Attributes, span.Events), "hunter2")
	}
	var documented []string
	for _, row := range manual.Table(t, page, "## Spans") {
		documented = append(documented, row[0])
	}
	assert.ElementsMatch(t, documented, keys(emitted))
	assert.Subset(t, keys(nesting), []string{
		"caller > nodehealth.request", "nodehealth.request > nodehealth.component",
		"caller > nodehealth.supervisor.run", "nodehealth.sample > nodehealth.store.probe",
	})

	const store = "stores/events [recent_failures lost_contact recent_failures UP] recovered"
	const group = "ownership/accounts [lease_store_failing lease_store_down lease_store_failing UP] recovered"
	require.Subset(t, keys(incidents), []string{store, group, "liveness [suspected stalled] interrupted", "liveness [fatal] interrupted"})
	assert.Contains(t, incidents, "actors/mute [unanswered UP] recovered")
	assert.Equal(t, incidents[store], incidents[group], "an outage is one trace")
}

func TestTheRuntimeWritesTheLogRecordsOfTheManual(t *testing.T) {
	l := live(t)
	written, lines := map[string]bool{}, map[string]bool{}
	for _, record := range l.records(t) {
		assert.Equal(t, "node-1", record["node"])
		written[fmt.Sprint(record["msg"])] = true
		lines[fmt.Sprintf("%v %v: %v %v", record["level"], record["msg"], record["component"], record["reason"])] = true
	}
	var documented []string
	for _, row := range manual.Table(t, page, "## Logs") {
		documented = append(documented, strings.Split(row[0], ", ")...)
	}
	assert.ElementsMatch(t, documented, keys(written))
	assert.Subset(t, keys(lines), []string{
		"WARN status changed: stores/events recent_failures", "ERROR status changed: stores/events lost_contact",
		"ERROR status changed: liveness stalled", "ERROR status changed: liveness fatal",
	})
	assert.Regexp(t, `"error stored".*"stores/events".*"append".*dial postgres://app:`, l.logs.String())
	assert.Regexp(t, `"error stored".*"supervisors/ingest".*"discover".*no such stream`, l.logs.String())
	assert.NotContains(t, l.logs.String(), "hunter2")
}
