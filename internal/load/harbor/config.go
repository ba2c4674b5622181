package harbor

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
)

const defaultTimeout = 600 * time.Second // of the tests, and of a build

// configure fills t from task.toml, and returns what the task needs that gymd lacks.
// Like Harbor, it ignores keys that it doesn't know.
func (t *Task) configure(text string, opts Options) (needs []string, err error) {
	var values map[string]any
	if err := toml.Unmarshal([]byte(text), &values); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			err = fmt.Errorf("line %d: %w", line, err)
		}
		return nil, err
	}
	top := table{values: values, err: &err}
	environment, agent, verifier := top.table("environment"), top.table("agent"), top.table("verifier")

	t.Name = cmp.Or(top.table("task").text("name"), t.Name)
	t.Metadata = top.table("metadata").values
	t.Image = environment.text("docker_image")
	t.BuildTimeout = cmp.Or(environment.seconds("build_timeout_sec"), defaultTimeout)
	t.Env = variables(environment.table("env"), opts)
	if t.Workdir = environment.text("workdir"); t.Workdir != "" && !path.IsAbs(t.Workdir) {
		environment.fail("workdir", "must start with /")
	}
	t.CPUs = environment.number("cpus")
	t.Memory, t.Storage = environment.size("memory"), environment.size("storage")
	t.Agent = Phase{Timeout: agent.seconds("timeout_sec"), User: agent.user("user")}
	t.Solution = t.Agent
	t.Solution.Env = variables(top.table("solution").table("env"), opts)
	t.Verifier = Phase{
		Timeout: cmp.Or(verifier.seconds("timeout_sec"), defaultTimeout),
		User:    verifier.user("user"),
		Env:     variables(verifier.table("env"), opts),
	}

	for _, feature := range []struct {
		used bool
		name string
	}{
		{len(top.list("steps")) > 0, "several steps ([[steps]])"},
		{environment.choice("os", "linux", "windows") == "windows", "Windows (environment.os)"},
		{environment.number("gpus") > 0, "a GPU (environment.gpus)"},
		{environment.has("tpu"), "a TPU (environment.tpu)"},
		{len(environment.list("mcp_servers")) > 0, "MCP servers (environment.mcp_servers)"},
		{environment.text("skills_dir") != "", "skills (environment.skills_dir)"},
		{environment.has("healthcheck"), "a health check (environment.healthcheck)"},
		{verifier.choice("environment_mode", "shared", "separate") == "separate" || verifier.has("environment"),
			"a separate container for the tests (verifier.environment_mode)"},
		{len(verifier.list("collect")) > 0, "commands before the tests (verifier.collect)"},
	} {
		if feature.used {
			needs = append(needs, feature.name)
		}
	}
	if need := t.connect(environment, agent, verifier, opts); need != "" {
		needs = append(needs, need)
	}
	return needs, err
}

// A network is a network mode, and the key that set it. The zero value is a task's silence.
type network struct{ mode, key string }

const (
	noNetwork = "no-network"
	public    = "public"
	allowlist = "allowlist"
)

func readNetwork(section table) network {
	mode := section.choice("network_mode", noNetwork, public, allowlist)
	switch hosts := section.list("allowed_hosts"); {
	case len(hosts) > 0 && mode != allowlist:
		section.fail("allowed_hosts", `needs network_mode = "allowlist"`)
	case len(hosts) == 0 && mode == allowlist:
		mode = noNetwork
	case mode == "":
		return network{}
	}
	return network{mode, section.prefix + "network_mode"}
}

// connect sets t.Network, or returns the kind of network that the task needs and can't have.
func (t *Task) connect(environment, agent, verifier table, opts Options) (need string) {
	baseline := readNetwork(environment)
	if baseline.mode == "" && environment.has("allow_internet") {
		baseline = network{noNetwork, "environment.allow_internet"}
		if environment.flag("allow_internet") {
			baseline.mode = public
		}
	}
	phases := []network{cmp.Or(readNetwork(agent), baseline), cmp.Or(readNetwork(verifier), baseline)}
	if opts.Offline || opts.RootsOnly {
		return ""
	}
	forbidden := phases[0].mode == noNetwork || phases[1].mode == noNetwork
	for _, phase := range phases {
		switch {
		case phase.mode == allowlist:
			return "a network of some hosts only (" + phase.key + "); --no-network tries it with none"
		case phase.mode == public && forbidden:
			return "the network for only one of the agent and the tests (" + phase.key + "); --no-network tries it with none"
		case phase.mode == public && !opts.Network:
			return "the network (" + phase.key + ") without --allow-network; --no-network tries it with none"
		}
	}
	t.Network = opts.Network && !forbidden
	return ""
}

// template is ${NAME} or ${NAME:-default}. Harbor expands it only as a whole value.
var template = regexp.MustCompile(`\A\$\{([^}:]+)(:-(.*))?\}\z`)

func variables(section table, opts Options) (list []string) {
	for _, name := range slices.Sorted(maps.Keys(section.values)) {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			section.fail(name, "is not a variable's name")
		}
		value := section.text(name)
		if match := template.FindStringSubmatch(value); match != nil {
			hostName, hasDefault := match[1], match[2] != ""
			hostValue, set := os.LookupEnv(hostName)
			switch allowed := slices.Contains(opts.HostVariables, hostName); {
			case allowed && set:
				value = hostValue
			case hasDefault || opts.RootsOnly:
				value = match[3]
			case allowed:
				section.fail(name, "reads the host's variable %q, which is not set", hostName)
			default:
				section.fail(name, "reads the host's variable %q: allow that with --pass-env", hostName)
			}
		}
		list = append(list, name+"="+value)
	}
	return list
}
