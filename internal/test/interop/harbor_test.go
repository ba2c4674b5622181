package interop_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/load/harbor"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
	"github.com/gymd-dev/gymd/internal/test/testimage"
)

// writeHarborTask writes a task whose tests do nothing, unless files replaces them.
func writeHarborTask(t *testing.T, dir string, files map[string]string) string {
	all := fstest.MapFS{"task.toml": {}, "instruction.md": {Data: []byte("Do it.")}, "tests/test.sh": {}, "environment": {Mode: os.ModeDir}}
	for name, content := range files {
		all[name] = &fstest.MapFile{Data: []byte(content)}
	}
	require.NoError(t, os.CopyFS(dir, all))
	return dir
}

func TestHarborAcceptsTheProjectsTasksAndReadsThemAlike(t *testing.T) {
	python := peer.Find(t, "GYMD_PYTHON_HARBOR", "a Python that has the packages in internal/test/interop/harbor/requirements.txt")
	peer.DependOn(t, "testdata/harbor_tasks.py")
	var folders []string
	for file := range strings.Lines(peer.Run(t, "git", "-C", "../../..", "ls-files", "*/task.toml")) {
		folders = append(folders, filepath.Join("../../..", filepath.Dir(file)))
	}
	require.NotEmpty(t, folders)
	for _, files := range []map[string]string{
		{"instruction.md": "<!-- CANARY -->\r\n # a canary \r\n\r\n \r\n  Go.\r# canary\r\n"},
		{"instruction.md": "\n# canary\n<!-- canary --> Go."},
		{"task.toml": "version = '1.0'\nunknown = 1\n[environment]\nmemory = ' 1.5g'\nstorage = '1536K'\nallow_internet = false"},
		{"task.toml": "[environment]\nmemory = 7\nstorage_mb = 10.0\ncpus = '2'\nallow_internet = false\nnetwork_mode = 'public'"},
		{"task.toml": `task.name = "org/name"
			agent = {timeout_sec = 1.5, user = 0}
			verifier = {timeout_sec = "30", user = "ann", env = {A = "${GYMD_UNSET:-a}b}", B = "x${HOME}", C = "${GYMD_UNSET:-}"}}
			solution.env.S = "$HOME"
			environment = {docker_image = "a:b", workdir = "/app", cpus = 0.5, build_timeout_sec = 9, network_mode = "no-network"}`},
	} {
		folders = append(folders, writeHarborTask(t, t.TempDir(), files))
	}

	var want []json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(peer.Run(t, python, append([]string{"-W", "ignore", "testdata/harbor_tasks.py"}, folders...)...)), &want))
	require.Len(t, want, len(folders))
	for i, folder := range folders {
		task, err := harbor.Read(folder, harbor.Options{Network: true})
		require.NoError(t, err, folder)
		got, err := json.Marshal(map[string]any{
			"valid": true, "name": task.Name, "instruction": task.Instruction, "image": task.Image, "workdir": task.Workdir, "network": task.Network,
			"seconds":   []float64{task.Agent.Timeout.Seconds(), task.Verifier.Timeout.Seconds(), task.BuildTimeout.Seconds()},
			"users":     []string{task.Agent.User, task.Verifier.User},
			"resources": []any{task.CPUs, task.Memory >> 20, task.Storage >> 20},
			"variables": [][]string{task.Env, task.Verifier.Env, task.Solution.Env},
		})
		require.NoError(t, err)
		assert.JSONEq(t, string(want[i]), string(got), folder)
	}
}

func TestPreparedTasksRunWithNoBuilder(t *testing.T) {
	buildah := peer.Find(t, "GYMD_BUILDAH", "buildah")
	t.Parallel()
	base := testimage.Registry(t, testimage.Debian(t, testimage.Config{Env: []string{"PATH=/usr/bin", "FROM_BASE=1"}}))
	registry, _, _ := strings.Cut(base, "/")
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, fstest.MapFS{
		"registries.conf": {Data: fmt.Appendf(nil, "[[registry]]\nlocation = %q\ninsecure = true\n", registry)},
		"storage.conf":    {Data: fmt.Appendf(nil, "[storage]\ndriver = 'vfs'\ngraphroot = '%[1]s/graph'\nrunroot = '%[1]s/run'\nrootless_storage_path = '%[1]s/graph'\n", dir)},
	}))
	run := func(program string, args ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GYMD_CACHE=cache", "BUILDAH_ISOLATION=chroot",
			"CONTAINERS_REGISTRIES_CONF="+dir+"/registries.conf", "CONTAINERS_STORAGE_CONF="+dir+"/storage.conf",
			"PATH="+filepath.Dir(buildah)+":"+os.Getenv("PATH"))
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	gymd := peer.GymdBinary(t)

	writeHarborTask(t, dir+"/tasks/built", map[string]string{
		"environment/seed": "41",
		"environment/Dockerfile": "FROM " + base + `
			SHELL ["bash", "-c"]
			WORKDIR /app
			ENV FROM_DOCKERFILE=1
			COPY seed .
			RUN [[ -f seed ]] && echo $(( $(<seed) + 1 )) >number && rm /etc/issue`,
		"solution/solve.sh": "cp number answer",
		"tests/test.sh":     `[ "$(cat /app/answer) $FROM_BASE $FROM_DOCKERFILE" = "42 1 1" ] && [ ! -e /etc/issue ]; echo $((!$?)) >/logs/verifier/reward.txt`,
	})
	out, err := run(gymd, "check", "terminal", "--tasks", "tasks")
	require.Error(t, err)
	assert.Contains(t, out, "run `gymd prepare --tasks tasks`")

	broken := writeHarborTask(t, dir+"/tasks/broken", map[string]string{"environment/Dockerfile": "FROM scratch\nCOPY nothing /"})
	out, err = run(gymd, "prepare", "--tasks", "train=tasks")
	require.Error(t, err)
	assert.Regexp(t, `(?s)broken: failed: buildah build: exit status .*COPY nothing.*built: ready\n.*1 of 2 tasks could not be prepared`, out)
	out, err = run(buildah, "images")
	require.NoError(t, err, out)
	assert.NotContains(t, out, "gymd-")

	require.NoError(t, os.RemoveAll(broken))
	require.NoError(t, os.Rename(dir+"/tasks", dir+"/moved"))
	require.NoError(t, os.WriteFile(dir+"/storage.conf", []byte("no builder can start with this"), 0o600))
	out, err = run(gymd, "prepare", "--tasks", "moved")
	require.NoError(t, err, out)
	assert.Equal(t, "[1/1] built: ready\n1 of 1 tasks are ready\n", out)
	out, err = run(gymd, "check", "terminal", "--tasks", "moved")
	require.NoError(t, err, out)
}
