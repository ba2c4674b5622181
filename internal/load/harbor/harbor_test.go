package harbor_test

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/load/harbor"
	"github.com/gymd-dev/gymd/internal/load/image"
	"github.com/gymd-dev/gymd/internal/test/testimage"
)

// files maps paths to contents. A content that starts with -> is a link, and gone removes the file.
type files map[string]string

const gone = "(gone)"

// writeTask writes the least task there is into dir, and then the changes.
func writeTask(t *testing.T, dir string, changes files) string {
	for _, set := range []files{{"task.toml": "", "instruction.md": "Do it.\n", "tests/test.sh": "true\n"}, changes} {
		for name, content := range set {
			path := filepath.Join(dir, name)
			require.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.RemoveAll(path)))
			if target, ok := strings.CutPrefix(content, "->"); ok {
				require.NoError(t, os.Symlink(target, path))
			} else if content != gone {
				require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
			}
		}
	}
	return dir
}

func read(t *testing.T, changes files, opts harbor.Options) (*harbor.Task, error) {
	return harbor.Read(writeTask(t, filepath.Join(t.TempDir(), "fix"), changes), opts)
}

const fullConfig = `schema_version = "1.4"
a_later_key = 1
[task]
name = "org/fix"
[metadata]
difficulty = "easy"
[agent]
timeout_sec = 1.5
user = 1000
[verifier]
timeout_sec = 30
user = "root"
env = { V = "v" }
[solution.env]
S = "s"
[environment]
build_timeout_sec = "90"
docker_image = "python:3.13"
workdir = "/app"
cpus = 0.5
memory = "1.5g"
storage_mb = 100
gpus = 0
mcp_servers = []
os = "Linux"
env = { B = "2", A = "1" }
`

func TestEverySettingIsRead(t *testing.T) {
	task, err := read(t, files{"task.toml": fullConfig, "solution/solve.sh": "", "environment/data": "", "tests/same": "->test.sh"}, harbor.Options{})
	require.NoError(t, err)
	assert.Equal(t, &harbor.Task{
		Name: "org/fix", Dir: task.Dir, Instruction: "Do it.\n", Metadata: map[string]any{"difficulty": "easy"},
		TestsDir: task.Dir + "/tests", SolutionDir: task.Dir + "/solution", FilesDir: task.Dir + "/environment",
		Image: "python:3.13", BuildTimeout: 90 * time.Second, Env: []string{"A=1", "B=2"}, Workdir: "/app",
		CPUs: 0.5, Memory: 1536 << 20, Storage: 100 << 20,
		Agent:    harbor.Phase{Timeout: 1500 * time.Millisecond, User: "1000"},
		Solution: harbor.Phase{Timeout: 1500 * time.Millisecond, User: "1000", Env: []string{"S=s"}},
		Verifier: harbor.Phase{Timeout: 30 * time.Second, User: "root", Env: []string{"V=v"}},
	}, task)
}

func TestDefaults(t *testing.T) {
	task, err := read(t, files{"environment/Dockerfile": ""}, harbor.Options{})
	require.NoError(t, err)
	assert.Equal(t, &harbor.Task{
		Name: "fix", Dir: task.Dir, Instruction: "Do it.\n", TestsDir: task.Dir + "/tests", BuildDir: task.Dir + "/environment",
		BuildTimeout: 10 * time.Minute, Verifier: harbor.Phase{Timeout: 10 * time.Minute},
	}, task)

	task, err = read(t, files{"environment/Dockerfile": "", "task.toml": `environment.docker_image = "a"`}, harbor.Options{})
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "", ""}, []string{task.Image, task.BuildDir, task.FilesDir}, "an image wins over a Dockerfile")
}

