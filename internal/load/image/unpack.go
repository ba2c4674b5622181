package image

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/gymd-dev/gymd/internal/cmdline/progress"
	"github.com/gymd-dev/gymd/internal/cmdline/terminal"
)

// platform is what this machine runs.
var platform = v1.Platform{OS: "linux", Architecture: runtime.GOARCH}

// A source is an image wherever it is kept.
type source struct {
	name   string // for the user
	config []byte
	layers []blob // the lowest first
}

// A blob is a tar file, compressed or not.
type blob struct {
	size int64
	open func() (io.ReadCloser, error)
}

// unpack returns the root of an image. The configuration lists the digest of each layer, and each is
// checked against it, so no image can take the place of another in the cache.
func (c Cache) unpack(ctx context.Context, image source) (*Root, error) {
	hex := hexDigest(image.config)
	find := func() (*Root, error) { return c.byID("sha256:" + hex) }
	return c.once(ctx, hex, find, func(work string) (*Root, error) {
		dir := filepath.Join(work, "image")
		if err := c.unpackLayers(ctx, image, filepath.Join(dir, "root")); err != nil {
			return nil, err
		}
		if err := os.WriteFile(filepath.Join(dir, "config.json"), image.config, 0o644); err != nil {
			return nil, err
		}
		if err := flush(dir); err != nil {
			return nil, err
		}
		if err := c.publish(dir, imagesDir, hex); err != nil {
			return nil, err
		}
		return find()
	})
}

func (c Cache) unpackLayers(ctx context.Context, image source, dir string) error {
	config, err := v1.ParseConfigFile(bytes.NewReader(image.config))
	if err != nil {
		return fmt.Errorf("its configuration: %w", err)
	}
	if own := config.Platform(); own != nil && !own.Satisfies(platform) {
		return fmt.Errorf("it is for %q, and this machine runs %q", own, platform)
	}
	digests := config.RootFS.DiffIDs
	if len(digests) != len(image.layers) || len(digests) == 0 {
		return fmt.Errorf("it has %d layers, and its configuration lists %d", len(image.layers), len(digests))
	}
	root, err := newTree(dir)
	if err != nil {
		return err
	}
	c.say("unpacking " + image.name)
	meter := c.meter(ctx, image.layers...)
	defer meter.bar.Clear()
	for i, layer := range image.layers {
		digest, err := meter.extract(layer, root)
		if err == nil && digest != digests[i].String() {
			err = fmt.Errorf("it is damaged: its digest is %s, and should be %s", digest, digests[i])
		}
		if err != nil {
			return fmt.Errorf("layer %d of %d: %w", i+1, len(digests), err)
		}
	}
	return root.finish()
}

// A meter reads blobs. It shows how far it has come, and stops when its context ends.
type meter struct {
	ctx         context.Context
	bar         *progress.Bar
	done, total int64
}

func (c Cache) say(line string) {
	_, _ = fmt.Fprintln(cmp.Or(c.Progress, io.Discard), terminal.Line(line)) // the work matters more than the news of it
}

func (c Cache) meter(ctx context.Context, blobs ...blob) *meter {
	m := &meter{ctx: ctx, bar: progress.New(cmp.Or(c.Progress, io.Discard))}
	m.bar.Unit = " MB"
	for _, b := range blobs {
		m.total += b.size
	}
	return m
}

// Write counts bytes that were read.
func (m *meter) Write(p []byte) (int, error) {
	m.done += int64(len(p))
	m.bar.Update(time.Now(), int(m.done/1e6), int(max(m.total, m.done, 1e6)/1e6), 0, "")
	return len(p), m.ctx.Err()
}

// extract applies a blob to a tree, and returns the digest of its uncompressed bytes.
func (m *meter) extract(b blob, into *tree) (digest string, err error) {
	stored, err := b.open()
	if err != nil {
		return "", err
	}
	defer func() { _ = stored.Close() }()
	plain, err := decompress(io.TeeReader(stored, m))
	if err != nil {
		return "", err
	}
	defer func() { _ = plain.Close() }()
	hash := sha256.New()
	if err := into.apply(io.TeeReader(plain, hash)); err != nil {
		return "", err
	}
	if _, err := io.Copy(hash, plain); err != nil { // the padding after the last entry
		return "", err
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil)), nil
}

// decompress goes by the first bytes, since `docker save` records no media types.
func decompress(r io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReaderSize(r, 1<<16)
	switch magic, err := buffered.Peek(4); {
	case err != nil && err != io.EOF:
		return nil, err
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		return gzip.NewReader(buffered)
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")):
		decoder, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(buffered), nil
}
