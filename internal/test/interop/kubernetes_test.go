package interop_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

const kubernetesExamples = "../../../examples/kubernetes/"

// An apiServer is a real kube-apiserver on its own etcd. It has no controllers and no nodes.
type apiServer struct {
	kubectl string
	flags   []string
}

func startAPIServer(t *testing.T) apiServer {
	etcd := peer.Find(t, "GYMD_ETCD", "etcd 3.4 or later")
	program := peer.Find(t, "GYMD_KUBE_APISERVER", "kube-apiserver 1.30 or later")
	kubectl := peer.Find(t, "GYMD_KUBECTL", "the kubectl of that kube-apiserver")
	dir, addrs, token := t.TempDir(), unusedAddrs(t, 2), rand.Text()
	file := func(name string, content []byte) string {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		return filepath.Join(dir, name)
	}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	keyFile := file("key.pem", pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
	_, port, _ := net.SplitHostPort(addrs[1])

	peer.Start(t, regexp.MustCompile("ready to serve client requests"), etcd, "--data-dir", filepath.Join(dir, "etcd"),
		"--listen-client-urls", "http://"+addrs[0], "--advertise-client-urls", "http://"+addrs[0],
		"--listen-peer-urls", "http://127.0.0.1:0", "--unsafe-no-fsync")
	peer.Start(t, regexp.MustCompile("Serving securely"), program, "--etcd-servers", "http://"+addrs[0],
		"--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--secure-port", port, "--cert-dir", dir,
		"--endpoint-reconciler-type", "none", // it refuses a loopback address
		"--service-cluster-ip-range", "10.0.0.0/24", "--token-auth-file", file("tokens.csv", []byte(token+",admin,admin,system:masters\n")),
		"--service-account-key-file", keyFile, "--service-account-signing-key-file", keyFile, "--service-account-issuer", "https://"+addrs[1],
		"--disable-admission-plugins", "ServiceAccount") // no controller makes the default account

	api := apiServer{kubectl, []string{
		"--kubeconfig", file("kubeconfig", nil), "--cache-dir", filepath.Join(dir, "cache"),
		"--server", "https://" + addrs[1], "--certificate-authority", filepath.Join(dir, "apiserver.crt"), "--token", token,
	}}
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		out, err := api.run(t, nil, "get", "--raw", "/readyz")
		assert.NoError(collect, err, out)
	}, 2*time.Minute, 250*time.Millisecond)
	return api
}

// run runs kubectl with input as JSON. It takes a warning for an error.
func (api apiServer) run(t *testing.T, input any, args ...string) (output string, err error) {
	data, err := json.Marshal(input)
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), api.kubectl, append(append(args, "--warnings-as-errors"), api.flags...)...)
	cmd.Stdin = strings.NewReader(string(data))
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (api apiServer) must(t *testing.T, args ...string) string {
	t.Helper()
	out, err := api.run(t, nil, args...)
	require.NoError(t, err, out)
	return out
}

// A deployment is an overlay as the API server holds it: each object by "Kind/name".
type deployment map[string]json.RawMessage

func (api apiServer) deployment(t *testing.T, namespace string) deployment {
	var list struct{ Items []json.RawMessage }
	out := api.must(t, "get", "statefulset,service,hpa,pdb,networkpolicy,secret", "-n", namespace, "-o", "json")
	require.NoError(t, json.Unmarshal([]byte(out), &list))
	d := deployment{}
	for _, item := range list.Items {
		var o struct {
			Kind     string
			Metadata struct{ Name string }
		}
		require.NoError(t, json.Unmarshal(item, &o))
		d[o.Kind+"/"+o.Metadata.Name] = item
	}
	return d
}

// field decodes what is at a path of keys, such as spec.template, in one of the objects.
func field[T any](t *testing.T, d deployment, name, path string) (value T) {
	t.Helper()
	data := d[name]
	for key := range strings.SplitSeq(path, ".") {
		var members map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(data, &members), "%s has no %s", name, path)
		data = members[key]
	}
	require.NoError(t, json.Unmarshal(data, &value), "%s has no %s", name, path)
	return value
}

func TestTheKubernetesManifests(t *testing.T) {
	peer.DependOn(t, kubernetesExamples+"*/*.yaml")
	api := startAPIServer(t)
	for mode, secrets := range map[string][]string{"simulation": {"token", "agent-token"}, "production": {"agent-token"}} {
		t.Run(mode, func(t *testing.T) {
			namespace := "gymd-" + mode
			api.must(t, "apply", "--validate=strict", "-k", kubernetesExamples+mode)
			create := []string{"create", "secret", "generic", "gymd-tokens", "-n", namespace}
			for _, key := range secrets {
				create = append(create, fmt.Sprintf("--from-literal=%s=the-%s", key, key))
			}
			api.must(t, create...)
			d := api.deployment(t, namespace)

			assertThePodIsRestricted(t, api, d, namespace)
			assertAllSelectThePod(t, d)
			runReplicas(t, d, mode)
		})
	}
}

// assertThePodIsRestricted makes the pod as the StatefulSet's controller would, since Pod Security refuses only pods.
func assertThePodIsRestricted(t *testing.T, api apiServer, d deployment, namespace string) {
	spec := field[object](t, d, statefulSet, "spec.template.spec")
	for _, claim := range field[[]struct{ Metadata struct{ Name string } }](t, d, statefulSet, "spec.volumeClaimTemplates") {
		name := claim.Metadata.Name
		spec["volumes"] = append(spec["volumes"].([]any), object{"name": name, "persistentVolumeClaim": object{"claimName": name + "-gymd-0"}})
	}
	pod := object{"apiVersion": "v1", "kind": "Pod", "metadata": object{"name": "gymd-0"}, "spec": spec}
	create := []string{"create", "--validate=strict", "--dry-run=server", "-n", namespace, "-f", "-"}
	out, err := api.run(t, pod, create...)
	require.NoError(t, err, out)

	delete(spec, "securityContext")
	out, _ = api.run(t, pod, create...)
	assert.Contains(t, out, `is forbidden: violates PodSecurity "restricted:latest"`)
}

// assertAllSelectThePod checks what the API server doesn't: that the objects refer to each other.
func assertAllSelectThePod(t *testing.T, d deployment) {
	labels := field[object](t, d, statefulSet, "spec.template.metadata.labels")
	for name, path := range map[string]string{
		"Service/gymd": "spec.selector", "Service/gymd-peers": "spec.selector",
		"PodDisruptionBudget/gymd": "spec.selector.matchLabels", "NetworkPolicy/gymd": "spec.podSelector.matchLabels",
	} {
		assert.Equal(t, labels, field[object](t, d, name, path), name)
	}
	target := field[struct{ Kind, Name string }](t, d, autoscaler, "spec.scaleTargetRef")
	assert.Equal(t, statefulSet, target.Kind+"/"+target.Name)

	peers := "Service/" + field[string](t, d, statefulSet, "spec.serviceName")
	assert.Equal(t, "None", field[string](t, d, peers, "spec.clusterIP"))
	assert.True(t, field[bool](t, d, peers, "spec.publishNotReadyAddresses"))
}
