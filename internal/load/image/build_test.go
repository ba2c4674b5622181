package image_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/load/image"
	"github.com/gymd-dev/gymd/internal/test/testimage"
)

// fakeBuilder makes a script the only builder in PATH. It prints its arguments, and runs onBuild for a build.
// The real buildah is tested in internal/test/interop.
func fakeBuilder(t *testing.T, program, onBuild string) {
	archive, dir := archiveOf(t, testimage.Layout(t, imageOf(t, "built=1"))), t.TempDir()
	script := "#!/bin/sh\nPATH=/bin:/usr/bin\necho \"$@\"\ncase $1 in\nbuild) " + onBuild + ";;\nsave) cp " + archive + " \"$3\";;\nesac\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, program), []byte(script), 0o700))
	t.Setenv("PATH", dir)
}

func buildFolder(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, fstest.MapFS{"Dockerfile": {Data: []byte("FROM scratch")}, "data/a": {Data: []byte("1")}}))
	require.NoError(t, os.Symlink("data/a", filepath.Join(dir, "link")))
	return dir
}

func TestABuildIsFoundByItsFoldersContent(t *testing.T) {
	fakeBuilder(t, "docker", "true")
	cache := image.Cache{Dir: t.TempDir()}
	var calls strings.Builder
	for range 2 {
		root, err := cache.Build(t.Context(), buildFolder(t), image.BuildOptions{Output: &calls})
		require.NoError(t, err)
		assert.Equal(t, "built=1", listing(t, root.Dir))
	}
	assert.Regexp(t, `^build --tag \S+ --file \S+/Dockerfile \S+\nsave --output \S+ \S+\nrmi \S+\n$`, calls.String())

	for what, change := range map[string]func() error{
		"":        func() error { return os.Chtimes("data/a", time.Time{}, time.Unix(1, 0)) },
		"content": func() error { return os.WriteFile("data/a", []byte("2"), 0) },
		"mode":    func() error { return os.Chmod("data/a", 0o755) },
		"name":    func() error { return os.Rename("data/a", "data/b") },
		"folder":  func() error { return os.Mkdir("empty", 0o755) },
		"link":    func() error { _ = os.Remove("link"); return os.Symlink("data", "link") },
	} {
		t.Chdir(buildFolder(t))
		require.NoError(t, change())
		if _, err := cache.Built("."); what == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorIs(t, err, image.ErrNotBuilt, what)
		}
	}
}

func TestABuildThatGoesWrongIsNotKept(t *testing.T) {
	for _, c := range []struct {
		onBuild, want string
		opts          image.BuildOptions
	}{
		{"exit 3", "podman build: exit status 3", image.BuildOptions{}},
		{"sleep 600", "podman build: it took over 50ms", image.BuildOptions{Timeout: 50 * time.Millisecond}},
		{"echo 2 >data/a", "changed during the build", image.BuildOptions{}},
		{"true", "no builder for Dockerfiles: install buildah", image.BuildOptions{Builder: "buildah"}},
	} {
		t.Run(c.onBuild, func(t *testing.T) {
			fakeBuilder(t, "podman", c.onBuild)
			cache := image.Cache{Dir: t.TempDir()}
			t.Chdir(buildFolder(t))
			_, err := cache.Build(t.Context(), ".", c.opts)
			assert.ErrorContains(t, err, c.want)
			_, err = cache.Built(buildFolder(t))
			assert.ErrorIs(t, err, image.ErrNotBuilt)
		})
	}
}
