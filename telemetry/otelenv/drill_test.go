//go:build unix

package otelenv_test

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit/collector"
	"github.com/nodehealth/nodehealth/internal/testkit/ledger"
	"github.com/nodehealth/nodehealth/internal/testkit/manual"
	"github.com/nodehealth/nodehealth/messages"
)

const callersTrace, callersSpan = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"

// exportingTo is the environment of a ledger that exports each signal once a period.
func exportingTo(url string, protocol collector.Protocol, period time.Duration) []string {
	env := []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + url, "OTEL_EXPORTER_OTLP_PROTOCOL=" + string(protocol)}
	for _, name := range []string{"OTEL_BSP_SCHEDULE_DELAY", "OTEL_BLRP_SCHEDULE_DELAY", "OTEL_METRIC_EXPORT_INTERVAL"} {
		env = append(env, fmt.Sprint(name, "=", period.Milliseconds()))
	}
	return env
}

// overEachProtocol runs both at once, whatever -parallel says: a drill mostly waits.
func overEachProtocol(t *testing.T, run func(*testing.T, collector.Protocol)) {
	var running sync.WaitGroup
	for name, protocol := range map[string]collector.Protocol{"grpc": collector.GRPC, "http": collector.HTTP} {
		running.Go(func() { t.Run(name, func(t *testing.T) { run(t, protocol) }) })
	}
	running.Wait()
}

// askInTrace makes a request that the ledger records as a span for each child of the root, and one more.
func askInTrace(t *testing.T, l *ledger.Ledger) {
	request, err := http.NewRequest(http.MethodGet, l.URL+"/health/node", nil)
	require.NoError(t, err)
	request.Header.Set("Traceparent", "00-"+callersTrace+"-"+callersSpan+"-01")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode)
}

// digest gives a line for each thing received, and for each component's DOWN incident its trace.
func digest(c *collector.Collector) (lines map[string]bool, incidents map[string]string) {
	received := c.Received()
	lines, incidents = map[string]bool{"service " + received.Service: true}, map[string]string{}
	for _, span := range received.Spans {
		a, trace := collector.Attributes(span.GetAttributes()), hex.EncodeToString(span.GetTraceId())
		lines[span.GetName()] = true
		if trace == callersTrace && hex.EncodeToString(span.GetParentSpanId()) == callersSpan {
			lines[span.GetName()+" below the caller"] = true
		}
		if span.GetName() == "nodehealth.incident" && a["nodehealth.state"] == "DOWN" {
			lines[fmt.Sprint("incident ", a["nodehealth.component"], " ", a["nodehealth.outcome"])] = true
			incidents[a["nodehealth.component"]] = trace
		}
	}
	for _, metric := range received.Metrics {
		lines[metric.GetName()] = true
		if name := metric.GetName(); name == "nodehealth.ready" || name == "nodehealth.live" {
			lines[fmt.Sprint(name, " ", metric.GetGauge().GetDataPoints()[0].GetAsInt())] = true
		}
	}
	for _, record := range received.Logs {
		a, line := collector.Attributes(record.GetAttributes()), "log "+record.GetBody().GetStringValue()
		for _, key := range []string{"component", "status"} {
			if a[key] != "" {
				line += " " + a[key]
			}
		}
		lines[line] = true
	}
	return lines, incidents
}

func awaitLines(t *testing.T, c *collector.Collector, want ...string) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		lines, _ := digest(c)
		for _, line := range want {
			assert.True(t, lines[line], "not received: %s", line)
		}
	}, time.Minute, 50*time.Millisecond)
}

func TestDrillACollectorGetsALedgersOutage(t *testing.T) {
	t.Parallel()
	overEachProtocol(t, func(t *testing.T, protocol collector.Protocol) {
		c := collector.Start(t, protocol)
		drillAnOutage(t, exportingTo(c.URL, protocol, 200*time.Millisecond), c)
	})
}

// drillAnOutage runs a ledger whose telemetry must end up in c.
func drillAnOutage(t *testing.T, env []string, c *collector.Collector) {
	l := ledger.Start(t, ledger.Config{Env: env})
	l.AwaitReason("stores/events", "")
	l.AwaitReason("ownership/accounts", "")
	askInTrace(t, l)
	awaitLines(t, c, "service ledger", "nodehealth.ready 1", "nodehealth.request below the caller")

	l.SetFault("store-outage")
	l.AwaitReason("ownership/accounts", messages.ReasonLeaseStoreDown)
	awaitLines(t, c, "nodehealth.ready 0", "log status changed stores/events DOWN", "log node is not ready", "log error stored stores/events")
	l.ClearFault("store-outage")
	awaitLines(t, c, "incident stores/events recovered", "incident ownership/accounts recovered", "log status changed stores/events UP")

	l.SetFault("lost-replies") // the ledger's actors make no requests otherwise, so their metric would have no series
	for _, heading := range []string{"## Metrics", "## Spans"} {
		for _, row := range manual.Table(t, "../../docs/reference/telemetry.md", heading) {
			awaitLines(t, c, row[0])
		}
	}
	lines, traces := digest(c)
	assert.Equal(t, traces["stores/events"], traces["ownership/accounts"], "an outage is one trace")
	assert.False(t, lines["nodehealth.live 0"])
}

func TestDrillAStallOrAFatalIsSentWithoutWaitingForABatch(t *testing.T) {
	t.Parallel()
	faults := map[collector.Protocol]string{collector.GRPC: "dispatcher-wedge", collector.HTTP: "loop-panic"}
	overEachProtocol(t, func(t *testing.T, protocol collector.Protocol) {
		c := collector.Start(t, protocol)
		l := ledger.Start(t, ledger.Config{Env: exportingTo(c.URL, protocol, time.Hour)})
		l.SetFault(faults[protocol])
		awaitLines(t, c, "incident liveness interrupted", "nodehealth.live 0", "log status changed liveness DOWN", "log node is not live")
	})
}
