package main

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/test/testimage"
)

// Builds with the real buildah are tested in internal/test/interop.
func TestPrepare(t *testing.T) {
	reference := testimage.Registry(t, testimage.New(t, testimage.Config{}, testimage.Files(t, map[string]string{"a": "1"})))
	files := fstest.MapFS{
		"built/a/environment/Dockerfile": {},
		"bin/docker":                     {Mode: 0o755, Data: []byte("#!/bin/sh\n" + strings.Repeat("echo early\n", 900) + "printf 'step 2\\n\\033[2J'\nexit 1")},
	}
	for dir, config := range map[string]string{
		"pulled/a": "environment = {network_mode = 'public', docker_image = '" + reference + "'}",
		"pulled/b": "environment.docker_image = '" + reference + "-typo'",
		"built/a":  "",
	} {
		files[dir+"/task.toml"] = &fstest.MapFile{Data: []byte(config)}
		files[dir+"/instruction.md"] = &fstest.MapFile{Data: []byte("Do it.")}
		files[dir+"/tests/test.sh"] = &fstest.MapFile{}
	}
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, files))
	t.Chdir(dir)
	t.Setenv("GYMD_CACHE", "cache")
	t.Setenv("PATH", dir+"/bin")

	for _, c := range []struct {
		flags  string
		status int
		want   string
	}{
		{"--tasks pulled", 1, `^\[1/2\] a: ready\n\[2/2\] b: failed: pulling .*404.*\nunpacking .*\nError: 1 of 2 tasks could not`},
		{"--tasks test=pulled --skip-bad-tasks --jobs 2", 0, `\n1 of 2 tasks are ready\n$`},
		{"--tasks pulled/b --skip-bad-tasks", 1, `1 of 1 tasks could not`},
		{"--tasks built --image " + reference, 0, `is ready in .*/cache/images/\w+/root\n$`},
		{"--tasks built", 1, `docker build: exit status 1\n(    early\n){300,400}    step 2\n    \\x1b\[2J\n`},
		{"--tasks built --builder podman", 1, `Error: no builder for Dockerfiles: install podman`},
		{"--tasks built --builder sh", 1, `--builder must be one of`},
		{"--tasks built --jobs 0", 1, `--jobs must be`},
	} {
		status, stdout, stderr := gymd(t, "prepare "+c.flags)
		assert.Equal(t, c.status, status, c.flags)
		assert.Regexp(t, c.want, stdout+stderr, c.flags)
	}

	_, before, _ := gymd(t, "prepare --image "+reference)
	testimage.Push(t, reference, testimage.New(t, testimage.Config{}, testimage.Files(t, map[string]string{"a": "2"})))
	status, after, _ := gymd(t, "prepare --refresh --image "+reference)
	assert.Zero(t, status)
	assert.NotEqual(t, before, after)
}
