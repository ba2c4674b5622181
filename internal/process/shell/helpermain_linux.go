//go:build amd64 || arm64

package shell

import (
	"encoding/gob"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"runtime"

	"golang.org/x/sys/unix"
)

const helperName = "gymd-machines"

// Any program that imports this package can be its helper, so a user's own main function needs no line for it.
func init() {
	if len(os.Args) == 1 && os.Args[0] == helperName && os.Getpid() == 1 {
		serveRequests()
		os.Exit(0)
	}
}

// serveRequests returns when gymd has gone.
func serveRequests() {
	control, err := asConn(os.NewFile(3, "control"))
	if err != nil {
		return
	}
	unfit := prepareHelper()
	go reapChildren()
	for {
		files, err := receiveFiles(control)
		if err == nil {
			go answer(files[0], files[1:], unfit)
		} else if !errors.Is(err, unix.EMFILE) {
			return
		}
	}
}

func prepareHelper() error {
	unix.Umask(0o022)
	// bubblewrap would pass on what gymd's own parent left open.
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return os.NewSyscallError("close_range", err)
	}
	return mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
}

func reapChildren() {
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, unix.SIGCHLD)
	for ; ; <-ended {
		for pid := 1; pid > 0; {
			pid, _ = unix.Wait4(-1, nil, unix.WNOHANG, nil) // fails when there are no children
		}
	}
}

// answer has a thread to itself, whose namespaces, root and capabilities a request may change. The thread ends with it.
func answer(socket *os.File, files []*os.File, unfit error) {
	runtime.LockOSThread()
	defer closeAll(files...)
	conn, err := asConn(socket)
	if err != nil {
		return
	}
	defer conn.Close()
	var req request
	var rep reply
	if err = errors.Join(gob.NewDecoder(conn).Decode(&req), unfit, unix.Unshare(unix.CLONE_FS)); err == nil {
		rep, err = req.do(files)
	}
	defer closeAll(rep.files...)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		rep.Refusal = refusal.Reason
	} else if err != nil {
		rep.Fault = err.Error()
	}
	if sendFiles(conn, rep.files) == nil {
		_ = gob.NewEncoder(conn).Encode(rep) // the caller reports a missing reply
	}
}

func (r request) do(files []*os.File) (reply, error) {
	switch {
	case r.Build != nil:
		return r.Build.do(files)
	case r.Spawn != nil:
		return r.Spawn.do(files[0], files[1], files[2:])
	case r.Read != nil:
		return r.Read.do(files[0])
	case r.Write != nil:
		return reply{}, r.Write.do(files[0])
	case r.Sweep != nil:
		return r.Sweep.do(files[0], files[1])
	}
	return reply{}, nil
}

func mount(source, target, kind string, flags uintptr, options string) error {
	if err := unix.Mount(source, target, kind, flags, options); err != nil {
		return fmt.Errorf("mounting %s: %w", source, err)
	}
	return nil
}

// inOrder stops at the first step that fails.
func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