func TestTheInstructionLosesItsCanaryAndItsEncoding(t *testing.T) {
	for text, want := range map[string]string{
		"<!-- CANARY 1 -->\n # a canary\n\n \n  Go.\n# canary\n": "  Go.\n# canary\n",
		"\n# canary\nGo.":              "# canary\nGo.",
		"# Title\nGo.":                 "# Title\nGo.",
		"\ufeff# canary\r\nGo\r\non\r": "Go\non\n",
		"\xff\xfeG\x00o\x00":           "Go",
	} {
		task, err := read(t, files{"instruction.md": text, "task.toml": "\ufeff[agent]\r\n"}, harbor.Options{})
		require.NoError(t, err)
		assert.Equal(t, want, task.Instruction)
	}
}

func TestWhatGymdLacksIsRefusedByName(t *testing.T) {
	for want, changes := range map[string]files{
		"Docker Compose":                     {"environment/docker-compose.yaml": ""},
		"a GPU (environment.gpus), or a TPU": {"task.toml": "[environment]\ngpus = 1\ntpu = {}"},
		"several steps":                      {"task.toml": "[[steps]]\nname = 'a'", "instruction.md": gone},
		"Windows":                            {"task.toml": "environment.os = 'WINDOWS'", "tests/test.sh": gone},
		"MCP servers":                        {"task.toml": "[[environment.mcp_servers]]\nname = 'a'"},
		"skills":                             {"task.toml": "environment.skills_dir = '/s'"},
		"a health check":                     {"task.toml": "environment.healthcheck.command = 'true'"},
		"a separate container":               {"task.toml": "verifier.environment_mode = 'separate'"},
		"separate container for the":         {"task.toml": "[verifier.environment]"},
		"verifier.collect":                   {"task.toml": "[[verifier.collect]]\ncommand = 'true'"},
		"tests/.harborignore":                {"tests/.harborignore": "*.py"},
	} {
		_, err := read(t, changes, harbor.Options{})
		assert.ErrorContains(t, err, want)
		assert.ErrorAs(t, err, new(*harbor.UnsupportedError), want)
	}
}

func TestTheNetwork(t *testing.T) {
	for config, want := range map[string][2]string{ // without and with Options.Network
		"": {"off", "on"},
		"environment.network_mode = 'no-network'":                                   {"off", "off"},
		"environment.allow_internet = false":                                        {"off", "off"},
		"environment.network_mode = 'allowlist'":                                    {"off", "off"},
		"agent.network_mode = 'no-network'":                                         {"off", "off"},
		"environment.network_mode = 'public'":                                       {"the network (environment.network_mode)", "on"},
		"environment.allow_internet = true":                                         {"the network (environment.allow_internet)", "on"},
		"verifier.network_mode = 'public'":                                          {"the network (verifier.network_mode)", "on"},
		"environment = {network_mode = 'no-network', allow_internet = true}":        {"off", "off"},
		"environment.network_mode = 'no-network'\nverifier.network_mode = 'public'": {"only one of", "only one of"},
		"agent = {network_mode = 'allowlist', allowed_hosts = ['example.com']}":     {"some hosts only", "some hosts only"},
	} {
		offline, err := read(t, files{"task.toml": config}, harbor.Options{Offline: true})
		require.NoError(t, err, config)
		assert.False(t, offline.Network, config)
		for i, allowed := range []bool{false, true} {
			task, err := read(t, files{"task.toml": config}, harbor.Options{Network: allowed})
			if err != nil {
				assert.NotContains(t, []string{"on", "off"}, want[i], config)
				assert.ErrorContains(t, err, want[i], config)
			} else {
				assert.Equal(t, want[i], map[bool]string{true: "on", false: "off"}[task.Network], config)
			}
		}
	}
}

