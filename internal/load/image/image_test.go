package image_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/load/image"
	"github.com/gymd-dev/gymd/internal/test/testimage"
)

// With a reference in PULL, the test binary is another process that pulls it into GYMD_CACHE.
func TestMain(m *testing.M) {
	if reference := os.Getenv("PULL"); reference != "" {
		root, err := image.Cache{}.Pull(context.Background(), reference)
		if err != nil {
			fmt.Print(err)
			os.Exit(1)
		}
		fmt.Print(root.Dir)
		return
	}
	m.Run()
}

func puller(t *testing.T, cache, reference string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = []string{"PULL=" + reference, "GYMD_CACHE=" + cache}
	return cmd
}

func archiveOf(t *testing.T, dir string, flags ...string) string {
	file := filepath.Join(t.TempDir(), "image")
	out, err := exec.CommandContext(t.Context(), "tar", append(flags, "-cf", file, "-C", dir, ".")...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return file
}

func forArchitecture(t *testing.T, from v1.Image, architecture string) v1.Image {
	config, err := from.ConfigFile()
	require.NoError(t, err)
	config.Architecture = architecture
	changed, err := mutate.ConfigFile(from, config)
	require.NoError(t, err)
	return changed
}

func TestEveryFormGivesTheSameRoot(t *testing.T) {
	config := testimage.Config{Env: []string{"A=1"}, WorkingDir: "/app", User: "ann", Entrypoint: []string{"/init"}}
	original := testimage.New(t, config, testimage.Files(t, map[string]string{"a": "1", "b": "1"}), testimage.Files(t, map[string]string{"b": "2"}))
	id, err := original.ConfigName()
	require.NoError(t, err)

	saved := filepath.Join(t.TempDir(), "saved.tar")
	require.NoError(t, tarball.WriteToFile(saved, name.MustParseReference("a:b"), original))
	plain, err := os.ReadFile(saved)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(saved+".zst", zstd.EncodeTo(nil, plain), 0o600))

	var platforms v1.ImageIndex = empty.Index
	for _, architecture := range []string{"s390x", runtime.GOARCH, "unknown"} {
		platforms = mutate.AppendManifests(platforms, mutate.IndexAddendum{
			Add:        forArchitecture(t, original, architecture),
			Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: architecture}},
		})
	}
	nested := testimage.Layout(t)
	require.NoError(t, layout.Path(nested).AppendIndex(platforms))
	reference := testimage.Registry(t, original)
	several, err := name.ParseReference(reference + "-all")
	require.NoError(t, err)
	require.NoError(t, remote.WriteIndex(several, platforms))
	digest, err := original.Digest()
	require.NoError(t, err)

	for form, name := range map[string]string{
		"layout":              testimage.Layout(t, original),
		"layout, two tags":    testimage.Layout(t, original, original),
		"layout, platforms":   nested,
		"OCI archive":         archiveOf(t, nested),
		"OCI archive, gzip":   archiveOf(t, nested, "-z"),
		"docker save":         saved,
		"docker save, zstd":   saved + ".zst",
		"registry":            reference,
		"registry, digest":    strings.TrimSuffix(reference, ":latest") + "@" + digest.String(),
		"registry, platforms": several.String(),
	} {
		var progress strings.Builder
		cache := image.Cache{Dir: t.TempDir(), Progress: &progress}
		root, err := cache.Open(t.Context(), name)
		require.NoError(t, err, form)
		assert.Equal(t, &image.Root{Dir: root.Dir, ID: id.String(), Env: config.Env, Workdir: "/app", User: "ann", Entrypoint: config.Entrypoint}, root, form)
		assert.Equal(t, "a=1, b=2", listing(t, root.Dir), form)
		again, err := cache.Open(t.Context(), name)
		require.NoError(t, err, form)
		assert.Equal(t, root, again, form)
		assert.Equal(t, 1, strings.Count(progress.String(), "unpacking "+name), form)
	}
}

