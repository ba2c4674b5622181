// Package image turns container images into root folders, which it keeps in a cache.
package image

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"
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
	Refresh  bool      // ask the registry again what a tag means, and build a Dockerfile again
}

// ErrNotBuilt is the error of [Cache.Built] for a folder whose present content has not been built.
var ErrNotBuilt = errors.New("its Dockerfile has not been built, or its folder has changed since")

// IsPath reports whether name can only be a path, and not a registry's reference.
func IsPath(name string) bool { return strings.HasPrefix(name, "/") || strings.HasPrefix(name, ".") }

// Open returns the root of name: a root folder, an OCI layout, an archive of a layout or from
// `docker save`, or else, if no such file exists, a reference for [Cache.Pull].
func (c Cache) Open(_ context.Context, name string) (*Root, error) {
	dir, err := filepath.Abs(name)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	return &Root{Dir: dir}, err
}

// Pull returns the root of a registry's image, with the credentials of `docker login` or `podman login`.
// A reference that has been pulled before is found without the network.
func (c Cache) Pull(context.Context, string) (*Root, error) { return nil, errors.ErrUnsupported }

// Built returns the root that was built from a folder with the same content as dir, or ErrNotBuilt.
func (c Cache) Built(string) (*Root, error) { return nil, ErrNotBuilt }
