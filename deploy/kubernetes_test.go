//go:build unix

package deploy_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/nodehealth/nodehealth/internal/testkit"
	"github.com/nodehealth/nodehealth/internal/testkit/collector"
	"github.com/nodehealth/nodehealth/internal/testkit/ledger"
	"github.com/nodehealth/nodehealth/messages"
)

// pod is what these tests need of the manifest. benchmarks/conformance decodes all of it.
type pod struct {
	GraceSeconds int `yaml:"terminationGracePeriodSeconds"`
	Containers   []container
	Security     struct {
		RunAsGroup int `yaml:"runAsGroup"`
		FSGroup    int `yaml:"fsGroup"`
	} `yaml:"securityContext"`
}

type container struct {
	Args        []string
	Startup     probe  `yaml:"startupProbe"`
	Readiness   probe  `yaml:"readinessProbe"`
	Liveness    probe  `yaml:"livenessProbe"`
	MessagePath string `yaml:"terminationMessagePath"`
	Env         []variable
	Mounts      []struct {
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
}

type variable struct {
	Name string
	From struct {
		Secret struct {
			Name, Key string
			Optional  bool
		} `yaml:"secretKeyRef"`
	} `yaml:"valueFrom"`
}

type probe struct {
	Get       struct{ Path string } `yaml:"httpGet"`
	Period    int                   `yaml:"periodSeconds"`
	Threshold int                   `yaml:"failureThreshold"`
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }

func readPod(t *testing.T) pod {
	var deployment struct {
		Spec struct{ Template struct{ Spec pod } }
	}
	require.NoError(t, yaml.Unmarshal([]byte(read(t, "kubernetes/ledger.yaml")), &deployment))
	require.Len(t, deployment.Spec.Template.Spec.Containers, 1)
	return deployment.Spec.Template.Spec
}

// start runs the container's arguments with its volume and its termination message in temporary
// folders, on the kit's loopback address and with an embedded NATS server.
func (c container) start(t *testing.T, config ledger.Config) (l *ledger.Ledger, messageFile string) {
	config.Data, messageFile = t.TempDir(), filepath.Join(t.TempDir(), "termination-log")
	args := strings.Join(c.Args, "\n")
	args = replaced(t, args, "$(POD_NAME)", "ledger-7d9c5b6f4-x2x9k")
	args = replaced(t, args, "--listen="+flagValue(t, c.Args, "--listen")+"\n", "")
	args = replaced(t, args, "--nats="+flagValue(t, c.Args, "--nats")+"\n", "")
	args = replaced(t, args, "--data="+c.Mounts[0].Path, "--data="+config.Data)
	args = replaced(t, args, "--termination-log="+c.MessagePath, "--termination-log="+messageFile)
	port, peer := strconv.Itoa(int(testkit.FreeGossipAddr(t).Port())), flagValue(t, c.Args, "--join")
	args = replaced(t, args, "$(POD_IP)]:7946", "127.0.0.1]:"+port)
	args = replaced(t, args, peer, "localhost:"+port) // as the service of a single pod
	config.Env = append(config.Env, "NODEHEALTH_GOSSIP_KEY=sixteen bytes or more")
	config.Args = append(strings.Split(args, "\n"), config.Args...)
	return ledger.Start(t, config), messageFile
}

// probed returns what the startup, readiness and liveness probes are answered.
func (c container) probed(l *ledger.Ledger) (statuses [3]int) {
	for i, p := range []probe{c.Startup, c.Readiness, c.Liveness} {
		statuses[i], _ = l.Get(p.Get.Path)
	}
	return statuses
}

func TestDrillThePodOutlivesAnOutageAndExplainsItsRestart(t *testing.T) {
	t.Parallel()
	c := readPod(t).Containers[0]
	l, messageFile := c.start(t, ledger.Config{})
	require.Equal(t, [3]int{200, 200, 200}, c.probed(l))

	l.SetFault("store-outage")
	l.AwaitReason("stores/events", messages.ReasonLostContact)
	require.Equal(t, [3]int{200, 503, 200}, c.probed(l))
	l.Must(http.MethodGet, "/readyz/node") // what the manifest advises for Proto.Actor's provider
	l.ClearFault("store-outage")
	l.AwaitStatus(c.Readiness.Get.Path, 200)

	l.SetFault("actor-deadlock")
	l.AwaitStatus(c.Liveness.Get.Path, 503)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		message, _ := os.ReadFile(messageFile)
		require.Regexp(t, `^stalled: .*account\.go:\d+`, string(message))
	}, patience, pollGap)

	l.Terminate()
	l.AwaitReason(messages.PathNode, messages.ReasonNotRunning)
	require.Equal(t, [3]int{200, 503, 200}, c.probed(l), "it serves on, unready, through the drain delay")
	l.Kill()
	assert.Contains(t, read(t, messageFile), "stalled: ", "the drain ends the stall, and must keep its message")

	l.Restart()
	report := l.AwaitReport("the previous run", func(r *messages.Report) bool { return r.PostMortem.Previous != nil })
	assert.Equal(t, messages.EndedStalled, report.PostMortem.Previous.Ending)
}

