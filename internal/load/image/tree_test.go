package image_test

import (
	"archive/tar"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/load/image"
	"github.com/gymd-dev/gymd/internal/test/testimage"
)

// imageOf reads layers that are parted by |, of entries that are parted by commas:
// dir/, file=content, symbolic->target, hard=>target, device!, or an empty file's name.
func imageOf(t *testing.T, text string) v1.Image {
	var layers []v1.Layer
	for layer := range strings.SplitSeq(text, "|") {
		var entries []testimage.Entry
		for entry := range strings.SplitSeq(layer, ",") {
			entries = append(entries, entryOf(strings.TrimSpace(entry)))
		}
		layers = append(layers, testimage.Layer(t, entries...))
	}
	return testimage.New(t, testimage.Config{}, layers...)
}

func entryOf(text string) testimage.Entry {
	for _, kind := range []struct {
		mark string
		flag byte
	}{{"->", tar.TypeSymlink}, {"=>", tar.TypeLink}, {"!", tar.TypeChar}} {
		if name, target, ok := strings.Cut(text, kind.mark); ok {
			return testimage.Entry{Header: tar.Header{Name: name, Typeflag: kind.flag, Linkname: target, Mode: 0o777}}
		}
	}
	name, content, _ := strings.Cut(text, "=")
	return testimage.Entry{Header: tar.Header{Name: name, Mode: 0o755}, Content: content}
}

// listing describes a folder as imageOf reads a layer.
func listing(t *testing.T, dir string) string {
	var entries []string
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		require.NoError(t, err)
		name, _ := filepath.Rel(dir, path)
		switch {
		case name == ".":
		case entry.IsDir():
			entries = append(entries, name+"/")
		case entry.Type() == fs.ModeSymlink:
			target, err := os.Readlink(path)
			entries = append(entries, name+"->"+target)
			return err
		default:
			content, err := os.ReadFile(path)
			entries = append(entries, name+"="+string(content))
			return err
		}
		return nil
	}))
	return strings.Join(entries, ", ")
}

func unpack(t *testing.T, from v1.Image) (*image.Root, error) {
	return image.Cache{Dir: t.TempDir()}.Open(t.Context(), testimage.Layout(t, from))
}

func TestLayersApplyInOrder(t *testing.T) {
	for layers, want := range map[string]string{
		"./, ./a=1, /b/c=2 | a=3":                        "a=3, b/, b/c=2",
		"a=1, d/x=1, e=1 | .wh.a, .wh.d, .wh.none":       "e=1",
		"d/old=1, d/s/old=1 | d/s/new=2, d/.wh..wh..opq": "d/, d/s/, d/s/new=2",
		"d/old=1 | d/, d/.wh..wh..opq, d/new=2":          "d/, d/new=2",
		"a=1 | a=2, .wh.a":                               "a=2",
		"d/x=1 | .wh.d | d/y=2":                          "d/, d/y=2",
		"d/x=1, f=1 | d=2, f/":                           "d=2, f/",
		"a=1, b=>a | a=2":                                "a=2, b=1",
		"a=1, b=>/a | .wh.a":                             "b=1",
		"run/, var/run->/run | var/run/pid=1":            "run/, run/pid=1, var/, var/run->/run",
		"usr/lib/x=1, lib->usr/lib | lib/.wh.x":          "lib->usr/lib, usr/, usr/lib/",
		"a=1, l->a | l=2":                                "a=1, l=2",
		"d/x=1, l->d | .wh.l":                            "d/, d/x=1",
		"null=1 | null!, zero=>null":                     "",
	} {
		root, err := unpack(t, imageOf(t, layers))
		require.NoError(t, err, layers)
		assert.Equal(t, want, listing(t, root.Dir), layers)
	}
}

// unpackBeside unpacks layers in which OUT is a folder beside the cache, and checks that it stays as it was.
func unpackBeside(t *testing.T, layers string) error {
	dir := t.TempDir()
	outside := filepath.Join(dir, "out")
	require.NoError(t, os.Mkdir(outside, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(outside, "x"), []byte("canary"), 0o600))
	cache := image.Cache{Dir: filepath.Join(dir, "1/2/3/cache")}
	root, err := cache.Open(t.Context(), testimage.Layout(t, imageOf(t, strings.ReplaceAll(layers, "OUT", outside))))
	assert.Equal(t, "x=canary", listing(t, outside), layers)
	assert.Equal(t, "drwx------", modeOf(t, outside), layers)
	assert.Equal(t, "-rw-------", modeOf(t, filepath.Join(outside, "x")), layers)
	if err == nil {
		assert.NotContains(t, listing(t, root.Dir), "=canary", layers)
	}
	return err
}

