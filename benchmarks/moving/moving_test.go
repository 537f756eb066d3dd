package moving

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	alexliesenfeld "github.com/alexliesenfeld/health"
	hellofresh "github.com/hellofresh/health-go/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apiserver/pkg/server/healthz"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/probes"
)

func serve(health *actors.NodeHealth, mux *http.ServeMux) {
	mux.Handle("/", probes.Handler(health))
	health.Start()
	health.SetState(messages.Running)
}

func fromAlexliesenfeld(health *actors.NodeHealth, checks ...alexliesenfeld.Check) error {
	for _, check := range checks {
		if _, err := health.AddStore(check.Name, check.Check); err != nil {
			return err
		}
	}
	return nil
}

func fromHellofresh(health *actors.NodeHealth, checks ...hellofresh.Config) error {
	for _, check := range checks {
		add := health.AddStore
		if check.SkipOnErr {
			add = health.AddSecondaryStore
		}
		if _, err := add(check.Name, check.Check); err != nil {
			return err
		}
	}
	return nil
}

func fromHealthz(health *actors.NodeHealth, checks ...healthz.HealthChecker) error {
	for _, check := range checks {
		_, err := health.AddCondition(check.Name(), actors.Required(), actors.CheckedBy(func(ctx context.Context) (messages.Verdict, error) {
			request, err := http.NewRequestWithContext(ctx, http.MethodGet, "/readyz", http.NoBody)
			if err == nil {
				err = check.Check(request)
			}
			return messages.Verdict{Status: messages.Up}, err
		}))
		if err != nil {
			return err
		}
	}
	return nil
}

func TestTheirChecksDropIn(t *testing.T) {
	type check = func(context.Context) error
	for name, c := range map[string]struct {
		move        func(*actors.NodeHealth, check) error
		path        string
		whenFailing int
	}{
		"alexliesenfeld": {func(h *actors.NodeHealth, ping check) error {
			return fromAlexliesenfeld(h, alexliesenfeld.Check{Name: "database", Check: ping})
		}, "stores/database", http.StatusServiceUnavailable},
		"hellofresh": {func(h *actors.NodeHealth, ping check) error {
			return fromHellofresh(h, hellofresh.Config{Name: "database", Check: ping})
		}, "stores/database", http.StatusServiceUnavailable},
		"hellofresh, skipped": {func(h *actors.NodeHealth, ping check) error {
			return fromHellofresh(h, hellofresh.Config{Name: "search", Check: ping, SkipOnErr: true})
		}, "secondaryStores/search", http.StatusOK},
		"healthz": {func(h *actors.NodeHealth, ping check) error {
			return fromHealthz(h, healthz.PingHealthz, healthz.NamedCheck("poststarthook-cache", func(r *http.Request) error { return ping(r.Context()) }))
		}, "conditions/poststarthook-cache", http.StatusServiceUnavailable},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				health, err := actors.New("node-1", actors.WithLogger(slog.New(slog.DiscardHandler)))
				require.NoError(t, err)
				defer health.Close()
				var failing atomic.Bool
				require.NoError(t, c.move(health, func(context.Context) error {
					if failing.Load() {
						return errors.New("connection refused")
					}
					return nil
				}))
				mux := http.NewServeMux()
				serve(health, mux)
				status := func(path string) int {
					response := httptest.NewRecorder()
					mux.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
					return response.Code
				}

				time.Sleep(time.Second)
				assert.Equal(t, http.StatusOK, status("/readyz"))
				failing.Store(true)
				time.Sleep(10 * time.Minute)
				assert.Equal(t, []int{c.whenFailing, c.whenFailing, http.StatusOK}, []int{status("/readyz"), status("/health"), status("/livez")})
				report, err := health.Health(t.Context())
				require.NoError(t, err)
				assert.Equal(t, []string{c.path}, report.Causes)
			})
		})
	}
}

func TestThePagesCodeIsThisFiles(t *testing.T) {
	page, err := os.ReadFile("../../docs/guides/moving.md")
	require.NoError(t, err)
	source, err := os.ReadFile("moving_test.go")
	require.NoError(t, err)
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllSubmatch(page, -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		assert.Contains(t, string(source), string(block[1]))
	}
}
