package harbor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/gymd-dev/gymd/internal/load/image"
)

// ErrNoImage is the error of [Task.Root] for a task that has neither an image nor a Dockerfile.
var ErrNoImage = errors.New("it has no docker_image and no environment/Dockerfile: give it a root with --image")

// Root returns the task's own root. It pulls and unpacks an image that the cache lacks, but never builds:
// the error for a Dockerfile that has not been built is [image.ErrNotBuilt], with the command to run.
// A docker_image that starts with / or . is a path, from the task's folder.
func (t *Task) Root(ctx context.Context, cache image.Cache) (*image.Root, error) {
	if t.BuildDir != "" {
		root, err := cache.Built(t.BuildDir)
		if errors.Is(err, image.ErrNotBuilt) {
			err = fmt.Errorf("%w: run `gymd prepare --tasks %s`", err, cmp.Or(t.loadedFrom, t.Dir))
		}
		return root, err
	}
	if t.Image == "" {
		return nil, ErrNoImage
	}
	if !image.IsPath(t.Image) {
		return cache.Pull(ctx, t.Image)
	}
	path := t.Image
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.Dir, path)
	}
	root, err := cache.Open(ctx, path)
	if err == nil && within(root.Dir, t.Dir) {
		return nil, fmt.Errorf("its image, %s, contains the task, so the policy could read the tests", root.Dir)
	}
	return root, err
}
