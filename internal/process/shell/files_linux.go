//go:build amd64 || arm64

package shell

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path"

	"golang.org/x/sys/unix"
)

// changeRoot makes a folder this thread's root, so that the kernel resolves every link within it.
func changeRoot(folder *os.File) error {
	if err := unix.Fchdir(fd(folder)); err != nil {
		return os.NewSyscallError("fchdir", err)
	}
	return os.NewSyscallError("chroot", unix.Chroot("."))
}

// A place is a path in the tree that comes with the request.
type place struct {
	Path string

	// HasHostFiles drops the helper's capabilities, which under root reach files that the shell can't read.
	HasHostFiles bool
}

func (p place) enter(tree *os.File) error {
	if err := changeRoot(tree); err != nil || !p.HasHostFiles {
		return err
	}
	var none [2]unix.CapUserData
	return os.NewSyscallError("capset", unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]))
}

// open doesn't wait, as it would for a named pipe.
func (p place) open(flags int) (*os.File, int64, error) {
	f, err := os.OpenFile(p.Path, flags|unix.O_NONBLOCK, 0o644)
	if err != nil {
		return nil, 0, err
	}
	info, err := f.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = unix.EISDIR
	case !info.Mode().IsRegular():
		err = errors.New("not a regular file")
	default:
		return f, info.Size(), nil
	}
	closeAll(f)
	return nil, 0, err
}

// blame returns a refusal for any error but the host's own shortages.
func (p place) blame(err error) error {
	if err == nil || isShortage(err) {
		return err
	}
	return &Refusal{p.Path + ": " + cmp.Or(errors.Unwrap(err), err).Error()}
}

func isShortage(err error) bool {
	return errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) || errors.Is(err, unix.ENOMEM)
}

type readRequest struct {
	Place  place
	Offset int64
	Limit  int
}

func (r *readRequest) do(tree *os.File) (reply, error) {
	if err := r.Place.enter(tree); err != nil {
		return reply{}, err
	}
	f, size, err := r.Place.open(os.O_RDONLY)
	if err != nil {
		return reply{}, r.Place.blame(err)
	}
	defer f.Close()
	offset := min(r.Offset, size)
	data := make([]byte, max(min(int64(r.Limit), size-offset), 0))
	n, err := f.ReadAt(data, offset)
	if errors.Is(err, io.EOF) { // it has shrunk
		err = nil
	}
	return reply{Data: data[:n], Size: size}, r.Place.blame(err)
}

type writeRequest struct {
	Place place
	Data  []byte
}

func (w *writeRequest) do(tree *os.File) error {
	if err := w.Place.enter(tree); err != nil {
		return err
	}
	folder, _ := path.Split(w.Place.Path)
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return w.Place.blame(err)
	}
	f, _, err := w.Place.open(os.O_WRONLY | os.O_CREATE | os.O_TRUNC)
	if err != nil {
		return w.Place.blame(err)
	}
	_, err = f.Write(w.Data)
	return w.Place.blame(cmp.Or(err, f.Close()))
}
