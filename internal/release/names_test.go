//go:build unix

package release

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/postmortem"
	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/ledger"
	"github.com/nodehealth/nodehealth/internal/wire"
	"github.com/nodehealth/nodehealth/messages"
)

var record = flag.String("record", "", "at a release, write its names to this `file`")

// names are what users' programs depend on, a line for each.
type names map[string]bool

func (n names) add(format string, args ...any) { n[fmt.Sprintf(format, args...)] = true }

func TestEveryNameOfTheReleaseIsStillThere(t *testing.T) {
	t.Parallel()
	today := names{}
	for _, info := range messages.Reasons() {
		today.add("reason %s", info.Reason)
	}
	for _, body := range bodies {
		today.addFields(reflect.TypeOf(body).Name(), reflect.TypeOf(body))
	}
	l := ledger.Start(t, ledger.Config{})
	l.AwaitReason("subscriptions/accounts/balances", "")
	l.AwaitReason("supervisors/ingest", "")
	today.addRoutes(t, l)
	l.SetFault("stream-outage") // so that there are causes and errors to show
	l.AwaitReport("a supervisor in trouble", func(r *messages.Report) bool { return r.Find("supervisors/ingest").Status == messages.Down })
	today.addMetrics(l.Must(http.MethodGet, "/metrics"))
	today.addCommands(t, l)

	if *record != "" {
		require.NoError(t, os.WriteFile(*record, []byte(strings.Join(slices.Sorted(maps.Keys(today)), "\n")+"\n"), 0o644))
	}
	for _, release := range []string{"v1", "v2"} {
		released, err := os.ReadFile("testdata/" + release + "/names.txt")
		require.NoError(t, err)
		for name := range strings.SplitSeq(strings.TrimSpace(string(released)), "\n") {
			assert.True(t, today[name], "gone since %s: %s", release, name)
		}
	}

	// A metric's type decides how it is queried. The release served this page during a stall.
	page, err := os.ReadFile("testdata/v2/metrics.txt")
	require.NoError(t, err)
	l.SetFault("actor-deadlock")
	l.AwaitStatus("/livez", http.StatusServiceUnavailable)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.Subset(t, metricTypes(l.Must(http.MethodGet, "/metrics")), metricTypes(string(page)))
	}, time.Minute, 250*time.Millisecond)
}

// bodies are what the routes and the post-mortem command encode, and the details that a component may have.
var bodies = []any{
	messages.Report{}, messages.Sample{}, postmortem.Story{}, wire.Problem{}, wire.History{}, wire.Errors{}, wire.Lost{},
	wire.SupervisorSummary{}, wire.SupervisorStatus{}, wire.SupervisorHealth{}, wire.AllSupervisorErrors{},
	wire.SupervisorErrorKinds{}, wire.SupervisorLogs{},
	messages.NodeDetails{}, messages.StoreDetails{}, messages.LeaseGroupDetails{}, messages.TopicDetails{},
	messages.SubscriptionDetails{}, messages.ExecutorDetails{}, messages.LivenessDetails{}, messages.SupervisorDetails{},
	messages.ActorsDetails{}, messages.ConditionDetails{}, messages.ProcessDetails{},
	wire.MaintenanceRequest{}, wire.Maintenance{}, messages.Advice{},
	messages.RoutesDetails{}, messages.JobDetails{}, messages.ListenerDetails{}, messages.LoopDetails{}, messages.PeersDetails{},
}

// addFields goes by the types, since an answer leaves out what is empty.
func (n names) addFields(path string, t reflect.Type) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		n.addFields(path, t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if field.Anonymous && name == "" {
				n.addFields(path, field.Type)
			} else if name = cmp.Or(name, field.Name); field.IsExported() && name != "-" {
				n.add("field %s.%s", path, name)
				if !strings.HasSuffix(path, "."+name) { // as components have components
					n.addFields(path+"."+name, field.Type)
				}
			}
		}
	}
}

// addKeys goes by an answer, for those whose types are private.
func (n names) addKeys(path string, value any) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			n.addKeys(path, element)
		}
	case map[string]any:
		for key, member := range value {
			n.add("field %s.%s", path, key)
			n.addKeys(path+"."+key, member)
		}
	}
}