func TestAFolderIsUsedWhereItIs(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	t.Chdir(dir)
	require.NoError(t, os.MkdirAll("real/bin", 0o755))
	require.NoError(t, os.Symlink("real", "link"))
	root, err := image.Cache{Dir: "cache"}.Open(t.Context(), "link")
	require.NoError(t, err)
	assert.Equal(t, &image.Root{Dir: filepath.Join(dir, "real")}, root)
	assert.NoDirExists(t, "cache")
}

func TestWhatIsNoImageIsRefusedAndLeavesNothing(t *testing.T) {
	good := imageOf(t, "a=1")
	layers, err := good.Layers()
	require.NoError(t, err)
	digest, err := layers[0].Digest()
	require.NoError(t, err)
	withLayer := func(change func(old []byte) []byte) string {
		dir := testimage.Layout(t, good)
		file := filepath.Join(dir, "blobs/sha256", digest.Hex)
		old, err := os.ReadFile(file)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(file, change(old), 0o600))
		return dir
	}
	text := filepath.Join(t.TempDir(), "Dockerfile")
	require.NoError(t, os.WriteFile(text, []byte("FROM scratch\n"), 0o600))

	for name, want := range map[string]string{
		"./missing":               "no such file",
		"Not A Name":              "neither a path nor a reference",
		t.TempDir():               "neither a root",
		text:                      "reading it as a tar file",
		archiveOf(t, t.TempDir()): "holds no image",
		testimage.Layout(t):       "holds 0",
		testimage.Layout(t, good, imageOf(t, "b=1")):                 "holds 2",
		testimage.Layout(t, forArchitecture(t, good, "s390x")):       `it is for "linux/s390x"`,
		testimage.Registry(t, good) + "-typo":                        "404 Not Found: check the image's name",
		withLayer(func(old []byte) []byte { return old[:100] }):      "layer 1 of 1: unexpected EOF",
		withLayer(func([]byte) []byte { return make([]byte, 1024) }): "layer 1 of 1: it is damaged",
	} {
		cache := image.Cache{Dir: t.TempDir()}
		_, err := cache.Open(t.Context(), name)
		assert.ErrorContains(t, err, want)
		assert.Regexp(t, `^(work/(, work/\w+\.lock=)+)?$`, listing(t, cache.Dir), want)
	}
}

func TestATagIsPulledOnceUntilRefreshed(t *testing.T) {
	cache, reference := image.Cache{Dir: t.TempDir()}, testimage.Registry(t, imageOf(t, "a=old"))
	pull := func() *image.Root {
		root, err := cache.Pull(t.Context(), reference)
		require.NoError(t, err)
		return root
	}
	old := pull()
	testimage.Push(t, reference, imageOf(t, "a=new"))
	assert.Equal(t, old, pull())
	cache.Since = time.Now()
	assert.Equal(t, "a=new", listing(t, pull().Dir))
	assert.Equal(t, "a=old", listing(t, old.Dir), "a server may be using it")
	require.NoError(t, os.RemoveAll(pull().Dir))
	assert.Equal(t, "a=new", listing(t, pull().Dir), "what a user removes comes back")
}

// onLayer calls serve in place of the registry for the top layer of an image.
func onLayer(t *testing.T, of v1.Image, serve func(w http.ResponseWriter, r *http.Request, next http.Handler)) func(http.Handler) http.Handler {
	manifest, err := of.Manifest()
	require.NoError(t, err)
	digest := manifest.Layers[len(manifest.Layers)-1].Digest
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, digest.Hex) {
				serve(w, r, next)
			} else {
				next.ServeHTTP(w, r)
			}
		})
	}
}

