package image

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"
)

// Names by which a layer removes what lower layers have: one entry, or all that is in a folder.
const (
	whiteoutPrefix = ".wh."
	opaqueWhiteout = ".wh..wh..opq"
)

// A tree is a folder that layers are applied to. Nothing else may change it meanwhile.
//
// Nothing outside it is read or changed: the links in an entry's folder are followed as if the
// tree were the root, and an entry's own name is never followed, but replaced.
type tree struct {
	dir     string
	folders map[string]*tar.Header // their modes and times are set last, so that they can be filled first
	devices map[string]bool        // left out, as are hard links to them
	inLayer map[string]bool        // what the present layer has added, and its folders; whiteouts spare these
}

func newTree(dir string) (*tree, error) {
	return &tree{dir: dir, folders: map[string]*tar.Header{}, devices: map[string]bool{}}, os.MkdirAll(dir, 0o700)
}

func (t *tree) apply(layer io.Reader) error {
	t.inLayer = map[string]bool{}
	entries := tar.NewReader(layer)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := t.add(header, entries); err != nil {
			return fmt.Errorf("%q: %w", header.Name, err)
		}
	}
}

// locate returns the place on the host of a name in a layer. Only its last element can be a link.
func (t *tree) locate(name string) (string, error) {
	name = filepath.Clean(strings.TrimLeft(name, "/"))
	if !filepath.IsLocal(name) {
		return "", errors.New("the path leads out of the image")
	}
	folder, err := securejoin.SecureJoin(t.dir, filepath.Dir(name))
	return filepath.Join(folder, filepath.Base(name)), err
}

func (t *tree) add(header *tar.Header, content io.Reader) error {
	path, err := t.locate(header.Name)
	if err != nil || path == t.dir || header.Typeflag == tar.TypeXGlobalHeader {
		return err
	}
	folder, name := filepath.Dir(path), filepath.Base(path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	for above := folder; above != t.dir && !t.inLayer[above]; above = filepath.Dir(above) {
		t.inLayer[above] = true
	}
	if name == opaqueWhiteout {
		return t.removeLowerIn(folder)
	}
	if hidden, ok := strings.CutPrefix(name, whiteoutPrefix); ok {
		if hidden == "" || hidden == "." || hidden == ".." {
			return errors.New("the whiteout names no file")
		}
		return t.removeLower(filepath.Join(folder, hidden))
	}
	t.inLayer[path] = true
	if header.Typeflag == tar.TypeDir {
		if t.folders[path] = header; isDir(path) {
			return nil
		}
	}
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	delete(t.devices, path)
	return t.create(path, header, content)
}

func (t *tree) create(path string, header *tar.Header, content io.Reader) (err error) {
	switch header.Typeflag {
	case tar.TypeDir:
		return os.Mkdir(path, 0o700)
	case tar.TypeSymlink:
		return os.Symlink(header.Linkname, path)
	case tar.TypeLink:
		return t.link(header.Linkname, path)
	case tar.TypeChar, tar.TypeBlock:
		t.devices[path] = true
		return nil
	case tar.TypeFifo:
		err = unix.Mkfifo(path, 0o600)
	case tar.TypeReg, tar.TypeGNUSparse:
		err = writeFile(path, content)
	default:
		err = fmt.Errorf("unknown type of entry %q", header.Typeflag)
	}
	if err != nil {
		return err
	}
	return setModeAndTime(path, header.FileInfo().Mode().Perm(), header.ModTime)
}

func (t *tree) link(name, path string) error {
	target, err := t.locate(name)
	if err != nil {
		return err
	}
	if t.devices[target] {
		return nil
	}
	// Unlike os.Link, this follows a symbolic link on no system.
	if err := unix.Linkat(unix.AT_FDCWD, target, unix.AT_FDCWD, path, 0); err != nil {
		return fmt.Errorf("hard link to %q: %w", name, err)
	}
	return nil
}

func writeFile(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// setModeAndTime keeps the time because Python's bytecode and make go by it.
func setModeAndTime(path string, mode fs.FileMode, modified time.Time) error {
	return errors.Join(os.Chtimes(path, modified, modified), os.Chmod(path, mode))
}

// removeLower removes what lower layers put at path and below it.
func (t *tree) removeLower(path string) error {
	switch {
	case !t.inLayer[path]:
		return os.RemoveAll(path)
	case isDir(path):
		return t.removeLowerIn(path)
	}
	return nil
}

func (t *tree) removeLowerIn(folder string) error {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		err = errors.Join(err, t.removeLower(filepath.Join(folder, entry.Name())))
	}
	return err
}

// finish gives the folders their modes and times. It goes by what is there now, as a link may have replaced a folder.
func (t *tree) finish() error {
	var folders []string
	err := filepath.WalkDir(t.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			folders = append(folders, path)
		}
		return err
	})
	for _, path := range slices.Backward(folders) {
		mode, modified := fs.FileMode(0o755), time.Time{}
		if header := t.folders[path]; header != nil {
			mode, modified = header.FileInfo().Mode()&^fs.ModeSetuid, header.ModTime
		}
		err = errors.Join(err, setModeAndTime(path, mode, modified))
	}
	return err
}
