package probes_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/actors"
	"github.com/nodehealth/nodehealth/messages"
	"github.com/nodehealth/nodehealth/probes"
	"github.com/nodehealth/nodehealth/probes/internal/nodetest"
)

func TestActuatorHasSpringsShapeAndNoDegraded(t *testing.T) {
	nodetest.InBubble(t, func(t *testing.T, node *nodetest.Node) {
		node.Condition("cache", messages.Degraded)
		handler := probes.Handler(node.NodeHealth)
		get(handler, "/actuator/health").requireJSON(t, 200, `{"status": "UP", "groups": ["liveness", "readiness"], "components": {
			"node": {"status": "UP"}, "ownership": {"status": "UP"}, "stores": {"status": "UP"}, "secondaryStores": {"status": "UP"},
			"topics": {"status": "UP"}, "subscriptions": {"status": "UP"}, "executor": {"status": "UP"}, "liveness": {"status": "UP"},
			"conditions": {"status": "UP"}}}`)
		assert.Equal(t, 404, get(handler, "/actuator/health/db").code)
		assert.Equal(t, 404, get(handler, "/actuator/env").code)

		const actuator, plain = "application/vnd.spring-boot.actuator.v3+json", "application/json"
		for accept, want := range map[string]string{"": actuator, "*/*": actuator, actuator + ", " + plain: actuator, plain: plain} {
			assert.Equal(t, want, record(handler, request("/actuator/health", "Accept", accept)).Header().Get("Content-Type"), accept)
		}
	})
}

func TestActuatorFollowsALife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := nodetest.Starting(t)
		handler := probes.Handler(node.NodeHealth)
		expect := func(root, readiness, liveness, stores string) {
			t.Helper()
			for path, status := range map[string]string{"": root, "/readiness": readiness, "/liveness": liveness, "/stores": stores} {
				answer := get(handler, "/actuator/health"+path)
				assert.Regexp(t, `^\{"status":"`+status+`"`, answer.body, path)
				assert.Equal(t, map[bool]int{true: 200, false: 503}[status == "UP"], answer.code, path)
			}
		}
		expect("DOWN", "DOWN", "UP", "UP")
		node.SetState(messages.Running)
		expect("UP", "UP", "UP", "UP")
		node.Stall()
		expect("DOWN", "UP", "DOWN", "UP")
		node.Unstall()
		node.LoseStore()
		expect("DOWN", "DOWN", "UP", "DOWN")
		node.SetState(messages.Stopping)
		expect("OUT_OF_SERVICE", "OUT_OF_SERVICE", "UP", "DOWN")
		node.Crash()
		expect("DOWN", "DOWN", "DOWN", "DOWN")
	})
}

func TestActuatorShowsAStuckJobAndNamesNoRoute(t *testing.T) {
	nodetest.InBubble(t, func(t *testing.T, node *nodetest.Node) {
		routes, err := node.AddRoutes("api")
		require.NoError(t, err)
		job, err := node.AddJob("billing")
		require.NoError(t, err)
		release := make(chan struct{})
		defer close(release)
		go func() { _ = job.Do(t.Context(), func(context.Context) error { <-release; return nil }) }()
		node.Until(func() bool { return !node.Live() })
		for range 3 {
			require.Error(t, routes.Do(t.Context(), "GET /secret", func(*actors.Request) error { return assert.AnError }))
		}
		nodetest.Pass(2 * time.Second)

		handler := probes.Handler(node.NodeHealth, probes.WithComponentNames())
		get(handler, "/actuator/health/routes").requireJSON(t, 200, `{"status": "UP", "components": {"api": {"status": "UP"}}}`)
		get(handler, "/actuator/health/jobs").requireJSON(t, 503, `{"status": "DOWN", "components": {"billing": {"status": "DOWN"}}}`)
		get(handler, "/health/routes/api").requireJSON(t, 200, `{"status": "DEGRADED", "reason": "mostly_failing"}`)
		assert.Contains(t, get(handler, "/livez").body, "[-]job failed")
	})
}
