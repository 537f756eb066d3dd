package conformance_test

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	policy "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/yaml"
)

const manifestFile = "../../deploy/kubernetes/ledger.yaml"

// decodeStrictly refuses unknown and repeated fields, as an API server does for kubectl.
func decodeStrictly(manifest []byte) (objects []runtime.Object, err error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(apps.AddToScheme(scheme), core.AddToScheme(scheme), policy.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	decoder := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()
	documents := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(manifest)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return nil, err
		}
		object, _, err := decoder.Decode(document, nil, nil)
		if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
}

func TestTheManifestDecodesStrictlyAndItsPartsMeet(t *testing.T) {
	manifest, err := os.ReadFile(manifestFile)
	require.NoError(t, err)
	objects, err := decodeStrictly(manifest)
	require.NoError(t, err)
	require.Len(t, objects, 4)
	deployment, service, budget := objects[0].(*apps.Deployment), objects[1].(*core.Service), objects[2].(*policy.PodDisruptionBudget)

	pod := deployment.Spec.Template
	for _, selector := range []map[string]string{deployment.Spec.Selector.MatchLabels, service.Spec.Selector, budget.Spec.Selector.MatchLabels} {
		assert.Equal(t, pod.Labels, selector)
	}
	container := pod.Spec.Containers[0]
	port := container.Ports[0]
	for _, target := range []intstr.IntOrString{
		container.StartupProbe.HTTPGet.Port, container.ReadinessProbe.HTTPGet.Port, container.LivenessProbe.HTTPGet.Port,
		service.Spec.Ports[0].TargetPort,
	} {
		assert.Equal(t, intstr.FromString(port.Name), target)
	}
	number := strconv.Itoa(int(port.ContainerPort))
	assert.Contains(t, container.Args, "--listen=:"+number)
	assert.Equal(t, number, pod.Annotations["prometheus.io/port"])
	assert.Equal(t, pod.Spec.Volumes[0].Name, container.VolumeMounts[0].Name)

	peers := objects[3].(*core.Service)
	assert.Equal(t, pod.Labels, peers.Spec.Selector)
	for i, gossip := range container.Ports[1:] {
		assert.Equal(t, core.ServicePort{Name: gossip.Name, Protocol: gossip.Protocol, Port: gossip.ContainerPort, TargetPort: intstr.FromString(gossip.Name)}, peers.Spec.Ports[i])
		assert.Contains(t, container.Args, "--join="+peers.Name+":"+strconv.Itoa(int(gossip.ContainerPort)))
	}

	// To the decoder these are mere strings.
	assert.Equal(t, core.TerminationMessageFallbackToLogsOnError, container.TerminationMessagePolicy)
	assert.Equal(t, policy.AlwaysAllow, *budget.Spec.UnhealthyPodEvictionPolicy)
}

func TestAMisspeltFieldOfTheManifestWouldBeRefused(t *testing.T) {
	manifest, err := os.ReadFile(manifestFile)
	require.NoError(t, err)
	_, err = decodeStrictly(bytes.Replace(manifest, []byte("livenessProbe"), []byte("livenessprobe"), 1))
	require.ErrorContains(t, err, "unknown field")
}
