//go:build amd64 || arm64

package shell

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
	"golang.org/x/time/rate"
)

// A sweepRequest removes the machine's own links that lead into a private folder. A job would follow
// one from /app/answer.txt to /tests/expected.txt. It comes with the disk and the tree.
type sweepRequest struct{ Private []string }

func (s *sweepRequest) do(disk, tree *os.File) (rep reply, _ error) {
	upper, err := openAt(fd(disk), path.Base(upperDir), unix.O_PATH)
	if err != nil {
		return rep, err
	}
	defer upper.Close()
	if err := changeRoot(upper); err != nil {
		return rep, err
	}
	// A link too deep to list can be reached only through another, which then counts as leading in.
	_ = filepath.WalkDir("/", func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type() == fs.ModeSymlink {
			rep.Links = append(rep.Links, name)
		}
		return nil
	})
	if err := changeRoot(tree); err != nil {
		return rep, err
	}
	rep.Links = slices.DeleteFunc(rep.Links, func(link string) bool { return !s.leadsIn(link) })
	for _, link := range rep.Links {
		if err := unix.Unlink(link); err != nil {
			return rep, place{Path: link}.blame(err)
		}
	}
	return rep, nil
}

// leadsIn follows a path as a job would. What is missing counts as a folder, since it may be one by then.
func (s *sweepRequest) leadsIn(name string) bool {
	const maxLinks = 40 // as in the kernel
	at, rest := "/", strings.Split(name, "/")
	for links := 0; len(rest) > 0 && links <= maxLinks; {
		at, rest = path.Join(at, rest[0]), rest[1:]
		if slices.Contains(s.Private, at) {
			return true
		} else if at == "/proc" || at == "/dev/fd" { // in a job, these have links to its root, folder and open files
			return !slices.Contains([]string{"mounts", "self/mounts", "self/fd/1", "self/fd/2"}, strings.Join(rest, "/"))
		}
		target, err := os.Readlink(at)
		if errors.Is(err, unix.ENAMETOOLONG) {
			return true
		} else if err == nil {
			if links, at, rest = links+1, path.Dir(at), append(strings.Split(target, "/"), rest...); path.IsAbs(target) {
				at = "/"
			}
		}
	}
	return false
}

// watchLinks makes this thread, and all that it starts, ask before making a symbolic link. It returns where they ask.
func watchLinks() (*os.File, error) {
	filter := linkFilter()
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return nil, fmt.Errorf("installing a seccomp listener: %w", errno)
	}
	err := unix.SetNonblock(int(listener), true)
	return os.NewFile(listener, "listener"), err
}

// The kernel's seccomp_notif and seccomp_notif_resp.
type (
	question struct {
		id     uint64
		pid, _ uint32
		_, _   uint32
		_      uint64
		target uint64
		_      [5]uint64
	}
	verdict struct {
		id    uint64
		_     int64
		errno int32
		flags uint32
	}
)

// linksPerSecond keeps a loop of links from taking gymd's time.
const linksPerSecond = 10_000

// guardLinks keeps background processes from planting a link after the sweep. It returns once the processes have gone.
func (m *Machine) guardLinks(listener *os.File) {
	defer listener.Close()
	raw, err := listener.SyscallConn()
	limiter := rate.NewLimiter(linksPerSecond, linksPerSecond)
	for gone := false; err == nil && !gone; time.Sleep(limiter.Reserve().Delay()) {
		err = raw.Read(func(fd uintptr) bool {
			events := poll(fd)
			if gone = events&unix.POLLHUP != 0; events&unix.POLLIN != 0 {
				m.answerLink(fd)
			}
			return gone || events&unix.POLLIN != 0
		})
	}
}

func (m *Machine) answerLink(listener uintptr) {
	var q question
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&q))); errno != 0 {
		return // the caller was interrupted
	}
	v := verdict{id: q.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	if m.inJob.Load() && m.mayLeadIn(q) {
		v = verdict{id: q.id, errno: -int32(unix.EPERM)}
	}
	// It fails if the caller has gone, or for a signal, after which the caller still waits.
	for errno := unix.EINTR; errno == unix.EINTR; {
		_, _, errno = unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&v)))
	}
}

// mayLeadIn goes by the names in the link's target alone, since the folders on its way can still change.
func (m *Machine) mayLeadIn(q question) bool {
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", q.pid))
	if err != nil {
		return true
	}
	defer memory.Close()
	target := make([]byte, unix.PathMax)
	n, _ := memory.ReadAt(target, int64(q.target)) // it stops at the end of a mapping
	names := strings.Split(unix.ByteSliceToString(target), "/")
	return n == 0 || slices.ContainsFunc(append([]string{"/proc", "/dev/fd"}, m.config.Private...), func(folder string) bool {
		return slices.Contains(names, path.Base(folder))
	})
}
