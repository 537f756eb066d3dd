package benchmarks

import (
	"context"
	"log/slog"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	sundheit "github.com/AppsFlyer/go-sundheit"
	"github.com/AppsFlyer/go-sundheit/checks"
	sundheithttp "github.com/AppsFlyer/go-sundheit/http"
	"github.com/alexliesenfeld/health"
	hellofresh "github.com/hellofresh/health-go/v5"
	"github.com/stretchr/testify/require"
	"k8s.io/apiserver/pkg/server/healthz"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/probes"
)

// library sets up so many checks that do nothing, and returns once each has passed.
type library func(b *testing.B, count int) served

type served struct {
	status, details http.Handler // on /readyz, and on /debug/health/report
	stop            func()
}

// period keeps the background checks of every library out of the measurements.
const period = time.Hour

func checkName(i int) string { return "check-" + strconv.Itoa(i) }

func newNode(b *testing.B, stores int, sampleInterval time.Duration) *actors.NodeHealth {
	node, _ := newNodeOfStores(b, stores, sampleInterval)
	return node
}

func newNodeOfStores(b *testing.B, count int, sampleInterval time.Duration) (*actors.NodeHealth, []*actors.Store) {
	options := actors.DefaultOptions()
	options.SampleInterval = sampleInterval
	node, err := actors.New("node-1", actors.WithOptions(options), actors.WithLogger(slog.New(slog.DiscardHandler)))
	require.NoError(b, err)
	stores := make([]*actors.Store, count)
	for i := range stores {
		stores[i], err = node.AddStore(checkName(i), func(context.Context) error { return nil })
		if err != nil {
			b.Fatal(err)
		}
	}
	node.Start()
	node.SetState(messages.Running)
	await(node.Ready)
	return node, stores
}

func await(holds func() bool) {
	for !holds() {
		time.Sleep(time.Millisecond)
	}
}

func withNodehealth(b *testing.B, count int) served {
	node := newNode(b, count, period)
	diagnostics, err := probes.Diagnostics(node, probes.GuardedByHost())
	require.NoError(b, err)
	return served{probes.Handler(node), diagnostics, func() { require.NoError(b, node.Close()) }}
}

// withSundheit has a bare handler over IsHealthy, which is faster than the library's own.
func withSundheit(b *testing.B, count int) served {
	var ran sync.WaitGroup
	ran.Add(count)
	checker := sundheit.New(sundheit.ExecutionPeriod(period))
	for i := range count {
		check := &checks.CustomCheck{CheckName: checkName(i), CheckFunc: func(context.Context) (any, error) { ran.Done(); return nil, nil }}
		if err := checker.RegisterCheck(check); err != nil {
			b.Fatal(err)
		}
	}
	ran.Wait()
	await(checker.IsHealthy)
	status := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !checker.IsHealthy() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = w.Write(ok)
	})
	return served{status, sundheithttp.HandleHealthJSON(checker), checker.DeregisterAll}
}

func withAlexliesenfeld(extra ...health.CheckerOption) library {
	return func(_ *testing.B, count int) served {
		up := make(chan struct{})
		options := append([]health.CheckerOption{health.WithStatusListener(func(_ context.Context, state health.CheckerState) {
			if state.Status == health.StatusUp {
				close(up)
			}
		})}, extra...)
		for i := range count {
			options = append(options, health.WithPeriodicCheck(period, 0, health.Check{Name: checkName(i), Check: func(context.Context) error { return nil }}))
		}
		checker := health.NewChecker(options...)
		<-up
		handler := health.NewHandler(checker)
		return served{handler, handler, checker.Stop}
	}
}

func withKubernetes(_ *testing.B, count int) served {
	all := make([]healthz.HealthChecker, count)
	for i := range all {
		all[i] = healthz.NamedCheck(checkName(i), func(*http.Request) error { return nil })
	}
	mux := http.NewServeMux()
	healthz.InstallReadyzHandler(mux, all...)
	return served{status: mux, stop: func() {}}
}

func withHellofresh(b *testing.B, count int) served {
	checker, err := hellofresh.New()
	require.NoError(b, err)
	for i := range count {
		require.NoError(b, checker.Register(hellofresh.Config{Name: checkName(i), Timeout: period, Check: func(context.Context) error { return nil }}))
	}
	return served{status: checker.Handler(), stop: func() {}}
}
