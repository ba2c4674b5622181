package interop_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/client"
)

const (
	statefulSet = "StatefulSet/gymd"
	autoscaler  = "HorizontalPodAutoscaler/gymd"
)

type containerSpec struct {
	Command, Args []string
	Env           []struct {
		Name, Value string
		ValueFrom   struct {
			FieldRef     struct{ FieldPath string }
			SecretKeyRef struct{ Name, Key string }
		}
	}
	Ports []struct {
		Name          string
		ContainerPort int
	}
	VolumeMounts []struct{ Name, MountPath string }
	Resources    struct{ Limits struct{ Memory string } }
	Lifecycle    struct {
		PreStop struct{ Sleep struct{ Seconds int } }
	}
	StartupProbe, ReadinessProbe, LivenessProbe struct {
		HTTPGet struct{ Port, Path string }
	}
}

// variables returns what a kubelet would give the container of a pod.
func (spec containerSpec) variables(t *testing.T, d deployment, pod string) map[string]string {
	variables := readDockerfile(t).variables()
	for _, v := range spec.Env {
		switch secret := v.ValueFrom.SecretKeyRef; {
		case secret.Name != "":
			variables[v.Name] = string(field[[]byte](t, d, "Secret/"+secret.Name, "data."+secret.Key))
		case v.ValueFrom.FieldRef.FieldPath == "metadata.name":
			variables[v.Name] = pod
		default:
			variables[v.Name] = v.Value
		}
	}
	return variables
}

// runReplicas runs the pods' own command lines as processes, and treats them as a kubelet and a Service would.
func runReplicas(t *testing.T, d deployment, mode string) {
	spec := field[[]containerSpec](t, d, statefulSet, "spec.template.spec.containers")[0]
	require.Empty(t, spec.Command, "the image's entry point runs gymd")
	ports := map[string]int{}
	for _, port := range spec.Ports {
		ports[port.Name] = port.ContainerPort
	}
	served := ports[field[[]struct{ TargetPort string }](t, d, "Service/gymd", "spec.ports")[0].TargetPort]
	startup, ready, live := spec.StartupProbe.HTTPGet, spec.ReadinessProbe.HTTPGet, spec.LivenessProbe.HTTPGet

	declared := spec.variables(t, d, "")
	assert.Equal(t, fmt.Sprintf("http://gymd-{0..%d}.%s:%d", field[int](t, d, autoscaler, "spec.maxReplicas")-1,
		field[string](t, d, statefulSet, "spec.serviceName"), served), declared["GYMD_PEER"])
	assert.Contains(t, spec.VolumeMounts, struct{ Name, MountPath string }{"store", filepath.Dir(declared["GYMD_STORE"])})
	drain, err := time.ParseDuration(declared["GYMD_DRAIN_TIMEOUT"])
	require.NoError(t, err)
	grace := field[int](t, d, statefulSet, "spec.template.spec.terminationGracePeriodSeconds")
	assert.Less(t, spec.Lifecycle.PreStop.Sleep.Seconds+int((drain+closingTime).Seconds()), grace)
	scratch := field[[]struct{ EmptyDir struct{ SizeLimit string } }](t, d, statefulSet, "spec.template.spec.volumes")[0]
	assert.Less(t, totalSize(t, declared["GOMEMLIMIT"], declared["GYMD_CODE_MEMORY_TOTAL"], scratch.EmptyDir.SizeLimit),
		totalSize(t, spec.Resources.Limits.Memory), "reaching the limit kills the whole container")

	var pods []*container
	peers := []string{strings.NewReplacer("{0..", "{2..", "gymd-peers", "localhost").Replace(declared["GYMD_PEER"])} // those not yet made
	for i := range 2 {
		pods = append(pods, newContainer(t, ports["http"], ports["admin"]))
		peers = append(peers, fmt.Sprintf("gymd-%d=http://%s", i, pods[i].addrs[served]))
	}
	for i, pod := range pods {
		variables := spec.variables(t, d, fmt.Sprint("gymd-", i))
		variables["GYMD_STORE"], variables["GYMD_PEER"] = filepath.Join(t.TempDir(), "episodes.db"), strings.Join(peers, ",")
		pod.start(t, variables, spec.Args)
		t.Cleanup(func() { _ = pod.process.Kill() }) // sooner than its drain would end
		pod.await(t, ports[startup.Port], startup.Path, http.StatusOK)
		pod.await(t, ports[ready.Port], ready.Path, http.StatusOK)
	}
	owner, other := pods[0], pods[1]

	_, err = client.Dial(t.Context(), "http://"+owner.addrs[served], client.WithToken("the-agent-token"))
	require.ErrorContains(t, err, map[string]string{"simulation": "401", "production": "404"}[mode], "an agent is no trainer")
	status, _ := owner.get(t, served, "/mcp")
	assert.Equal(t, http.StatusUnauthorized, status)

	endpoint := "http://" + other.addrs[served] + agentPathOnNewSession(t, "http://"+owner.addrs[served], mode)
	agent, err := client.DialMCP(t.Context(), endpoint, client.WithToken("the-agent-token"))
	require.NoError(t, err)
	defer agent.Close()
	_, err = agent.Call(t.Context(), "act", object{"column": 3})
	require.NoError(t, err)

	require.NoError(t, owner.process.Signal(syscall.SIGTERM))
	owner.await(t, ports[ready.Port], ready.Path, http.StatusServiceUnavailable)
	status, metrics := owner.get(t, ports[live.Port], live.Path)
	assert.Equal(t, http.StatusOK, status, "a draining pod is alive")
	assert.Contains(t, metrics, `gymd_sessions{env="connect4"} 1`)
	_, err = agent.Call(t.Context(), "act", object{"column": 4})
	assert.NoError(t, err, "a draining pod serves its session through its peer")
}

func totalSize(t *testing.T, sizes ...string) (total uint64) {
	for _, size := range sizes {
		n, err := humanize.ParseBytes(size)
		require.NoError(t, err)
		total += n
	}
	return total
}

// agentPathOnNewSession starts an episode as a user of that mode would, and returns the path of its agent_url.
func agentPathOnNewSession(t *testing.T, base, mode string) string {
	var agentURL string
	if mode == "simulation" {
		env, err := client.Dial(t.Context(), base, client.WithToken("the-token"))
		require.NoError(t, err)
		t.Cleanup(func() { _ = env.Close() })
		_, err = env.Reset(t.Context(), nil)
		require.NoError(t, err)
		session, err := env.Session(t.Context())
		require.NoError(t, err)
		agentURL = session.AgentURL
	} else {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, base+"/mcp",
			strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"openenv/session/create"}`))
		require.NoError(t, err)
		req.Header = http.Header{"Authorization": {"Bearer the-agent-token"}, "Content-Type": {"application/json"}}
		resp, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		defer resp.Body.Close()
		var reply struct{ Result sharedSession }
		require.NoError(t, json.NewDecoder(resp.Body).Decode(&reply))
		agentURL = reply.Result.AgentURL
	}
	parsed, err := url.Parse(agentURL)
	require.NoError(t, err)
	return parsed.Path
}
