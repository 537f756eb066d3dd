//go:build unix

package otelenv_test

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/collector"
	"github.com/nodehealth/nodehealth/internal/testkit/ledger"
	"github.com/nodehealth/nodehealth/messages"
)

const (
	// floodRequests make over 25,000 spans, several times what the SDK's queue holds.
	floodRequests = 2500
	// heapSlack, in MiB, is for what is alive by chance. A flood that was kept would take twice as much.
	heapSlack = 9
)

// liveHeap is the third size in a line of GODEBUG=gctrace=1.
var liveHeap = regexp.MustCompile(`\d+->\d+->(\d+) MB`)

// heapGrowth fills the ledger's queues, and returns how many MiB a further flood adds to its live heap.
func heapGrowth(t *testing.T, l *ledger.Ledger) int {
	// settled takes the least of three collections, since each also counts what was made while it ran.
	settled := func() int {
		seen := len(l.Output())
		var sizes []int
		for len(sizes) < 3 {
			l.Must(http.MethodGet, "/metrics") // garbage, and no span
			sizes = nil
			for _, match := range liveHeap.FindAllStringSubmatch(l.Output()[seen:], -1) {
				size, err := strconv.Atoi(match[1])
				require.NoError(t, err)
				sizes = append(sizes, size)
			}
		}
		return slices.Min(sizes)
	}
	flood := func(requests int) int {
		for range requests {
			askInTrace(t, l)
		}
		return settled()
	}
	before := flood(floodRequests / 5)
	growth := flood(floodRequests) - before
	t.Logf("the live heap was %d MiB, and grew by %d", before, growth)
	return growth
}

func startMeasured(t *testing.T, url string, protocol collector.Protocol, env ...string) *ledger.Ledger {
	env = slices.Concat(exportingTo(url, protocol, 200*time.Millisecond), env, []string{"GODEBUG=gctrace=1"})
	return ledger.Start(t, ledger.Config{Args: []string{"--traffic=0"}, Env: env})
}

func delayedBy(delay time.Duration) func(*testing.T, collector.Protocol) string {
	return func(t *testing.T, protocol collector.Protocol) string {
		c := collector.Start(t, protocol)
		c.Delay(delay)
		t.Cleanup(func() { assert.Positive(t, c.Requests(), "the ledger never tried the collector") })
		return c.URL
	}
}

// everyRun has the protocol over which each trouble is always tried. A flood is costly, so the other is left to the soak.
var everyRun = map[string]collector.Protocol{"slow": collector.HTTP, "hung": collector.GRPC, "gone": collector.HTTP}

func TestDrillABadCollectorChangesNoVerdictAndGrowsNoMemory(t *testing.T) {
	t.Parallel()
	var running sync.WaitGroup
	for name, address := range map[string]func(*testing.T, collector.Protocol) string{
		"slow": delayedBy(2 * time.Second),
		"hung": delayedBy(time.Hour),
		"gone": func(t *testing.T, _ collector.Protocol) string { return "http://" + testkit.FreeAddr(t) },
	} {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				overEachProtocol(t, func(t *testing.T, protocol collector.Protocol) {
					if everyRun[name] != protocol {
						testkit.OnlyInSoak(t)
					}
					l := startMeasured(t, address(t, protocol), protocol)
					assert.LessOrEqual(t, heapGrowth(t, l), heapSlack)
					checkVerdicts(t, l)
				})
			})
		})
	}
	running.Wait()
}

// checkVerdicts wants an outage, a recovery and a fatal judged as ever, and no stall before them.
func checkVerdicts(t *testing.T, l *ledger.Ledger) {
	l.AwaitStatus("/readyz", 200)
	l.SetFault("store-outage")
	l.AwaitStatus("/readyz", 503)
	l.ClearFault("store-outage")
	l.AwaitStatus("/readyz", 200)
	assert.NotContains(t, l.Must(http.MethodGet, "/debug/health/history"), `"live":false`)

	l.SetFault("loop-panic") // its flush waits for the collector, and nothing else may
	l.AwaitStatus("/livez", 503)
	l.AwaitReason(messages.PathLiveness, messages.ReasonFatal)
	assert.Regexp(t, `(?m)^nodehealth_live\{.*\} 0$`, l.Must(http.MethodGet, "/metrics"))
}

func TestDrillTheMeasureOfMemoryWouldSeeAQueueWithNoBound(t *testing.T) {
	t.Parallel()
	l := startMeasured(t, delayedBy(time.Hour)(t, collector.HTTP), collector.HTTP, "OTEL_BSP_MAX_QUEUE_SIZE=100000")
	assert.Greater(t, heapGrowth(t, l), heapSlack)
}
