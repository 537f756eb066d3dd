//go:build unix

package deploy_test

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/telemetry/otelenv"
)

type dashboard struct {
	Templating struct {
		List []struct{ Name, Type, Query string }
	}
	Panels []struct {
		Type, Title string
		Targets     []struct{ Expr, LegendFormat string }
	}
}

var (
	labelValues    = regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)
	legendLabel    = regexp.MustCompile(`\{\{(\w+)\}\}`)
	exportedMetric = regexp.MustCompile(`(?m)^# TYPE (nodehealth_\w+)`)
)

// serviceRow has the kinds that the ledger lacks.
const serviceRow = "Routes, listeners and jobs"

// checkDashboard fills the variables in as Grafana would. It wants data from every query of the chosen rows, the
// labels that its legend names, and a panel for every metric on the node's page.
func checkDashboard(t *testing.T, p prometheus, page string, chosen func(row string) bool) {
	text := read(t, "grafana/nodehealth.json")
	var d dashboard
	require.NoError(t, json.Unmarshal([]byte(text), &d))

	variables := []string{"$__rate_interval", "1m"}
	ask := func(query string) []sample { return p.await(t, strings.NewReplacer(variables...).Replace(query)) }
	for _, variable := range d.Templating.List {
		if variable.Type != "query" {
			continue
		}
		parts := labelValues.FindStringSubmatch(variable.Query)
		require.NotNil(t, parts, variable.Query)
		value := ask(parts[1])[0].Metric[parts[2]]
		require.NotEmpty(t, value, variable.Query)
		variables = append(variables, "$"+variable.Name, value)
	}

	row, asked := "", 0
	for _, panel := range d.Panels {
		assert.Equal(t, panel.Type == "row", len(panel.Targets) == 0, panel.Title)
		if panel.Type == "row" {
			row = panel.Title
		}
		if !chosen(row) {
			continue
		}
		for _, target := range panel.Targets {
			asked++
			first := ask(target.Expr)[0]
			for _, label := range legendLabel.FindAllStringSubmatch(target.LegendFormat, -1) {
				assert.Contains(t, first.Metric, label[1], panel.Title)
			}
		}
	}
	require.NotZero(t, asked)

	metrics := exportedMetric.FindAllStringSubmatch(page, -1)
	require.NotEmpty(t, metrics)
	for _, metric := range metrics {
		assert.True(t, strings.Contains(text, metric[1]), "no panel shows %s", metric[1])
	}
}

func TestTheDashboardShowsAnOrdinaryService(t *testing.T) {
	t.Parallel()
	sdk, err := otelenv.Setup(t.Context(), otelenv.WithPrometheusHandler())
	require.NoError(t, err)
	defer func() { assert.NoError(t, sdk.Shutdown(context.Background())) }()
	health, err := actors.New("shop-1", actors.WithMeterProvider(sdk.MeterProvider()), actors.WithLogger(slog.New(slog.DiscardHandler)))
	require.NoError(t, err)
	defer health.Close()
	routes, err := health.AddRoutes("api")
	require.NoError(t, err)
	job, err := health.AddJob("billing")
	require.NoError(t, err)
	server := httptest.NewUnstartedServer(sdk.MetricsHandler())
	server.Listener, err = health.AddListener("metrics", server.Listener)
	require.NoError(t, err)
	server.Start()
	defer server.Close()
	health.Start()
	health.SetState(messages.Running)

	require.NoError(t, job.Do(t.Context(), func(context.Context) error { return nil }))
	p := startPrometheus(t, server.URL, "")
	// The share of failures is one of rates, so they must go on between two scrapes.
	require.Eventually(t, func() bool {
		_ = routes.Do(t.Context(), "GET /orders", func(*actors.Request) error { return io.ErrUnexpectedEOF })
		samples, _ := p.query(`rate(nodehealth_route_requests_total[1m]) > 0 and on () nodehealth_route_trouble`)
		return len(samples) > 0
	}, patience, pollGap)

	page := httptest.NewRecorder()
	sdk.MetricsHandler().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	checkDashboard(t, p, page.Body.String(), func(row string) bool { return row == serviceRow })
}
