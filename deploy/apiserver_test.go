//go:build unix

package deploy_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/testkit"
)

const installKubernetes = "micromamba install -c conda-forge kubernetes-server kubernetes-client"

// kubectl runs against one API server, with this as its input.
type kubectl func(stdin string, args ...string) (output string, err error)

// startAPIServer starts a real one, and its etcd. There is no kubelet and no controller, so no pod runs.
func startAPIServer(t *testing.T) kubectl {
	dir, etcd, peers, addr := t.TempDir(), "http://"+testkit.FreeAddr(t), "http://"+testkit.FreeAddr(t), testkit.FreeAddr(t)
	write := func(name string, content []byte) string {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		return filepath.Join(dir, name)
	}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	keyFile := write("accounts.key", pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
	token := rand.Text()
	host, port, err := net.SplitHostPort(addr)
	require.NoError(t, err)

	testkit.Start(t, exec.Command(testkit.Program(t, "etcd", "apt-get install etcd-server"), "--data-dir="+filepath.Join(dir, "etcd"),
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers))
	testkit.Start(t, exec.Command(testkit.Program(t, "kube-apiserver", installKubernetes), "--etcd-servers="+etcd,
		"--bind-address="+host, "--secure-port="+port, "--cert-dir="+dir,
		"--advertise-address="+host, "--endpoint-reconciler-type=none", // the other types refuse loopback
		"--token-auth-file="+write("tokens.csv", []byte(token+",test,test,system:masters\n")), "--authorization-mode=RBAC",
		"--service-account-issuer=https://"+addr, "--service-account-key-file="+keyFile, "--service-account-signing-key-file="+keyFile,
		"--service-cluster-ip-range=10.0.0.0/24"))

	program := testkit.Program(t, "kubectl", installKubernetes)
	connection := []string{
		"--kubeconfig=" + write("kubeconfig", nil), "--cache-dir=" + filepath.Join(dir, "cache"), "--warnings-as-errors",
		"--server=https://" + addr, "--certificate-authority=" + filepath.Join(dir, "apiserver.crt"), "--token=" + token,
	}
	run := func(stdin string, args ...string) (string, error) {
		cmd := exec.Command(program, append(args, connection...)...)
		cmd.Stdin = strings.NewReader(stdin)
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		output, err := run("", "get", "namespace", "default")
		require.NoError(t, err, output)
	}, patience, 500*time.Millisecond)
	return run
}

func TestSoakARealAPIServerTakesTheManifest(t *testing.T) {
	testkit.OnlyInSoak(t)
	run, manifest := startAPIServer(t), read(t, "kubernetes/ledger.yaml")
	must := func(stdin string, args ...string) string {
		output, err := run(stdin, args...)
		require.NoError(t, err, output)
		return output
	}
	must("", "label", "namespace", "default", "pod-security.kubernetes.io/warn=restricted")
	must("", "create", "secret", "generic", "ledger", "--from-literal=token=s3cret")
	assert.Equal(t, "deployment.apps/ledger created\nservice/ledger created\npoddisruptionbudget.policy/ledger created\nservice/ledger-peers created\n",
		must(manifest, "apply", "--validate=strict", "--filename=-"))
	assert.Equal(t, "/startupz /readyz /livez", must("", "get", "deployment", "ledger", "--output=jsonpath="+
		"{..startupProbe.httpGet.path} {..readinessProbe.httpGet.path} {..livenessProbe.httpGet.path}"))

	for complaint, spoilt := range map[string]string{
		"unknown field": replaced(t, manifest, "livenessProbe:", "livenesProbe:"),
		"Invalid value": replaced(t, manifest, "periodSeconds: 3", "periodSeconds: -3"),
		"PodSecurity":   replaced(t, manifest, "runAsNonRoot: true", "runAsNonRoot: false"),
	} {
		output, err := run(spoilt, "apply", "--validate=strict", "--dry-run=server", "--filename=-")
		assert.Error(t, err, output)
		assert.Contains(t, output, complaint)
	}
}
