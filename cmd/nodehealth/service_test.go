package main

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/backends"
	"github.com/nodehealth/nodehealth/backends/httpwatch"
	"github.com/nodehealth/nodehealth/internal/testkit/node"
	"github.com/nodehealth/nodehealth/messages"
)

func TestStatusAndFleetShowRoutesJobsAndListeners(t *testing.T) {
	t.Parallel()
	var urls []string
	for _, id := range []string{"node-1", "node-2"} {
		n := node.Start(t, id)
		n.AddFailingService()
		urls = append(urls, serve(t, n))
	}
	status := nodehealth(t, "status", urls[0]).stdout
	for _, shown := range []string{
		`routes/api +DEGRADED +mostly_failing.*\n +75% of the recent requests to "POST /orders/\{id\}".*\n +last error: no such table`,
		`jobs/billing +DEGRADED +job_failed.*\n.*\n +last error: card declined`,
		`\n    api +DEGRADED +\d+s +mostly_failing \(2 routes, 0 in flight\)\n      POST /orders/\{id\} +DEGRADED +mostly_failing \(75% fail\)\n  jobs`,
		`billing +DEGRADED +\d+s +job_failed \(has never succeeded\)`,
		`api +DEGRADED +\d+s +not_accepting \(accepted 0\)`,
		`process .*\d+ goroutines\)`,
	} {
		assert.Regexp(t, shown, status)
	}

	fleet := nodehealth(t, "fleet", urls[0], urls[1])
	assert.Zero(t, fleet.code)
	for _, cause := range []string{"routes/api mostly_failing", "jobs/billing job_failed", "listeners/api not_accepting"} {
		assert.Contains(t, fleet.stdout, "all 2: "+cause)
	}
}

type unavailable struct{}

func (unavailable) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusServiceUnavailable, Body: http.NoBody}, nil
}

func TestStatusShowsLumpedRoutesAndFailingHosts(t *testing.T) {
	t.Parallel()
	n := node.Start(t, "node-1")
	handler, err := httpwatch.Handler(n.NodeHealth, "api", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	require.NoError(t, err)
	handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/orders/7", nil))
	remembering := actors.Override(func(o *actors.Options) { o.FailureWindow, o.StoreDownAfter = time.Hour, time.Hour })
	transport, err := httpwatch.Transport(n.NodeHealth, "feeds", unavailable{}, backends.StoreOptions(remembering))
	require.NoError(t, err)
	for _, url := range []string{"http://a.example", "http://b.example"} {
		response, err := transport.RoundTrip(httptest.NewRequest(http.MethodGet, url, nil))
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
	}
	n.Until(func(report *messages.Report) bool {
		return len(report.Find("secondaryStores/feeds").Details.(*messages.StoreDetails).FailingHosts) == 2
	})

	status := nodehealth(t, "status", serve(t, n)).stdout
	assert.Contains(t, status, `routes/api: Routes are not told apart under "other"`)
	assert.Regexp(t, `feeds .*\(calls to a.example and other hosts fail\)`, status)
}
