package drill

import (
	"context"
	"flag"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/messages"
)

// Main is the TestMain of a package whose parallel tests mostly wait. By default, go test would run only one for
// each core.
func Main(m *testing.M) {
	_ = flag.Set("test.parallel", "16") // the flag exists, and a value on the command line still wins
	m.Run()
}

// Together runs subtests that mostly wait, so many at a time. t.Parallel would allow only one for each core.
func Together(t *testing.T, atOnce int, tests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	turns := make(chan struct{}, atOnce)
	for name, test := range tests {
		turns <- struct{}{}
		running.Go(func() {
			defer func() { <-turns }()
			t.Run(name, test)
		})
	}
	running.Wait()
}

// Apart is [Together] with each subtest in a process of its own. It is for tests whose verdicts would otherwise
// take each other's goroutines for causes.
func Apart(t *testing.T, atOnce int, tests map[string]func(*testing.T)) {
	alone := map[string]func(*testing.T){}
	for name, test := range tests {
		alone[name] = func(t *testing.T) { testkit.Alone(t, test) }
	}
	Together(t, atOnce, alone)
}

// Crowded is for a node that shares the machine with many others, and whose probe may wait for a core.
func Crowded(o *actors.Options) { o.StoreDownAfter = StallTimeout }

// Callers has so many goroutines repeat a call, until the test ends or stop is called.
func Callers(t testing.TB, n int, call func(context.Context) error) (stop func()) {
	return background(t, func(ctx context.Context, running *sync.WaitGroup) {
		for range n {
			running.Go(func() {
				for ; ctx.Err() == nil; time.Sleep(poll) {
					_ = call(ctx)
				}
			})
		}
	})
}

// Arrivals starts a call at each interval, whether or not the earlier ones have ended.
func Arrivals(t testing.TB, interval time.Duration, call func(context.Context) error) (stop func()) {
	return background(t, func(ctx context.Context, running *sync.WaitGroup) {
		for arrivals := time.Tick(interval); ctx.Err() == nil; <-arrivals {
			running.Go(func() { _ = call(ctx) })
		}
	})
}

func background(t testing.TB, run func(context.Context, *sync.WaitGroup)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { run(ctx, &running) })
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// Within gives a call a deadline.
func Within(limit time.Duration, call func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		return call(ctx)
	}
}

// CancelledAfter has a call's caller give up, with no deadline.
func CancelledAfter(limit time.Duration, call func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer time.AfterFunc(limit, cancel).Stop()
		return call(ctx)
	}
}

// StallClock waits until a stall of this kind holds, which must not be as a trial, and returns its clock.
func (n *Node) StallClock(kind messages.StallKind) (clock messages.StallClock) {
	n.t.Helper()
	Eventually(n.t, func(c *assert.CollectT) {
		liveness := Details[*messages.LivenessDetails](c, n, messages.PathLiveness)
		require.Contains(c, liveness.Stalls, kind, "%+v", liveness)
		clock = liveness.Clocks[slices.IndexFunc(liveness.Clocks, func(clock messages.StallClock) bool { return clock.Kind == kind })]
	})
	require.False(n.t, clock.Trial, "%+v", clock)
	return clock
}

// KeepAsking repeats an HTTP request until the test ends. It stands for another process, such as a kubelet, so none of
// the test's own code is on its stack. The runtime would take a goroutine of the service's package for a possible cause.
func KeepAsking(t testing.TB, method, url string) {
	Callers(t, 1, func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, method, url, nil)
		if err != nil {
			return err
		}
		response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	})
}
