//go:build amd64 || arm64

package shell

import (
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// nobody is the host's user for machines when gymd is root. The kernel doesn't limit root's processes.
const nobody = 65534

// A helper is a second process of this program, in a user namespace where it may mount. It keeps no state: a machine
// is the descriptors that gymd holds. It is the first process of its pid namespace, and exits when its socket
// closes, so the kernel ends every machine however gymd dies.
type helper struct {
	cmd     *exec.Cmd
	control *net.UnixConn
	asRoot  bool
}

// A request has one of its fields set, or none to ask only whether the helper is there.
type request struct {
	Build *buildRequest
	Spawn *spawnRequest
	Read  *readRequest
	Write *writeRequest
	Sweep *sweepRequest
}

type reply struct {
	Fault, Refusal string

	Shell string   // from Build
	Data  []byte   // from Read
	Size  int64    // from Read
	Links []string // from Sweep

	files []*os.File // travel beside it
}

func startHelper() (*helper, error) {
	control, far, err := socketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, err
	}
	defer far.Close()
	h := &helper{control: control, asRoot: isRealRoot()}
	h.cmd = &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{helperName}, Env: []string{}, Dir: "/",
		Stderr: os.Stderr, ExtraFiles: []*os.File{far},
		SysProcAttr: &syscall.SysProcAttr{
			Setsid:                     true,
			Cloneflags:                 unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNS,
			UidMappings:                h.idMap(os.Geteuid()),
			GidMappings:                h.idMap(os.Getegid()),
			GidMappingsEnableSetgroups: h.asRoot,
			Credential:                 &syscall.Credential{NoSetGroups: !h.asRoot},
		},
	}
	if err := h.cmd.Start(); err != nil {
		_ = control.Close()
		return nil, err
	}
	return h, nil
}

// isRealRoot is false for the root of a user namespace that stands for an ordinary user.
func isRealRoot() bool {
	text, _ := os.ReadFile("/proc/self/uid_map") // without it, the helper won't start either
	ids := strings.Fields(string(text))
	return os.Geteuid() == 0 && len(ids) > 1 && ids[0] == "0" && ids[1] == "0"
}

// idMap makes the machines' user the helper's root. Under root it swaps root and nobody and keeps
// the rest, so that the helper can read what gymd can. A machine has only the first of these ids.
func (h *helper) idMap(own int) []syscall.SysProcIDMap {
	if !h.asRoot {
		return []syscall.SysProcIDMap{{HostID: own, Size: 1}}
	}
	return []syscall.SysProcIDMap{{HostID: nobody, Size: 1}, {ContainerID: 1, HostID: 1, Size: nobody - 1}, {ContainerID: nobody, Size: 1}}
}

// call makes a request on a socket of its own, so that calls don't wait for each other.
func (h *helper) call(req request, files ...*os.File) (rep reply, err error) {
	conn, far, err := socketPair(unix.SOCK_STREAM)
	if err != nil {
		return rep, err
	}
	defer conn.Close()
	err = sendFiles(h.control, append([]*os.File{far}, files...))
	if closeAll(far); err == nil {
		err = gob.NewEncoder(conn).Encode(req)
	}
	if err == nil {
		rep.files, err = receiveFiles(conn)
	}
	if err == nil {
		err = gob.NewDecoder(conn).Decode(&rep)
	}
	switch {
	case err != nil:
		closeAll(rep.files...)
		return reply{}, fmt.Errorf("the process that keeps the machines doesn't answer: %w", err)
	case rep.Fault != "":
		return rep, errors.New(rep.Fault)
	case rep.Refusal != "":
		return rep, &Refusal{rep.Refusal}
	}
	return rep, nil
}

func (h *helper) isGone() (gone bool) {
	control(h.control, func(fd int) { gone = poll(uintptr(fd)) != 0 }) // it sends nothing there
	return gone
}

// close returns once all that the helper started has gone.
func (h *helper) close() {
	_, _ = h.control.Close(), h.cmd.Wait() // its calls have reported any failure
}

func socketPair(kind int) (*net.UnixConn, *os.File, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	far := os.NewFile(uintptr(fds[1]), "socket")
	conn, err := asConn(os.NewFile(uintptr(fds[0]), "socket"))
	if err != nil {
		closeAll(far)
	}
	return conn, far, err
}

// asConn closes f.
func asConn(f *os.File) (*net.UnixConn, error) {
	defer f.Close()
	conn, err := net.FileConn(f)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

func sendFiles(conn *net.UnixConn, files []*os.File) error {
	var fds []int
	for _, f := range files {
		fds = append(fds, fd(f))
	}
	_, _, err := conn.WriteMsgUnix([]byte{0}, unix.UnixRights(fds...), nil)
	return err
}

func receiveFiles(conn *net.UnixConn) (files []*os.File, err error) {
	const most = 16
	rights := make([]byte, unix.CmsgSpace(4*most))
	_, n, flags, _, err := conn.ReadMsgUnix(make([]byte, 1), rights)
	if err != nil {
		return nil, err
	}
	messages, _ := unix.ParseSocketControlMessage(rights[:n]) // the kernel wrote them
	for _, message := range messages {
		fds, _ := unix.ParseUnixRights(&message)
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "descriptor"))
		}
	}
	if flags&unix.MSG_CTRUNC != 0 {
		closeAll(files...)
		return nil, unix.EMFILE
	}
	return files, nil
}

func fd(f *os.File) int { return int(f.Fd()) }

func openAt(dir int, name string, flags int) (*os.File, error) {
	fd, err := unix.Openat(dir, name, flags|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: name, Err: err}
	}
	return os.NewFile(uintptr(fd), name), nil
}

// openAll opens every path, or none.
func openAll(paths ...string) (files []*os.File, _ error) {
	for _, path := range paths {
		f, err := openAt(unix.AT_FDCWD, path, unix.O_RDONLY)
		if err != nil {
			closeAll(files...)
			return nil, err
		}
		files = append(files, f)
	}
	return files, nil
}

// closeAll takes nil files too.
func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // none of them has anything to flush
	}
}