func modeOf(t *testing.T, path string) string {
	info, err := os.Lstat(path)
	require.NoError(t, err)
	return info.Mode().String()
}

const upToOut = "../../../../../../../../out" // from the folder that layers are applied to

var escapes = map[string]string{ // each with its error, if any
	upToOut + "/x=1":            "leads out of the image",
	"h=>" + upToOut + "/x":      "leads out of the image",
	"OUT/x=1":                   "",
	"h=>OUT/x":                  "hard link",
	"l->OUT, l/x=1":             "",
	"l->" + upToOut + ", l/x=1": "",
	"l->OUT/x | l=1":            "",
	"l->OUT | l/":               "",
	"l->OUT, h=>l/x":            "hard link",
	"l->OUT/x, h=>l":            "",
	"l->OUT | l/.wh.x":          "",
	"l->OUT | l/.wh..wh..opq":   "",
	"d/, d/x/ | d->OUT":         "",
	"d/.wh...":                  "names no file",
	".wh..":                     "names no file",
	"l->l, l/x=1":               "too many levels",
	"a=1, .->OUT, x=1":          "",
}

func TestNothingOutsideTheRootIsReadOrChanged(t *testing.T) {
	for layers, want := range escapes {
		if err := unpackBeside(t, layers); want == "" {
			assert.NoError(t, err, layers)
		} else {
			assert.ErrorContains(t, err, want, layers)
		}
	}
}

// FuzzLayers picks from a few names, so that entries meet, and so that a flaw could reach only the test's own folder.
func FuzzLayers(f *testing.F) {
	names := []string{"a", "b", "a/x", "a/b", "b/x", "a/b/x", ".wh.a", "a/.wh.x", "a/.wh..wh..opq", "a/b/.wh.x"}
	targets := []string{"OUT", "OUT/x", upToOut, "a", "b", "a/x", "a/b/x", "..", "."}
	f.Add([]byte{0, 0, 7, 2, 0, 0, 1, 5, 8})
	f.Fuzz(func(t *testing.T, choices []byte) {
		var layers strings.Builder
		for c := range slices.Chunk(choices[:min(len(choices)/3, 20)*3], 3) {
			name, target := names[int(c[0])%len(names)], targets[int(c[1])%len(targets)]
			entries := []string{name + "=1", name + "/", name + "!", name + "->" + target, name + "=>" + target}
			layers.WriteString(entries[c[2]/2%5] + []string{",", "|"}[c[2]%2])
		}
		_ = unpackBeside(t, layers.String()+"end") // any error will do
	})
}

func TestModesAndTimesAreKeptButNotSetuid(t *testing.T) {
	then := time.Unix(1e9, 0)
	entry := func(name string, mode int64) testimage.Entry {
		return testimage.Entry{Header: tar.Header{Name: name, Mode: mode, ModTime: then, Uid: 1234}}
	}
	pipe := entry("pipe", 0o640)
	pipe.Typeflag = tar.TypeFifo
	root, err := unpack(t, testimage.New(t, testimage.Config{},
		testimage.Layer(t, entry("tmp/", 0o1777), entry("sealed/", 0o555), entry("sealed/a", 0), entry("bin/su", 0o6755), pipe),
		testimage.Layer(t, entry("sealed/a", 0o400), entry("sealed/b", 0o666))))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.Chmod(filepath.Join(root.Dir, "sealed"), 0o700)) })
	for name, want := range map[string]string{
		"tmp": "dtrwxrwxrwx", "sealed": "dr-xr-xr-x", "sealed/a": "-r--------", "sealed/b": "-rw-rw-rw-", "bin/su": "-rwxr-xr-x", "pipe": "prw-r-----",
	} {
		info, err := os.Stat(filepath.Join(root.Dir, name))
		require.NoError(t, err)
		assert.Equal(t, fmt.Sprint(want, then), fmt.Sprint(info.Mode().String(), info.ModTime()), name)
	}
	assert.Equal(t, "drwxr-xr-x", modeOf(t, filepath.Join(root.Dir, "bin")))
	assert.Equal(t, "drwx------", modeOf(t, filepath.Join(root.Dir, "../..")), "other users must not reach tmp")
}
