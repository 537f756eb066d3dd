//go:build unix

package deploy_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit"
)

// alertmanager is a real one, and the webhook to which it routes everything.
type alertmanager struct {
	addr     string
	notified sync.Map // "STATUS NAME" -> notice
}

type notice struct {
	Status              string
	Labels, Annotations map[string]string
}

func startAlertmanager(t *testing.T) *alertmanager {
	a, dir := &alertmanager{addr: testkit.FreeAddr(t)}, t.TempDir()
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message struct{ Alerts []notice }
		_ = json.NewDecoder(r.Body).Decode(&message) // one that is cut off is never awaited
		for _, n := range message.Alerts {
			a.notified.Store(n.Status+" "+n.Labels["alertname"], n)
		}
	}))
	t.Cleanup(webhook.Close)
	config := filepath.Join(dir, "alertmanager.yml")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `
route: {receiver: test, group_by: [job, alertname], group_wait: 0s, group_interval: 1s}
receivers: [{name: test, webhook_configs: [{url: %q}]}]`, webhook.URL), 0o600))
	testkit.Start(t, exec.Command(testkit.Program(t, "prometheus-alertmanager", "apt-get install prometheus-alertmanager"),
		"--config.file="+config, "--storage.path="+dir, "--web.listen-address="+a.addr,
		"--cluster.listen-address=")) // or it would gossip on every interface
	return a
}

// await waits for a notification, such as "firing NodeHealthStoreDown".
func (a *alertmanager) await(t *testing.T, what string) notice {
	t.Helper()
	require.Eventually(t, func() bool { return a.has(what) }, patience, pollGap, what)
	found, _ := a.notified.Load(what)
	assert.Contains(t, found.(notice).Annotations["runbook_url"], "reasons.md")
	return found.(notice)
}

func (a *alertmanager) has(what string) bool {
	_, has := a.notified.Load(what)
	return has
}
