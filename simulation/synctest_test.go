package simulation_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends/httpwatch"
	"github.com/nodehealth/nodehealth/messages"
)

// host has real goroutines, channels and locks, and so cannot run in a simulation.
type host struct {
	health   *actors.NodeHealth
	billing  *actors.Job
	handler  http.Handler
	inserts  *actors.Operation
	outage   atomic.Bool // of its database
	invoices chan int    // to its worker

	mu    sync.Mutex // guards total
	total int
}

func startHost(t *testing.T, options ...actors.Option) *host {
	health, err := actors.New("node-1", append(options, actors.WithLogger(slog.New(slog.DiscardHandler)))...)
	require.NoError(t, err)
	h := &host{health: health, invoices: make(chan int)}
	orders, err := health.AddStore("orders", h.callDatabase)
	require.NoError(t, err)
	h.inserts = orders.Operation("insert")
	h.billing, err = health.AddJob("billing")
	require.NoError(t, err)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /total", func(http.ResponseWriter, *http.Request) { h.add(0) })
	mux.HandleFunc("POST /invoices", func(http.ResponseWriter, *http.Request) { h.invoices <- 1 })
	h.handler, err = httpwatch.Handler(health, "api", mux)
	require.NoError(t, err)

	health.Start()
	health.SetState(messages.Running)
	t.Cleanup(func() { assert.NoError(t, health.Close()) })
	return h
}

func (h *host) callDatabase(ctx context.Context) error {
	for h.outage.Load() && ctx.Err() == nil {
		time.Sleep(time.Second)
	}
	return ctx.Err()
}

func (h *host) add(cents int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.total += cents
}

// work takes one invoice.
func (h *host) work() { h.add(<-h.invoices) }

func (h *host) bill(ctx context.Context) error {
	h.invoices <- 1
	return h.inserts.Do(ctx, h.callDatabase)
}

func (h *host) evidence(t require.TestingT) (summary string) {
	report, err := h.health.Health(context.Background())
	require.NoError(t, err)
	for _, evidence := range report.Evidence {
		summary += evidence.Summary + "\n"
	}
	return summary
}

func TestAnOutageInABubbleRestartsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := startHost(t)
		go h.work()
		h.outage.Store(true)
		go h.billing.Do(t.Context(), h.bill) //nolint:errcheck // the report has its error

		time.Sleep(2 * time.Hour)
		assert.False(t, h.health.Ready())
		assert.True(t, h.health.Live())

		h.outage.Store(false)
		time.Sleep(time.Minute)
		assert.True(t, h.health.Ready())
	})
}

func TestADeadlockInABubbleIsFoundOnTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := startHost(t)
		go h.billing.Do(t.Context(), h.bill) //nolint:errcheck // no worker takes its invoice
		defer h.work()                       // a bubble must end with no goroutine left

		time.Sleep(3*time.Minute - time.Second)
		assert.True(t, h.health.Live())
		time.Sleep(6 * time.Second)
		assert.False(t, h.health.Live())
		assert.Regexp(t, `billing" .* at synctest_test.go:\d+, waiting on a channel send`, h.evidence(t))
	})
}

func TestARequestInABubbleStallsOnceItsCallerHasLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := startHost(t)
		ctx, leave := context.WithCancel(t.Context())
		go h.handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodPost, "/invoices", nil))
		defer h.work()

		time.Sleep(10 * time.Minute)
		assert.True(t, h.health.Live())
		leave()
		time.Sleep(3*time.Minute + 5*time.Second)
		assert.False(t, h.health.Live())
	})
}

// A goroutine that waits on a mutex stops a bubble's clock, so this one takes real time.
func TestADeadlockOnAMutexIsFoundOutsideABubble(t *testing.T) {
	options := actors.DefaultOptions()
	options.StallTimeout = 300 * time.Millisecond
	h := startHost(t, actors.WithOptions(options))
	h.mu.Lock()
	defer h.mu.Unlock()
	go h.handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/total", nil))

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.False(c, h.health.Live())
		assert.Regexp(c, `GET /total" .* waiting on a mutex`, h.evidence(c))
	}, time.Minute, 10*time.Millisecond)
}
