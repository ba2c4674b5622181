package image

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Builders are the programs that can build a Dockerfile, the preferred one first.
var Builders = []string{"buildah", "podman", "docker"}

// BuildOptions say how to build a Dockerfile.
type BuildOptions struct {
	Builder string        // one of Builders; if empty, the first of them that is installed
	Timeout time.Duration // for the build itself; 0 is no limit
	Output  io.Writer     // gets all that the builder prints; may be nil
}

// Built returns the root that was built from a folder with the same content as dir, or ErrNotBuilt.
func (c Cache) Built(dir string) (*Root, error) {
	key, err := contentKey(dir)
	if err != nil {
		return nil, err
	}
	root, err := c.byName(key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNotBuilt
	}
	return root, err
}

// Build hands the Dockerfile in dir to a builder and unpacks the image, unless [Cache.Built] would find it.
// The builder keeps no copy.
func (c Cache) Build(ctx context.Context, dir string, opts BuildOptions) (*Root, error) {
	dir, err := realPath(dir)
	if err != nil {
		return nil, err
	}
	key, err := contentKey(dir)
	if err != nil {
		return nil, err
	}
	return c.named(ctx, key, func(work string) (*Root, error) {
		archive := filepath.Join(work, "image.tar")
		c.say("building " + dir)
		if err := opts.build(ctx, dir, archive); err != nil {
			return nil, err
		}
		if after, err := contentKey(dir); err != nil || after != key {
			return nil, errors.Join(fmt.Errorf("%s changed during the build", dir), err)
		}
		return c.unpackArchive(ctx, "the image", archive, work)
	})
}

// contentKey stands for the names, modes and bytes of what is in dir, and not for its place or its times.
func contentKey(dir string) (string, error) {
	files, all := os.DirFS(dir), sha256.New()
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		var target, digest string
		if entry.Type() == fs.ModeSymlink {
			target, err = fs.ReadLink(files, name)
		}
		if entry.Type().IsRegular() || name == "Dockerfile" { // the only link that a builder follows out of the folder
			digest, err = fileDigest(files, name)
		}
		_, _ = fmt.Fprintf(all, "%q %o %q %s\n", name, info.Mode(), target, digest) // a hash takes every write
		return err
	})
	if err != nil {
		return "", fmt.Errorf("reading %s: %w", dir, err)
	}
	return fmt.Sprintf("folder %x", all.Sum(nil)), nil
}

func fileDigest(files fs.FS, name string) (string, error) {
	file, err := files.Open(name)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

// ErrNoBuilder is the error of [Cache.Build] if the builder, or every builder, is missing from PATH.
var ErrNoBuilder = errors.New("no builder for Dockerfiles")

func (o BuildOptions) build(ctx context.Context, dir, archive string) error {
	choices := Builders
	if o.Builder != "" {
		choices = []string{o.Builder}
	}
	installed := slices.IndexFunc(choices, func(program string) bool {
		_, err := exec.LookPath(program)
		return err == nil
	})
	if installed < 0 {
		return fmt.Errorf("%w: install %s", ErrNoBuilder, strings.Join(choices, " or "))
	}
	o.Builder = choices[installed]

	tag := "localhost/gymd-" + strings.ToLower(rand.Text())
	build := []string{"build", "--tag", tag, "--file", filepath.Join(dir, "Dockerfile")}
	if o.Builder != "docker" {
		build = append(build, "--format", "docker") // in their own format they ignore SHELL
	}
	save := []string{"save", "--output", archive, tag}
	if o.Builder == "buildah" {
		save = []string{"push", "--quiet", tag, "docker-archive:" + archive}
	}

	limited := ctx
	if o.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeoutCause(ctx, o.Timeout, fmt.Errorf("it took over %v", o.Timeout))
		defer cancel()
	}
	if err := o.run(limited, append(build, dir)...); err != nil {
		return err
	}
	defer func() { _ = o.run(context.WithoutCancel(ctx), "rmi", tag) }() // at worst the builder keeps a copy
	return o.run(ctx, save...)
}

func (o BuildOptions) run(ctx context.Context, args ...string) error {
	cmd := exec.CommandContext(ctx, o.Builder, args...)
	cmd.Stdout, cmd.Stderr = o.Output, o.Output
	// The commands of a Dockerfile are in the builder's process group, and must stop with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	err := cmd.Run()
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", o.Builder, args[0], err)
	}
	return nil
}
