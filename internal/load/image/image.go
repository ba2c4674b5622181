// Package image turns container images into root folders, which it keeps in a cache.
package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A Root is a file system to run commands in, with what its image says about running them.
// For a plain folder, only Dir is set.
type Root struct {
	// Dir is absolute and has no links in it. Others share it, so nothing may write to it. In an
	// unpacked image every file belongs to the user who unpacked it, and there are no devices or setuid bits.
	Dir string

	ID         string   // the digest of the image's configuration, which is Docker's image ID
	Env        []string // NAME=value
	Workdir    string   // may be empty, or not exist in Dir
	User       string   // a name or a uid, perhaps with :group; empty is root
	Entrypoint []string
}

// A Cache holds unpacked images. Any number of goroutines and processes may share its folder.
// The zero value is the user's own cache, with no progress bar.
type Cache struct {
	Dir      string    // if empty, $GYMD_CACHE, or else gymd in the user's cache folder
	Progress io.Writer // if not nil, it gets a progress bar while an image is unpacked
	Since    time.Time // a tag that was pulled before this time is pulled again, and likewise a Dockerfile built
}

// ErrNotBuilt is the error of [Cache.Built] for a folder whose present content has not been built.
var ErrNotBuilt = errors.New("its Dockerfile has not been built, or its folder has changed since")

// IsPath reports whether name can only be a path, and not a registry's reference.
func IsPath(name string) bool { return strings.HasPrefix(name, "/") || strings.HasPrefix(name, ".") }

// Open returns the root of name: a root folder, an OCI layout, an archive of a layout or from
// `docker save`, or else, if no such file exists, a reference for [Cache.Pull].
func (c Cache) Open(ctx context.Context, name string) (*Root, error) {
	info, err := os.Stat(name)
	if errors.Is(err, fs.ErrNotExist) && !IsPath(name) && !looksLikeArchive(name) {
		return c.Pull(ctx, name)
	} else if err != nil {
		return nil, fmt.Errorf("image: %w", err)
	}
	root, err := c.openPath(ctx, name, info)
	if err != nil {
		return nil, fmt.Errorf("image %s: %w", name, err)
	}
	return root, nil
}

// looksLikeArchive keeps a mistyped file's name from being sent to a registry.
func looksLikeArchive(name string) bool {
	return !strings.Contains(name, ":") && (strings.Contains(name+".", ".tar.") || strings.HasSuffix(name, ".tgz"))
}

func (c Cache) openPath(ctx context.Context, name string, info fs.FileInfo) (*Root, error) {
	path, err := realPath(name)
	if err != nil {
		return nil, err
	}
	switch {
	case !info.IsDir():
		key := fmt.Sprint("archive ", path, " ", info.Size(), " ", info.ModTime().UnixNano())
		return c.named(ctx, key, func(work string) (*Root, error) { return c.unpackArchive(ctx, name, path, work) })
	case exists(path, "bin") || exists(path, "usr"):
		return &Root{Dir: path}, nil
	case exists(path, layoutIndex) || exists(path, dockerManifest):
		return c.unpackFolder(ctx, name, path)
	}
	return nil, errors.New("the folder is neither a root, which has bin or usr, nor an OCI layout, which has " + layoutIndex)
}

func realPath(name string) (string, error) {
	path, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}
