// Package harm measures what reading stacks costs the host's process. Each step of a benchmark is one second of
// real time, so -benchtime 60x watches for a minute.
package harm

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/httpwatch"
	"github.com/nodehealth/nodehealth/internal/testkit/load"
	"github.com/nodehealth/nodehealth/messages"
)

// shortTimeout brings a checkpoint every two seconds.
const shortTimeout = 6 * time.Second

// host is a running node, and the goroutines that last until the benchmark ends.
type host struct {
	*actors.NodeHealth
	b    *testing.B
	work sync.WaitGroup
}

func newHost(b *testing.B, stallTimeout time.Duration, idleGoroutines int) *host {
	options := actors.DefaultOptions()
	options.StallTimeout = stallTimeout
	node, err := actors.New("node", actors.WithOptions(options), actors.WithLogger(slog.New(slog.DiscardHandler)))
	require.NoError(b, err)
	h := &host{NodeHealth: node, b: b}
	b.Cleanup(func() {
		h.work.Wait()
		require.NoError(b, node.Close())
	})
	for range idleGoroutines {
		h.work.Go(h.idle)
	}
	node.Start()
	node.SetState(messages.Running)
	return h
}

func (h *host) idle() { <-h.b.Context().Done() }

func (h *host) job(name string) *actors.Job {
	job, err := h.AddJob(name)
	require.NoError(h.b, err)
	return job
}

func (h *host) run(job *actors.Job, wait func()) {
	h.work.Go(func() { _ = job.Do(context.Background(), func(context.Context) error { wait(); return nil }) })
}

// server returns a function that starts a request, which lasts until the benchmark ends.
func (h *host) server() (request func(context.Context)) {
	handler, err := httpwatch.Handler(h.NodeHealth, "api", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { h.idle() }))
	require.NoError(h.b, err)
	return func(ctx context.Context) {
		h.work.Go(func() {
			handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
		})
	}
}

// measure lets the node settle, and then reports what the whole process spends.
func (h *host) measure(eachSecond func()) load.Spent {
	time.Sleep(3 * time.Second)
	before := load.Read()
	for h.b.Loop() {
		eachSecond()
		time.Sleep(time.Second)
	}
	spent := load.Read().Since(before)
	h.b.ReportMetric(0, "ns/op")
	h.b.ReportMetric(100*spent.CPU.Seconds()/spent.Wall.Seconds(), "%-of-a-core")
	h.b.ReportMetric(100*spent.Stopped.Seconds()/spent.Wall.Seconds(), "%-stopped")
	h.b.ReportMetric(1000*spent.LongestStop.Seconds(), "longest-stop-ms")
	h.b.ReportMetric(float64(spent.ForcedCollections), "forced-collections")
	return spent
}

func BenchmarkHealthyNode(b *testing.B) {
	for _, size := range []struct{ idle, polls int }{{1900, 1}, {0, 50_000}} {
		b.Run(fmt.Sprintf("goroutines=%d/polls=%d", size.idle, size.polls), func(b *testing.B) {
			h := newHost(b, actors.DefaultOptions().StallTimeout, size.idle)
			request := h.server()
			for range size.polls {
				request(context.Background())
			}
			h.measure(func() {})
			require.True(b, h.Live())
		})
	}
}

func BenchmarkJobsOnTheNetwork(b *testing.B) {
	h := newHost(b, shortTimeout, 700)
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(b, err)
	context.AfterFunc(b.Context(), func() { _ = silent.Close() })
	for i := range 300 {
		conn, err := net.Dial("tcp", silent.Addr().String())
		require.NoError(b, err)
		context.AfterFunc(b.Context(), func() { _ = conn.Close() })
		h.run(h.job(fmt.Sprint(i)), func() { _, _ = conn.Read(make([]byte, 1)) })
	}
	spent := h.measure(func() {})
	checkpoints := spent.Wall.Seconds() / (shortTimeout / 3).Seconds()
	b.ReportMetric(1000*spent.CPU.Seconds()/checkpoints, "cpu-ms/checkpoint")
	b.ReportMetric(float64(spent.Allocated)/(1<<20)/checkpoints, "MB/checkpoint")
}

func BenchmarkAbandonedRequests(b *testing.B) {
	h := newHost(b, shortTimeout, 1900)
	request := h.server()
	h.measure(func() {
		left, leave := context.WithCancel(context.Background())
		for range 20 {
			request(left)
		}
		leave()
	})
}
