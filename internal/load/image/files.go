package image

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
)

// Keep returns a folder of the cache with a copy of files, such as embedded ones. The name must change when they do.
func (c Cache) Keep(ctx context.Context, name string, files fs.FS) (dir string, err error) {
	if dir, err = c.path(filesDir, name); err != nil {
		return "", err
	}
	find := func() (*Root, error) {
		_, err := os.Stat(dir)
		return nil, err
	}
	_, err = c.once(ctx, name, find, func(work string) (*Root, error) {
		copied := filepath.Join(work, "files")
		if err := os.CopyFS(copied, files); err != nil {
			return nil, err
		}
		return nil, c.publish(copied, filesDir, name)
	})
	return dir, err
}
