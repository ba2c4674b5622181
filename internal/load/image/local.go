package image

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const (
	layoutIndex    = "index.json"    // of an OCI layout
	dockerManifest = "manifest.json" // of what `docker save` writes

	maxDocumentSize = 16 << 20 // of an index, a manifest or a configuration
	maxIndexes      = 64       // in one layout
)

// unpackArchive extracts an archive into work, since its entries come in any order, and then unpacks the image there.
func (c Cache) unpackArchive(ctx context.Context, name, file, work string) (*Root, error) {
	archive, err := fileBlob(os.DirFS(filepath.Dir(file)), filepath.Base(file))
	if err != nil {
		return nil, err
	}
	files, err := newTree(filepath.Join(work, "archive"))
	if err != nil {
		return nil, err
	}
	meter := c.meter(ctx, archive)
	_, err = meter.extract(archive, files)
	meter.bar.Clear()
	if err != nil {
		return nil, fmt.Errorf("reading it as a tar file, plain or with gzip or zstd: %w", err)
	}
	if !exists(files.dir, layoutIndex) && !exists(files.dir, dockerManifest) {
		return nil, errors.New("the archive holds no image: if it holds a root's files, extract it and name the folder")
	}
	return c.unpackFolder(ctx, name, files.dir)
}

// unpackFolder unpacks the one image in an OCI layout, or in what `docker save` wrote.
func (c Cache) unpackFolder(ctx context.Context, name, dir string) (*Root, error) {
	folder, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = folder.Close() }()
	files, list := folder.FS(), listLayout
	if exists(dir, dockerManifest) {
		list = listSaved
	}
	images, err := list(files)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(images, func(a, b listing) int { return cmp.Compare(a.Config, b.Config) })
	images = slices.CompactFunc(images, func(a, b listing) bool { return a.Config == b.Config })
	if len(images) != 1 {
		return nil, fmt.Errorf("it must hold one image for %s, and holds %d", platform, len(images))
	}
	image := source{name: name}
	if image.config, err = readDocument(files, images[0].Config); err != nil {
		return nil, err
	}
	for _, file := range images[0].Layers {
		layer, err := fileBlob(files, file)
		if err != nil {
			return nil, err
		}
		image.layers = append(image.layers, layer)
	}
	return c.unpack(ctx, image)
}

// A listing names the files of an image. It is an entry of manifest.json.
type listing struct {
	Config string
	Layers []string
}

func listSaved(files fs.FS) (images []listing, err error) {
	err = readJSON(files, dockerManifest, &images)
	return images, err
}

// listLayout leaves out what is marked for another platform, which is also how attestations are marked.
func listLayout(files fs.FS) (images []listing, err error) {
	indexes := []string{layoutIndex}
	for i := 0; i < len(indexes); i++ {
		if i == maxIndexes {
			return nil, fmt.Errorf("it has over %d indexes", maxIndexes)
		}
		var index v1.IndexManifest
		if err := readJSON(files, indexes[i], &index); err != nil {
			return nil, err
		}
		for _, entry := range index.Manifests {
			switch {
			case entry.Platform != nil && !entry.Platform.Satisfies(platform):
			case entry.MediaType.IsIndex():
				indexes = append(indexes, blobPath(entry))
			case entry.MediaType.IsImage():
				var manifest v1.Manifest
				if err := readJSON(files, blobPath(entry), &manifest); err != nil {
					return nil, err
				}
				image := listing{Config: blobPath(manifest.Config)}
				for _, layer := range manifest.Layers {
					image.Layers = append(image.Layers, blobPath(layer))
				}
				images = append(images, image)
			}
		}
	}
	return images, nil
}

func blobPath(d v1.Descriptor) string { return path.Join("blobs", d.Digest.Algorithm, d.Digest.Hex) }

func fileBlob(files fs.FS, name string) (blob, error) {
	name = path.Clean(name)
	info, err := fs.Stat(files, name)
	if err != nil {
		return blob{}, err
	}
	if !info.Mode().IsRegular() {
		return blob{}, fmt.Errorf("%q is not a regular file", name)
	}
	return blob{info.Size(), func() (io.ReadCloser, error) { return files.Open(name) }}, nil
}

func readDocument(files fs.FS, name string) ([]byte, error) {
	file, err := fileBlob(files, name)
	if err != nil {
		return nil, err
	}
	if file.size > maxDocumentSize {
		return nil, fmt.Errorf("%q is over %d MiB", name, maxDocumentSize>>20)
	}
	return fs.ReadFile(files, path.Clean(name))
}

func readJSON(files fs.FS, name string, into any) error {
	data, err := readDocument(files, name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
