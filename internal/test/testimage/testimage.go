// Package testimage makes container images and registries for tests.
package testimage

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

// DebianRoot returns a minimal Debian root from debootstrap, which a test must not change. It has bash and
// coreutils, and no Python. Without GYMD_DEBIAN_ROOT it skips the test, or fails it if GYMD_REQUIRE_PEERS=1.
func DebianRoot(t testing.TB) string {
	t.Helper()
	return peer.Setting(t, "GYMD_DEBIAN_ROOT", "a root from debootstrap")
}

// Config is an image's Env, WorkingDir, User and so on.
type Config = v1.Config

var debian struct {
	sync.Mutex
	layer v1.Layer
}

// Debian returns an image of [DebianRoot], with more layers on top.
func Debian(t testing.TB, config Config, layers ...v1.Layer) v1.Image {
	t.Helper()
	root := DebianRoot(t)
	debian.Lock()
	defer debian.Unlock()
	if debian.layer == nil {
		archive, err := exec.CommandContext(t.Context(), "tar", "--create", "--directory", root, ".").Output()
		require.NoError(t, err)
		debian.layer = layerOf(t, archive)
	}
	return New(t, config, append([]v1.Layer{debian.layer}, layers...)...)
}

// New returns an image for this machine, of the layers from the lowest up.
func New(t testing.TB, config Config, layers ...v1.Layer) v1.Image {
	t.Helper()
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, Config: config, RootFS: v1.RootFS{Type: "layers"},
	})
	require.NoError(t, err)
	image, err = mutate.AppendLayers(image, layers...)
	require.NoError(t, err)
	return image
}

// An Entry is a header in a layer, and a file's content, whose size Layer fills in.
type Entry struct {
	tar.Header
	Content string
}

// Layer returns a layer of exactly these entries.
func Layer(t testing.TB, entries ...Entry) v1.Layer {
	t.Helper()
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, entry := range entries {
		entry.Size = int64(len(entry.Content))
		require.NoError(t, w.WriteHeader(&entry.Header))
		_, err := io.WriteString(w, entry.Content)
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return layerOf(t, archive.Bytes())
}

// Files returns a layer of executable files, from their paths and contents.
func Files(t testing.TB, files map[string]string) v1.Layer {
	t.Helper()
	var entries []Entry
	for _, path := range slices.Sorted(maps.Keys(files)) {
		entries = append(entries, Entry{tar.Header{Name: path, Mode: 0o755}, files[path]})
	}
	return Layer(t, entries...)
}

func layerOf(t testing.TB, archive []byte) v1.Layer {
	t.Helper()
	var data bytes.Buffer
	zipped, err := gzip.NewWriterLevel(&data, gzip.NoCompression) // for speed
	require.NoError(t, err)
	_, err = zipped.Write(archive)
	require.NoError(t, err)
	require.NoError(t, zipped.Close())
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data.Bytes())), nil })
	require.NoError(t, err)
	return layer
}

// Layout writes images as an OCI layout, and returns its folder.
func Layout(t testing.TB, images ...v1.Image) string {
	t.Helper()
	dir, err := layout.Write(filepath.Join(t.TempDir(), "layout"), empty.Index)
	require.NoError(t, err)
	for _, image := range images {
		require.NoError(t, dir.AppendImage(image))
	}
	return string(dir)
}

// Registry starts a registry on loopback that ends with the test, and returns the reference of image in it.
// Once the image is there, each wrap goes around the registry's handler.
func Registry(t testing.TB, image v1.Image, wraps ...func(http.Handler) http.Handler) string {
	t.Helper()
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	const repository = "/tests/image:latest"
	private := httptest.NewServer(handler)
	defer private.Close()
	Push(t, private.Listener.Addr().String()+repository, image)
	for _, wrap := range wraps {
		handler = wrap(handler)
	}
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String() + repository
}

// Push puts image under a reference in a [Registry].
func Push(t testing.TB, reference string, image v1.Image) {
	t.Helper()
	ref, err := name.ParseReference(reference)
	require.NoError(t, err)
	require.NoError(t, remote.Write(ref, image, remote.WithContext(t.Context())))
}