func TestATaskReadsOnlyTheHostVariablesThatAreAllowed(t *testing.T) {
	t.Setenv("ALLOWED", "yes")
	t.Setenv("SECRET", "canary")
	opts := harbor.Options{HostVariables: []string{"ALLOWED", "GYMD_UNSET"}}
	task, err := read(t, files{"task.toml": `[environment.env]
A = "${ALLOWED:-no}"
B = "${SECRET:-default}"
C = "${SECRET:-}"
D = "$SECRET and ${SECRET}"
E = "${GYMD_UNSET:-default}"`}, opts)
	require.NoError(t, err)
	assert.Equal(t, []string{"A=yes", "B=default", "C=", "D=$SECRET and ${SECRET}", "E=default"}, task.Env)
	for _, section := range []string{"environment", "verifier", "solution"} {
		_, err = read(t, files{"task.toml": section + `.env.K = "${SECRET}"`}, opts)
		assert.EqualError(t, err, "task.toml: "+section+`.env.K reads the host's variable "SECRET": allow that with --pass-env`)
	}
	_, err = read(t, files{"task.toml": `verifier.env.K = "${GYMD_UNSET}"`}, opts)
	assert.ErrorContains(t, err, "which is not set")

	task, err = read(t, files{"task.toml": `environment = {allow_internet = true, env.K = "${SECRET}"}`}, harbor.Options{RootsOnly: true})
	require.NoError(t, err)
	assert.Equal(t, []string{"K="}, task.Env)
}

func TestAMistakeIsNamed(t *testing.T) {
	outside := writeTask(t, t.TempDir(), nil)
	for want, changes := range map[string]files{
		"task.toml is missing":                    {"task.toml": gone},
		"harbor task migrate":                     {"task.toml": gone, "task.yaml": ""},
		"instruction.md is missing":               {"instruction.md": gone},
		"instruction.md is empty":                 {"instruction.md": "# canary\n\n"},
		"instruction.md is not UTF-8":             {"instruction.md": "caf\xe9"},
		"tests/test.sh is missing":                {"tests/test.sh": gone},
		"tests/test.sh has Windows line ends":     {"tests/test.sh": "#!/bin/sh\r\ntrue\r\n"},
		"solve.sh has Windows line ends":          {"solution/solve.sh": "true\r\n"},
		"instruction.md is a link that leads out": {"instruction.md": "->" + outside + "/instruction.md"},
		"test.sh is a link that leads out":        {"tests": "->" + outside + "/tests"},
		"tests/a/b is a link that leads out":      {"tests/a/b": "->../../.."},
		"environment is a link that leads out":    {"environment": "->" + outside},
		"tests/a/b is a link that leads out of":   {"tests/a": "->../data", "data/b": "->" + outside},
		"tests/loop is a link to a folder that":   {"tests/loop": "->."},
		"task.toml: line 2":                       {"task.toml": "\n[agent"},
		"agent must be a table":                   {"task.toml": "agent = 1"},
		"agent.timeout_sec must be a number":      {"task.toml": "agent.timeout_sec = '5m'"},
		"build_timeout_sec must be a number":      {"task.toml": "environment.build_timeout_sec = nan"},
		"verifier.timeout_sec must be more":       {"task.toml": "verifier.timeout_sec = 0"},
		"environment.memory must be a size":       {"task.toml": "environment.memory = '2GB'"},
		"memory disagrees with memory_mb":         {"task.toml": "environment = {memory = '2G', memory_mb = 1}"},
		"environment.workdir must start with /":   {"task.toml": "environment.workdir = 'app'"},
		"environment.env.A must be text":          {"task.toml": "environment.env.A = 1"},
		"A=B is not a variable's name":            {"task.toml": "environment.env.'A=B' = ''"},
		"agent.network_mode must be one of":       {"task.toml": "agent.network_mode = 'none'"},
		"agent.allowed_hosts needs network_mode":  {"task.toml": "agent.allowed_hosts = ['example.com']"},
	} {
		_, err := read(t, changes, harbor.Options{})
		assert.ErrorContains(t, err, want)
	}
}

