//go:build unix

package deploy_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/ledger"
)

const installPrometheus = "apt-get install prometheus"

type alert struct {
	Alert, Expr string
	Labels      struct{ Severity string }
}

func readAlerts(t *testing.T) []alert {
	var file struct{ Groups []struct{ Rules []alert } }
	require.NoError(t, yaml.Unmarshal([]byte(read(t, "prometheus/alerts.yml")), &file))
	require.Len(t, file.Groups, 1)
	return file.Groups[0].Rules
}

func scrapeInterval(t *testing.T) time.Duration {
	var config struct {
		Global struct {
			Interval time.Duration `yaml:"scrape_interval"`
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(read(t, "prometheus/prometheus.yml")), &config))
	require.Positive(t, config.Global.Interval)
	return config.Global.Interval
}

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	cmd := exec.Command(testkit.Program(t, "promtool", installPrometheus), args...)
	cmd.Stdin = strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestTheAlertRulesPassTheirUnitTests(t *testing.T) {
	promtool(t, "", "check", "config", "prometheus/prometheus.yml")
	promtool(t, "", "test", "rules", "prometheus/alerts_test.yml")
	tests := read(t, "prometheus/alerts_test.yml")
	for _, a := range readAlerts(t) {
		assert.Regexp(t, "alertname: "+a.Alert+`\s+exp_alerts:\s+- `, tests, "no test has it fire")
		assert.Contains(t, tests, "alertname: "+a.Alert+", exp_alerts: []", "no test has it silent")
	}
}

// prometheus is the address of a real one.
type prometheus string

// startPrometheus uses the shipped configuration and rules, at a faster pace. more is added to the configuration.
func startPrometheus(t *testing.T, targetURL, more string) prometheus {
	config := replaced(t, read(t, "prometheus/prometheus.yml"), "127.0.0.1:8080", strings.TrimPrefix(targetURL, "http://")) + more
	rules := read(t, "prometheus/alerts.yml")
	for _, slow := range [][2]string{{"for: 1m", "for: 1s"}, {"for: 2m", "for: 1s"}, {"[1h]", "[2s]"}} {
		rules = replaced(t, rules, slow[0], slow[1])
	}
	dir, addr := t.TempDir(), testkit.FreeAddr(t)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(replaced(t, config, "15s", "500ms")), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "alerts.yml"), []byte(rules), 0o600))
	testkit.Start(t, exec.Command(testkit.Program(t, "prometheus", installPrometheus), "--web.listen-address="+addr,
		"--config.file="+filepath.Join(dir, "prometheus.yml"), "--storage.tsdb.path="+filepath.Join(dir, "data"),
		"--rules.alert.resend-delay=1s"))
	return prometheus(addr)
}

type sample struct {
	Metric map[string]string
	Value  [2]json.RawMessage // the time, and the value as a string
}

func (p prometheus) query(query string) ([]sample, error) {
	response, err := http.PostForm("http://"+string(p)+"/api/v1/query", url.Values{"query": {query}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct{ Result []sample }
	}
	err = json.NewDecoder(response.Body).Decode(&answer)
	if answer.Error != "" {
		err = errors.New(answer.Error)
	}
	return answer.Data.Result, err
}

// await waits until a query returns a number, and returns all that it did then.
func (p prometheus) await(t *testing.T, query string) (samples []sample) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		var err error
		samples, err = p.query(query)
		require.NoError(t, err)
		require.NotEmpty(t, samples)
		require.NotEqual(t, `"NaN"`, string(samples[0].Value[1]))
	}, patience, pollGap, query)
	return samples
}

var selector = regexp.MustCompile(`nodehealth_(ready|live|\w+\{[^}]*\})`)

// startMonitoredLedger returns once Prometheus has seen the ledger ready.
func startMonitoredLedger(t *testing.T) (*ledger.Ledger, prometheus, *alertmanager) {
	l := ledger.Start(t, ledger.Config{Args: []string{"--gossip", "127.0.0.1:0"}})
	alerts := startAlertmanager(t)
	p := startPrometheus(t, l.URL, "alerting: {alertmanagers: [{static_configs: [{targets: ['"+alerts.addr+"']}]}]}\n")
	p.await(t, "nodehealth_ready == 1")
	return l, p, alerts
}

func TestDrillPrometheusTellsAlertmanagerOfAnOutage(t *testing.T) {
	t.Parallel()
	l, p, alerts := startMonitoredLedger(t)
	l.SetFault("store-outage")
	l.SetFault("stream-outage")
	p.await(t, `ALERTS{alertname="NodeHealthNoNodeReady", job="ledger"}`)
	p.await(t, `ALERTS{alertname="NodeHealthStoreDown", nodehealth_component="stores/events"}`)
	p.await(t, `ALERTS{alertname="NodeHealthSupervisorDown", nodehealth_component="supervisors/ingest"}`)
	assert.Equal(t, "No node of ledger is ready.", alerts.await(t, "firing NodeHealthNoNodeReady").Annotations["summary"])
	assert.Equal(t, "critical", alerts.await(t, "firing NodeHealthSupervisorDown").Labels["severity"])
	p.await(t, "min_over_time(nodehealth_live[1h]) == 1")

	l.ClearFault("store-outage")
	l.ClearFault("stream-outage")
	p.await(t, `absent(ALERTS{alertname=~"NodeHealth(NoNodeReady|StoreDown)"})`)
	alerts.await(t, "resolved NodeHealthNoNodeReady")
}

func TestDrillTheAlertsAndTheDashboardNameRealSeries(t *testing.T) {
	t.Parallel()
	l, p, alerts := startMonitoredLedger(t)
	l.SetFault("stream-outage") // some series exist only once there has been an error
	l.Reload(ledger.ShortOptions + "observeOnly: true")
	l.SetFault("actor-deadlock")
	assert.Contains(t, alerts.await(t, "firing NodeHealthRestartPutOff").Annotations["summary"], "observeOnly")

	page := l.Must(http.MethodGet, "/metrics")
	promtool(t, page, "check", "metrics")
	// The unit tests make their own series up, so they cannot tell a name that no node exports.
	for _, a := range readAlerts(t) {
		selectors := selector.FindAllString(a.Expr, -1)
		require.NotEmpty(t, selectors, a.Alert)
		for _, s := range selectors {
			p.await(t, s)
		}
	}
	checkDashboard(t, p, page, func(row string) bool { return row != serviceRow })
}

func TestDrillPrometheusTellsAlertmanagerOfANodeThatIsGone(t *testing.T) {
	t.Parallel()
	l, p, alerts := startMonitoredLedger(t)
	l.Kill()
	alerts.await(t, "firing NodeHealthNoNodeReporting")
	p.await(t, `absent_over_time(nodehealth_ready[4s])`) // twice as long as the rule looks back here
	p.await(t, `ALERTS{alertname="NodeHealthNoNodeReporting", alertstate="firing"}`)
	l.Restart()
	alerts.await(t, "resolved NodeHealthNoNodeReporting")
}