func TestProcessesShareOneUnpackingAndFinishAKilledOne(t *testing.T) {
	var downloads atomic.Int32
	original, halfway, cache := imageOf(t, "a=1 | b=2"), make(chan struct{}), t.TempDir()
	reference := testimage.Registry(t, original, onLayer(t, original, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if downloads.Add(1) == 1 {
			close(halfway)
			<-r.Context().Done()
		}
		next.ServeHTTP(w, r)
	}))
	killed := puller(t, cache, reference)
	require.NoError(t, killed.Start())
	<-halfway
	assert.NoDirExists(t, filepath.Join(cache, "images"))

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := image.Cache{Dir: cache}.Pull(cancelled, reference)
	assert.ErrorIs(t, err, context.Canceled)

	var group sync.WaitGroup
	dirs := make([]string, 4)
	for i := range dirs {
		group.Go(func() {
			out, err := puller(t, cache, reference).CombinedOutput()
			assert.NoError(t, err, "%s", out)
			dirs[i] = string(out)
		})
	}
	require.NoError(t, killed.Process.Kill())
	assert.Error(t, killed.Wait())
	group.Wait()
	for _, dir := range dirs {
		assert.Equal(t, "a=1, b=2", listing(t, dir))
	}
	assert.EqualValues(t, 2, downloads.Load())
	assert.NotContains(t, listing(t, filepath.Join(cache, "work")), "/")
}

func TestCredentialsAreUsedAndNeverShown(t *testing.T) {
	const password, token = "pw-canary-5150", "token-canary-8080"
	original := imageOf(t, "a=1")
	replying := func(status int, format string) func(http.Handler) http.Handler {
		return func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/v2/" {
					next.ServeHTTP(w, r)
					return
				}
				w.WriteHeader(status)
				_, _ = fmt.Fprintf(w, format, password)
			})
		}
	}
	withLogin := func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, given, _ := r.BasicAuth(); given != password {
				w.Header().Set("WWW-Authenticate", `Basic realm="tests"`)
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			next.ServeHTTP(w, r)
		})
	}
	withoutToken := func(http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/token" {
				w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+r.Host+`/token"`)
				w.WriteHeader(http.StatusUnauthorized)
			}
			_, _ = io.WriteString(w, `{"refresh_token": "`+token+`"}`)
		})
	}
	toSignedURL := onLayer(t, original, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, r.URL.Path+"?signature="+token, http.StatusFound)
	})
	login := `{"auths": {"HOST": {"username": "ann", "password": "` + password + `"}}}`
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	pull := func(config, reference string) error {
		host, _, _ := strings.Cut(reference, "/")
		require.NoError(t, os.WriteFile(os.Getenv("DOCKER_CONFIG")+"/config.json", []byte(strings.Replace(config, "HOST", host, 1)), 0o600))
		_, err := image.Cache{Dir: t.TempDir()}.Open(t.Context(), reference)
		return err
	}
	private := testimage.Registry(t, original, withLogin)
	require.NoError(t, pull(login, private))
	for want, err := range map[string]error{
		"401 Unauthorized: check":  pull("{}", private),
		"can't be read":            pull(`{"auths": {"HOST": {"auth": "`+password+`"}}}`, private),
		"come from `docker login`": pull("{}", "ann:"+password+"@"+private),
		"403 Forbidden":            pull(login, testimage.Registry(t, original, replying(403, `{"errors": [{"code": "DENIED", "message": "%s"}]}`), withLogin)),
		"400 Bad Request":          pull(login, testimage.Registry(t, original, replying(400, "wrong: %s"), withLogin)),
		"no token":                 pull(login, testimage.Registry(t, original, withoutToken)),
		"redirects":                pull(login, testimage.Registry(t, original, toSignedURL)),
	} {
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "canary")
	}
	_, err := image.Cache{Dir: t.TempDir()}.Open(t.Context(), "ann:"+password+"@"+private+".tar")
	assert.NotContains(t, err.Error(), "canary")
}

// Root may write anywhere, so the tests that would notice a sealed folder run again as another user.
func TestUnpackingNeedsNoPrivilege(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("the other tests already run without privilege")
	}
	self, err := os.Open(os.Args[0]) // its folder is closed to others
	require.NoError(t, err)
	defer self.Close()
	cmd := exec.CommandContext(t.Context(), "/dev/fd/3", "-test.v", "-test.run", "TestModesAndTimes|TestLayersApply")
	cmd.Dir, cmd.Env, cmd.ExtraFiles = "/", []string{}, []*os.File{self}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	out, err := cmd.CombinedOutput()
	assert.NoError(t, err)
	assert.Equal(t, 2, strings.Count(string(out), "--- PASS"), "%s", out)
}
