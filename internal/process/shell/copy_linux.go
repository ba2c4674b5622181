//go:build amd64 || arm64

package shell

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// maxDepth bounds the descriptors that one copy holds open.
const maxDepth = 200

// A copier copies a tree with all that an overlay's upper layer can hold: whiteouts, extended attributes,
// hard links, holes and times. It follows no link, even if the tree changes meanwhile.
type copier struct {
	copies map[[2]uint64]string // of files with several names, by device and inode
}

// copyFolder copies what the folder name in dir holds into the folder target, over what is there.
func copyFolder(dir int, name, target string) error {
	from, err := openAt(dir, name, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer from.Close()
	c := copier{map[[2]uint64]string{}}
	if err = c.entry(fd(from), ".", target, 0); errors.Is(err, unix.ENAMETOOLONG) {
		return &Refusal{"the folders are nested too deeply to copy"}
	} else if err != nil {
		return fmt.Errorf("copying %s: %w", name, err)
	}
	return nil
}

func (c copier) entry(dir int, name, target string, depth int) error {
	var stat unix.Stat_t
	if err := unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	kind := stat.Mode & unix.S_IFMT
	if kind != unix.S_IFDIR {
		_ = unix.Unlink(target) // if it stays, making the new one fails
	}
	if id := [2]uint64{stat.Dev, stat.Ino}; kind != unix.S_IFDIR && stat.Nlink > 1 {
		if first, copied := c.copies[id]; copied {
			return unix.Link(first, target)
		}
		c.copies[id] = target
	}
	var err error
	switch kind {
	case unix.S_IFDIR:
		err = c.folder(dir, name, target, depth)
	case unix.S_IFREG:
		err = copyFile(dir, name, target, stat.Size)
	case unix.S_IFLNK:
		text := make([]byte, unix.PathMax)
		n, readErr := unix.Readlinkat(dir, name, text)
		err = cmp.Or(readErr, unix.Symlink(string(text[:max(n, 0)]), target))
	default:
		err = unix.Mknod(target, stat.Mode, int(stat.Rdev))
	}
	if err == nil && kind != unix.S_IFLNK {
		err = unix.Chmod(target, stat.Mode&^unix.S_IFMT)
	}
	if err != nil {
		return err
	}
	return unix.UtimesNanoAt(unix.AT_FDCWD, target, []unix.Timespec{stat.Atim, stat.Mtim}, unix.AT_SYMLINK_NOFOLLOW)
}

func (c copier) folder(dir int, name, target string, depth int) error {
	if depth > maxDepth {
		return unix.ENAMETOOLONG
	} else if err := os.MkdirAll(target, 0o700); err != nil {
		return err
	}
	from, err := openAt(dir, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW)
	if err != nil {
		return err
	}
	defer from.Close()
	names, err := from.Readdirnames(0)
	// A tmpfs lists the newest first, so this keeps the order of a listing.
	for i := len(names) - 1; i >= 0 && err == nil; i-- {
		err = c.entry(fd(from), names[i], target+"/"+names[i], depth+1)
	}
	return cmp.Or(err, copyAttributes(from, target))
}

func copyFile(dir int, name, target string, size int64) error {
	from, err := openAt(dir, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := openAt(unix.AT_FDCWD, target, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return err
	}
	defer to.Close()
	for at := int64(0); at < size && err == nil; {
		at, err = copyExtent(fd(from), fd(to), at)
	}
	if errors.Is(err, unix.ENXIO) { // the rest is a hole
		err = to.Truncate(size)
	}
	return cmp.Or(err, copyAttributes(from, target))
}

// copyExtent copies the first data from an offset on, up to the next hole, and returns how far it got.
func copyExtent(from, to int, offset int64) (int64, error) {
	offset, err := unix.Seek(from, offset, unix.SEEK_DATA)
	if err != nil {
		return 0, err
	}
	end, err := unix.Seek(from, offset, unix.SEEK_HOLE)
	if err == nil {
		_, err = unix.Seek(to, offset, unix.SEEK_SET)
	}
	if err == nil {
		_, err = unix.Sendfile(to, from, &offset, int(end-offset))
	}
	return offset, err
}

// copyAttributes copies the extended attributes of the user namespace, where an overlay keeps its own.
func copyAttributes(from *os.File, target string) error {
	size, _ := unix.Flistxattr(fd(from), nil) // some file systems have none
	if size <= 0 {
		return nil
	}
	names := make([]byte, size)
	if _, err := unix.Flistxattr(fd(from), names); err != nil {
		return err
	}
	for name := range strings.SplitSeq(string(names), "\x00") {
		if !strings.HasPrefix(name, "user.") {
			continue
		}
		size, _ := unix.Fgetxattr(fd(from), name, nil) // the next call would fail too
		value := make([]byte, max(size, 0))
		if _, err := unix.Fgetxattr(fd(from), name, value); err != nil {
			return err
		}
		if err := unix.Lsetxattr(target, name, value, 0); err != nil && !errors.Is(err, unix.ENOTSUP) {
			return err
		}
	}
	return nil
}