func (n names) addRoutes(t *testing.T, l *ledger.Ledger) {
	client := http.Client{Timeout: time.Minute}
	for _, route := range []string{
		"GET /readyz", "GET /readyz/node", "GET /readyz/ownership", "GET /readyz/stores", "GET /readyz/topics", "GET /startupz",
		"GET /livez", "GET /livez/fatal", "GET /livez/dispatcher", "GET /livez/drivers", "GET /livez/reconcile", "GET /livez/kernel",
		"GET /livez/actor", "GET /livez/runtime", "GET /health", "GET /health/stores/events", "GET /actuator/health",
		"GET /actuator/health/stores", "GET /debug/health/", "GET /debug/health/report", "GET /debug/health/history",
		"GET /debug/health/errors", "GET /debug/health/events", "GET /supervisor", "GET /supervisor?state=true", "GET /supervisor/errors",
		"GET /supervisor/ingest/status", "GET /supervisor/ingest/health", "GET /supervisor/ingest/errors",
		"GET /supervisor/ingest/errors?types=1&last=1", "GET /supervisor/ingest/logs?level=warn&since=5m",
		"GET /debug/health/advice", "GET /debug/health/maintenance",
		"GET /", "GET /metrics", "GET /faults", "POST /faults/subscription-stuck", "DELETE /faults/subscription-stuck",
		"POST /accounts/alice/deposit", "GET /accounts/alice", "POST /activate", "POST /ingest/suspend", "POST /ingest/resume",
	} {
		method, path, _ := strings.Cut(route, " ")
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			request, err := http.NewRequest(method, l.URL+path, strings.NewReader(`{"amount": 1}`))
			require.NoError(t, err)
			response, err := client.Do(request)
			require.NoError(t, err)
			defer response.Body.Close()
			require.Equal(t, http.StatusOK, response.StatusCode)
			mediaType, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
			n.add("route %s %s", route, mediaType)
			var body any
			if privateBody.MatchString(path) && json.NewDecoder(response.Body).Decode(&body) == nil {
				n.addKeys(path, body)
			}
		}, time.Minute, 50*time.Millisecond, route)
	}
}

var (
	privateBody = regexp.MustCompile(`^/(accounts|activate|ingest|faults|actuator/health/)`)
	series      = regexp.MustCompile(`(?m)^(nodehealth_\w+)\{(.*)\}`)
	metricType  = regexp.MustCompile(`(?m)^# TYPE nodehealth_.*`)
	label       = regexp.MustCompile(`(nodehealth_\w+)=`)
	flagInHelp  = regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[\w-]+)`)
)

func dependsOnTheMachine(metric string) bool {
	return strings.Contains(metric, "nodehealth_process_descriptors") || strings.Contains(metric, "nodehealth_process_memory")
}

func metricTypes(page string) []string {
	return slices.DeleteFunc(metricType.FindAllString(page, -1), dependsOnTheMachine)
}

func (n names) addMetrics(page string) {
	for _, s := range series.FindAllStringSubmatch(page, -1) {
		if dependsOnTheMachine(s[1]) {
			continue
		}
		for _, l := range label.FindAllStringSubmatch(s[2], -1) {
			n.add("metric %s %s", s[1], l[1])
		}
	}
}

func (n names) addCommands(t *testing.T, l *ledger.Ledger) {
	run := func(line string) []byte {
		args := strings.Fields(line)
		program, err := testkit.Build("github.com/nodehealth/nodehealth/cmd/" + args[0])
		require.NoError(t, err)
		output, _ := exec.Command(program, args[1:]...).Output() // what a failure leaves out is found to be gone
		return output
	}
	for _, command := range []string{
		"ledger", "nodehealth check", "nodehealth status", "nodehealth errors", "nodehealth fleet", "nodehealth postmortem",
		"nodehealth sim run", "nodehealth sim whatif", "nodehealth sim swarm", "nodehealth sim replay",
		"nodehealth maintenance", "nodehealth advise",
	} {
		for _, found := range flagInHelp.FindAllSubmatch(run(command+" --help"), -1) {
			n.add("flag %s %s", command, found[1])
		}
	}
	for _, command := range []string{"errors", "fleet"} {
		var body any
		require.NoError(t, json.Unmarshal(run("nodehealth "+command+" --json --timeout=1m "+l.URL), &body))
		n.addKeys(command, body)
	}
}
