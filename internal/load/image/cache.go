package image

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// The cache has four folders. What is in the first three got there by a rename, whole, so reading takes no lock.
const (
	imagesDir = "images" // HEX/root and HEX/config.json, by the image's ID
	namesDir  = "names"  // a file with an ID for each reference, archive and Dockerfile's folder
	filesDir  = "files"  // the folders of [Cache.Keep]
	workDir   = "work"   // locks, and what their holders are making
)

func (c Cache) path(parts ...string) (string, error) {
	dir := cmp.Or(c.Dir, os.Getenv("GYMD_CACHE"))
	if dir == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("set GYMD_CACHE to a folder for images: %w", err)
		}
		dir = filepath.Join(user, "gymd")
	}
	return filepath.Abs(filepath.Join(dir, filepath.Join(parts...)))
}

func hexDigest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// byID returns an unpacked image, or an error that is fs.ErrNotExist.
func (c Cache) byID(id string) (*Root, error) {
	dir, err := c.path(imagesDir, strings.TrimPrefix(id, "sha256:"))
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(filepath.Join(dir, "config.json"))
	if err != nil {
		return nil, err
	}
	file, err := v1.ParseConfigFile(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("the cache is damaged: remove %s: %w", dir, err)
	}
	if dir, err = realPath(filepath.Join(dir, "root")); err != nil {
		return nil, err
	}
	config := file.Config
	return &Root{Dir: dir, ID: id, Env: config.Env, Workdir: config.WorkingDir, User: config.User, Entrypoint: config.Entrypoint}, nil
}

// nameFile differs by architecture, since machines of two kinds may share a home folder.
func nameFile(key string) string { return hexDigest([]byte(runtime.GOARCH + " " + key)) }

// byName returns the image that was stored under key, or an error that is fs.ErrNotExist.
func (c Cache) byName(key string) (*Root, error) {
	path, err := c.path(namesDir, nameFile(key))
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && info.ModTime().Before(c.Since) {
		return nil, fs.ErrNotExist
	}
	id, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return c.byID(string(id))
}

// named returns the image that is stored under key, and first calls get if there is none.
func (c Cache) named(ctx context.Context, key string, get func(work string) (*Root, error)) (*Root, error) {
	find := func() (*Root, error) { return c.byName(key) }
	return c.once(ctx, nameFile(key), find, func(work string) (*Root, error) {
		root, err := get(work)
		if err != nil {
			return nil, err
		}
		file := filepath.Join(work, "id")
		now := time.Now() // by the clock of Since, which a file server's may lag
		if err := errors.Join(os.WriteFile(file, []byte(root.ID), 0o644), os.Chtimes(file, now, now)); err != nil {
			return nil, err
		}
		return root, c.publish(file, namesDir, nameFile(key))
	})
}

// once returns what find does. If that doesn't exist, one caller among all processes runs create, with an empty
// folder to work in, and the others wait for it.
func (c Cache) once(ctx context.Context, name string, find func() (*Root, error), create func(work string) (*Root, error)) (*Root, error) {
	if root, err := find(); !errors.Is(err, fs.ErrNotExist) {
		return root, err
	}
	work, err := c.path(workDir, name)
	if err != nil {
		return nil, err
	}
	if err := makePrivate(filepath.Dir(work)); err != nil {
		return nil, err
	}
	lock := flock.New(work + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("waiting for %s: %w", lock.Path(), err)
	}
	defer func() { _ = lock.Close() }()
	if root, err := find(); !errors.Is(err, fs.ErrNotExist) {
		return root, err
	}
	if err := removeTree(work); err != nil { // left by a process that was killed
		return nil, err
	}
	if err := makePrivate(work); err != nil {
		return nil, err
	}
	defer func() { _ = removeTree(work) }() // or else the next holder of the lock does
	return create(work)
}

// publish moves a finished file or folder to its place in the cache.
func (c Cache) publish(finished, dir, name string) error {
	path, err := c.path(dir, name)
	if err != nil {
		return err
	}
	if err := makePrivate(filepath.Dir(path)); err != nil {
		return err
	}
	if isDir(path) { // what remains of an image that someone began to remove
		if err := removeTree(path); err != nil {
			return err
		}
	}
	return os.Rename(finished, path)
}

// makePrivate makes a folder that other users can't enter: an image has folders, such as /tmp, that anyone may write to.
func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("the cache of images, which GYMD_CACHE moves: %w", err)
	}
	return nil
}

func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// removeTree is os.RemoveAll for a tree with folders that their owner may not write to.
func removeTree(dir string) error {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error { // RemoveAll reports what matters
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