func TestLoadFindsTasksAndReportsOrSkipsBadOnes(t *testing.T) {
	dir := t.TempDir()
	_, err := harbor.Load(dir, harbor.Options{})
	assert.ErrorContains(t, err, "has no tasks")
	for folder, changes := range map[string]files{
		"a": {"tests/inner/task.toml": ""}, "group/b": nil, ".hidden/c": nil, "checked": nil,
		"gpu": {"task.toml": "environment.gpus = 1"}, "half": {"task.toml": gone}, "twin/a": nil,
	} {
		writeTask(t, filepath.Join(dir, folder), changes)
	}
	require.NoError(t, os.Symlink(writeTask(t, filepath.Join(t.TempDir(), "linked"), nil), filepath.Join(dir, "link")))
	var log strings.Builder
	opts := harbor.Options{Logger: slog.New(slog.NewTextHandler(&log, nil)), Check: func(task *harbor.Task) error {
		return map[string]error{"checked": errors.New("no root")}[task.Name]
	}}
	_, err = harbor.Load(dir, opts)
	assert.EqualError(t, err, strings.ReplaceAll(`task DIR/checked: no root
task DIR/gpu: gymd can't give it a GPU (environment.gpus)
task DIR/half: task.toml is missing
task DIR/twin/a: its name, "a", is also that of DIR/a
4 of 7 tasks can't be loaded: --skip-bad-tasks loads the rest, and reports each`, "DIR", dir))

	opts.SkipBad = true
	tasks, err := harbor.Load(dir, opts)
	require.NoError(t, err)
	require.Len(t, tasks, 3)
	assert.Equal(t, []string{"a", "b", "linked"}, []string{tasks[0].Name, tasks[1].Name, tasks[2].Name})
	assert.Equal(t, 4, strings.Count(log.String(), "skipped a bad task"))
	_, err = harbor.Load(filepath.Join(dir, "gpu"), opts)
	assert.ErrorContains(t, err, "would leave none")
}

func TestATasksRoot(t *testing.T) {
	cache := image.Cache{Dir: t.TempDir()}
	rootOf := func(changes files) (*image.Root, error) {
		task, err := read(t, changes, harbor.Options{})
		require.NoError(t, err)
		return task.Root(t.Context(), cache)
	}
	naming := func(name string) string { return "environment.docker_image = '" + name + "'" }
	original := testimage.New(t, testimage.Config{WorkingDir: "/app"}, testimage.Files(t, files{"a": ""}))
	for _, name := range []string{testimage.Layout(t, original), testimage.Registry(t, original)} {
		root, err := rootOf(files{"task.toml": naming(name)})
		require.NoError(t, err)
		assert.Equal(t, "/app", root.Workdir)
	}
	root, err := rootOf(files{"task.toml": naming("../root"), "../root/bin/sh": ""})
	require.NoError(t, err)
	assert.FileExists(t, root.Dir+"/bin/sh")

	_, err = rootOf(files{"task.toml": naming(".."), "../bin/sh": ""})
	assert.ErrorContains(t, err, "the policy could read the tests")
	_, err = rootOf(files{"environment/Dockerfile": ""})
	assert.ErrorIs(t, err, image.ErrNotBuilt)
	assert.ErrorContains(t, err, "gymd prepare --tasks ")
	_, err = rootOf(nil)
	assert.ErrorIs(t, err, harbor.ErrNoImage)
}

func FuzzTask(f *testing.F) {
	f.Add(fullConfig, "<!-- canary -->\n\nGo.")
	f.Add("[verifier.env]\nK = '${SECRET:-d}'\n[agent]\nnetwork_mode = 'allowlist'\n[environment]\nstorage = '1K'", "\xff\xfeG\x00")
	f.Setenv("SECRET", "\x01host\x02")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, config, instruction string) {
		task, err := harbor.Read(writeTask(t, dir, files{"task.toml": "\n" + config, "instruction.md": strings.TrimLeft(instruction, "-")}), harbor.Options{})
		if err != nil {
			return
		}
		assert.NotEmpty(t, task.Instruction)
		assert.False(t, task.Network)
		assert.Positive(t, min(task.Verifier.Timeout, task.BuildTimeout))
		assert.GreaterOrEqual(t, min(task.Memory, task.Storage, int64(task.Agent.Timeout)), int64(0))
		for _, variable := range slices.Concat(task.Env, task.Verifier.Env, task.Solution.Env) {
			assert.NotContains(t, variable, os.Getenv("SECRET"))
			assert.NotContains(t, variable, "\x00")
		}
	})
}