func TestDrillAShutdownFitsTheGracePeriodThoughNATSAndTheCollectorHang(t *testing.T) {
	t.Parallel()
	p := readPod(t)
	c := p.Containers[0]
	hung := collector.Start(t, collector.HTTP)
	hung.Delay(time.Hour)
	// The delay is a plain wait, so it is taken off both sides.
	left := seconds(p.GraceSeconds) - duration(t, flagValue(t, c.Args, "--drain-delay"))
	l, _ := c.start(t, ledger.Config{Args: []string{"--drain-delay=0"}, Env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + hung.URL}})
	l.SetFault("store-hang")
	l.AwaitStatus(c.Readiness.Get.Path, 503)

	l.Terminate()
	select {
	case <-l.Done():
		require.NoError(t, l.Wait())
	case <-time.After(left):
		require.Fail(t, "the kubelet would have killed it")
	}
	assert.Positive(t, hung.Requests())
}

func TestTheProbesLeaveTimeToNotice(t *testing.T) {
	c := readPod(t).Containers[0]
	assert.GreaterOrEqual(t, duration(t, flagValue(t, c.Args, "--drain-delay")), seconds(c.Readiness.Period*c.Readiness.Threshold),
		"the readiness probe must fail before the drain ends")
	assert.GreaterOrEqual(t, seconds(c.Liveness.Period*(c.Liveness.Threshold-1)), 2*scrapeInterval(t),
		"Prometheus must see that a node is not live before it is restarted")
}

func TestThePodMayReplayALongLog(t *testing.T) {
	startup := readPod(t).Containers[0].Startup
	limit := seconds(startup.Period * startup.Threshold)
	assert.GreaterOrEqual(t, limit, 30*time.Minute)

	var deployment struct {
		Spec struct {
			Deadline int `yaml:"progressDeadlineSeconds"`
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(read(t, "kubernetes/ledger.yaml")), &deployment))
	assert.Greater(t, seconds(deployment.Spec.Deadline), limit)
}

func TestThePodCanWriteToAClaimedVolume(t *testing.T) {
	security := readPod(t).Security
	assert.NotZero(t, security.FSGroup)
	assert.Equal(t, security.RunAsGroup, security.FSGroup)
}

func TestThePodDoesNotStartWithoutItsSecrets(t *testing.T) {
	token := variable{Name: "NODEHEALTH_TOKEN"}
	token.From.Secret.Name, token.From.Secret.Key = "ledger", "token"
	key := variable{Name: "NODEHEALTH_GOSSIP_KEY"}
	key.From.Secret.Name, key.From.Secret.Key = "ledger", "gossip-key"
	assert.Subset(t, readPod(t).Containers[0].Env, []variable{token, key})
}

func TestThePodsFindEachOtherThoughTheyAreUnready(t *testing.T) {
	name, _, _ := strings.Cut(flagValue(t, readPod(t).Containers[0].Args, "--join"), ":")
	for documents := yaml.NewDecoder(strings.NewReader(read(t, "kubernetes/ledger.yaml"))); ; {
		var service struct {
			Metadata struct{ Name string }
			Spec     struct {
				ClusterIP string `yaml:"clusterIP"`
				NotReady  bool   `yaml:"publishNotReadyAddresses"`
			}
		}
		require.NoError(t, documents.Decode(&service), "there is no service %s", name)
		if service.Metadata.Name == name {
			assert.Equal(t, "None", service.Spec.ClusterIP)
			assert.True(t, service.Spec.NotReady)
			return
		}
	}
}
