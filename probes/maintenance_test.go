package probes_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/wire"
	"github.com/nodehealth/nodehealth/probes"
	"github.com/nodehealth/nodehealth/probes/internal/nodetest"
)

const (
	maintenanceRoute = "/debug/health/maintenance"
	newDisk          = `{"for": "30m", "reason": "a <b>new</b> disk", "unready": true}`
)

func change(handler http.Handler, method, body string, headers ...string) reply {
	r := httptest.NewRequest(method, maintenanceRoute, strings.NewReader(body))
	r.Header = request(maintenanceRoute, headers...).Header
	response := record(handler, r)
	return reply{response.Code, response.Body.String()}
}

func TestAMaintenanceIsBegunShownAndEnded(t *testing.T) {
	nodetest.InBubble(t, func(t *testing.T, node *nodetest.Node) {
		handler := mounted(t, node)
		begun := change(handler, http.MethodPut, newDisk)
		require.Equal(t, 200, begun.code, begun.body)
		assert.Equal(t, "a <b>new</b> disk", decode[wire.Maintenance](t, begun).Maintenance.Reason)
		assert.Equal(t, begun, get(handler, maintenanceRoute))
		assert.Contains(t, get(handler, "/readyz").body, "[-]node failed: maintenance\n")
		for _, route := range openRoutes {
			assert.NotContains(t, get(handler, route).body, "new", route)
		}

		change(handler, http.MethodDelete, "").requireJSON(t, 200, `{"node": "node-1", "maintenance": null}`)
		assert.Equal(t, 200, get(handler, "/readyz").code)
	})
}

func TestOnlyAnOperatorChangesAMaintenance(t *testing.T) {
	nodetest.InBubble(t, func(t *testing.T, node *nodetest.Node) {
		diagnostics := func(access probes.Access, options ...probes.DiagnosticsOption) http.Handler {
			handler, err := probes.Diagnostics(node.NodeHealth, access, options...)
			require.NoError(t, err)
			return handler
		}
		secret, byHost := diagnostics(probes.Secret("sesame")), diagnostics(probes.GuardedByHost())
		refusals := func(method string) {
			assert.Equal(t, 401, change(secret, method, newDisk).code)
			assert.Equal(t, 401, change(secret, method, newDisk, "Authorization", "Bearer guess").code)
			assert.Equal(t, 405, change(diagnostics(probes.GuardedByHost(), probes.ReadOnly()), method, newDisk).code)
			assert.Equal(t, 405, change(probes.Handler(node.NodeHealth), method, newDisk).code)
			for _, handler := range []http.Handler{secret, byHost} {
				for _, page := range [][]string{
					{"Origin", "https://elsewhere.example"}, {"Origin", "null"}, {"Sec-Fetch-Site", "cross-site"},
					{"Origin", "http://example.com", "Sec-Fetch-Site", "same-origin"}, // the request's own host
				} {
					assert.Equal(t, 403, change(handler, method, newDisk, append(page, "Authorization", "Bearer sesame")...).code, page)
				}
			}
		}
		refusals(http.MethodPut)
		assert.Equal(t, 405, change(byHost, http.MethodPost, newDisk).code, "which a form can send")
		assert.True(t, node.Ready())

		require.Equal(t, 200, change(secret, http.MethodPut, newDisk, "Authorization", "Bearer sesame").code)
		refusals(http.MethodDelete)
		assert.False(t, node.Ready())
	})
}

func TestABadRequestForAMaintenanceSaysWhy(t *testing.T) {
	nodetest.InBubble(t, func(t *testing.T, node *nodetest.Node) {
		for body, want := range map[string]string{
			"":                "the body must be like",
			newDisk + newDisk: "with nothing after it",
			`{"for": "30m", "reason": "x", "unready": true, "noRestarts": true}`: `unknown field "noRestarts"`,
			`{"for": "30", "reason": "x", "unready": true}`:                      `"for" is "30"`,
			`{"for": "48h", "reason": "x", "unready": true}`:                     "at most 24h",
			`{"reason": "` + strings.Repeat("x", 5000) + `"}`:                    "the limit of 4096 bytes",
		} {
			refusal := change(mounted(t, node), http.MethodPut, body)
			assert.Equal(t, 400, refusal.code)
			var problem wire.Problem
			require.NoError(t, json.Unmarshal([]byte(refusal.body), &problem))
			assert.Contains(t, problem.Error, want)
			assert.True(t, node.Ready())
		}
	})
}
