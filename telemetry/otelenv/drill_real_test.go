//go:build unix

package otelenv_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/collector"
)

// forwarding has a real Collector take one protocol, and pass on all that it accepts. It opens no port of its own metrics.
const forwarding = `yaml:
receivers: {otlp: {protocols: {%s: {endpoint: %q}}}}
exporters: {otlp_http: {endpoint: %q, compression: none}}
service:
  telemetry: {metrics: {level: none}}
  pipelines:
    traces: &all {receivers: [otlp], exporters: [otlp_http]}
    metrics: *all
    logs: *all`

func TestSoakARealCollectorPassesOnALedgersOutage(t *testing.T) {
	testkit.OnlyInSoak(t)
	program := testkit.Program(t, "otelcol", "GOWORK=off go -C integration/otelcol install .")
	overEachProtocol(t, func(t *testing.T, protocol collector.Protocol) {
		behind, addr := collector.Start(t, collector.HTTP), testkit.FreeAddr(t)
		receiver, _, _ := strings.Cut(string(protocol), "/")
		otelcol := testkit.Start(t, exec.Command(program, "--config="+fmt.Sprintf(forwarding, receiver, addr, behind.URL)))
		require.Eventually(t, func() bool { return strings.Contains(otelcol.Output(), "Everything is ready") }, time.Minute, 50*time.Millisecond)
		drillAnOutage(t, exportingTo("http://"+addr, protocol, 200*time.Millisecond), behind)
		assert.NotRegexp(t, `\t(warn|error)\t`, otelcol.Output())
	})
}
